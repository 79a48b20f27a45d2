// Package safetensors reads the safetensors format: a JSON header that names
// tensors, followed by their bytes. Nothing that a header claims is believed
// until it agrees with the file's size, and tensors are read as streams.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

const (
	lengthBytes    = 8
	maxHeaderBytes = 25_000_000 // the Hub's own limit
	maxEntryBytes  = 4 << 10
	maxNameBytes   = 512
	maxTensors     = 200_000
)

// FormatError says how a file breaks the format. Any other error comes from reading it.
type FormatError string

func (e FormatError) Error() string { return string(e) }

func malformed(format string, args ...any) error { return FormatError(fmt.Sprintf(format, args...)) }

// Tensor is one entry of a header.
type Tensor struct {
	Name   string
	DType  DType
	Shape  []int64 // outermost dimension first
	Offset int64   // from the start of the file
	Size   int64   // in bytes
}

// Elements returns how many values the tensor holds.
func (t Tensor) Elements() int64 { return t.Size / t.DType.Size() }

// Open returns the tensor's bytes within its file.
func (t Tensor) Open(file io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(file, t.Offset, t.Size)
}

// ReadHeader returns the tensors of a file of the given size, in the order of
// their bytes. It makes two reads, and neither touches a tensor.
func ReadHeader(file io.ReaderAt, size int64) ([]Tensor, error) {
	if size < lengthBytes {
		return nil, malformed("it is only %d bytes long", size)
	}
	var prefix [lengthBytes]byte
	if n, err := file.ReadAt(prefix[:], 0); n < len(prefix) {
		return nil, err
	}
	if string(prefix[:]) == "version " {
		return nil, malformed("it is a Git LFS pointer, not the file that it points to")
	}
	length := int64(binary.LittleEndian.Uint64(prefix[:]))
	if length < 0 || length > min(maxHeaderBytes, size-lengthBytes) {
		return nil, malformed("its header claims to be %d bytes long", uint64(length))
	}
	header := make([]byte, length)
	if n, err := file.ReadAt(header, lengthBytes); n < len(header) {
		return nil, err
	}
	tensors, err := parseHeader(header, size)
	if err != nil {
		return nil, err
	}
	if err := checkLayout(tensors, lengthBytes+length, size); err != nil {
		return nil, err
	}
	return tensors, nil
}

// parseHeader goes entry by entry, because decoding into a map would hide a repeated name.
func parseHeader(header []byte, fileSize int64) ([]Tensor, error) {
	const errNotJSON = FormatError("its header is not a JSON object")
	dec := json.NewDecoder(bytes.NewReader(header))
	if open, _ := dec.Token(); open != json.Delim('{') || !json.Valid(header) {
		return nil, errNotJSON
	}
	var tensors []Tensor
	seen := map[string]bool{}
	for dec.More() {
		key, err := dec.Token()
		name, _ := key.(string)
		var entry json.RawMessage
		if err != nil || dec.Decode(&entry) != nil {
			return nil, errNotJSON
		}
		switch {
		case name == "__metadata__":
			continue
		case len(name) > maxNameBytes || len(entry) > maxEntryBytes:
			return nil, malformed("the entry for %.100q is too long", name)
		case seen[name]:
			return nil, malformed("it lists %q twice", name)
		case len(tensors) == maxTensors:
			return nil, malformed("it has more than %d tensors", maxTensors)
		}
		tensor, err := parseEntry(name, entry, lengthBytes+int64(len(header)), fileSize)
		if err != nil {
			return nil, err
		}
		seen[name] = true
		tensors = append(tensors, tensor)
	}
	return tensors, nil
}

func parseEntry(name string, raw []byte, dataStart, fileSize int64) (Tensor, error) {
	var entry struct {
		DType   DType   `json:"dtype"`
		Shape   []int64 `json:"shape"`
		Offsets []int64 `json:"data_offsets"`
	}
	if json.Unmarshal(raw, &entry) != nil || len(entry.Offsets) != 2 {
		return Tensor{}, malformed("the entry for %q lacks a dtype, a shape or two offsets", name)
	}
	begin, end := entry.Offsets[0], entry.Offsets[1]
	switch {
	case entry.DType.Size() == 0:
		return Tensor{}, malformed("%q has the unknown dtype %.20q", name, entry.DType)
	case begin < 0 || end < begin:
		return Tensor{}, malformed("%q has the offsets %d", name, entry.Offsets)
	case end > fileSize-dataStart:
		return Tensor{}, malformed("it is cut short: %q ends beyond its %d bytes", name, fileSize)
	case !fills(entry.Shape, entry.DType, end-begin):
		return Tensor{}, malformed("%q has %d bytes, which is wrong for %s of shape %d", name, end-begin, entry.DType, entry.Shape)
	}
	return Tensor{Name: name, DType: entry.DType, Shape: entry.Shape, Offset: dataStart + begin, Size: end - begin}, nil
}

// fills reports whether a shape takes exactly size bytes. It divides, as a product could overflow.
func fills(shape []int64, dtype DType, size int64) bool {
	if len(shape) > 0 && slices.Min(shape) <= 0 {
		return slices.Min(shape) == 0 && size == 0
	}
	for _, dim := range shape {
		if size%dim != 0 {
			return false
		}
		size /= dim
	}
	return size == dtype.Size()
}

// checkLayout sorts tensors by offset, and checks that they cover [start, end) exactly once.
func checkLayout(tensors []Tensor, start, end int64) error {
	slices.SortFunc(tensors, func(a, b Tensor) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	for _, t := range tensors {
		if t.Offset != start {
			return malformed("%q overlaps another tensor or follows a gap", t.Name)
		}
		start += t.Size
	}
	if start != end {
		return malformed("its last %d bytes belong to no tensor", end-start)
	}
	return nil
}
