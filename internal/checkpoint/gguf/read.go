package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	maxHeaderBytes = 256 << 20
	maxTextBytes   = 8 << 20 // all that is kept: keys, names and texts outside lists
	maxFields      = 10_000
	maxTensors     = 100_000
	maxDimensions  = 4
	maxElements    = 1 << 40
)

// FormatError says how a file breaks the format. Any other error comes from reading it.
type FormatError string

func (e FormatError) Error() string { return string(e) }

// Header is a file's tensors and its single-valued metadata. Lists, such as the vocabulary, are skipped.
type Header struct {
	Strings  map[string]string
	Integers map[string]int64 // flags too, as 0 or 1
	Floats   map[string]float64
	Tensors  []Tensor
}

// ReadHeader reads the start of a file of the given size, and checks that its tensors lie within it.
func ReadHeader(r io.Reader, size int64) (*Header, error) {
	d := &decoder{r: bufio.NewReader(r), limit: min(size, maxHeaderBytes)}
	if string(d.bytes(int64(len(magic)))) != magic {
		d.fail("it does not start with %q", magic)
	}
	if v := d.uint(4); v != 2 && v != version {
		d.fail("it has version %d, and only 2 and 3 are known", v)
	}
	tensors, fields := d.count(8, maxTensors, "tensors"), d.count(8, maxFields, "metadata fields")

	h := &Header{Strings: map[string]string{}, Integers: map[string]int64{}, Floats: map[string]float64{}}
	for ; fields > 0 && d.err == nil; fields-- {
		d.field(h)
	}
	var dataBytes int64
	for ; tensors > 0 && d.err == nil; tensors-- {
		t, offset := d.tensor()
		h.Tensors = append(h.Tensors, t)
		dataBytes = max(dataBytes, offset+t.Size())
	}
	align := int64(alignment)
	if custom := h.Integers["general.alignment"]; custom > 0 && custom <= math.MaxUint32 {
		align = custom
	}
	if need := d.offset + padding(d.offset, align) + dataBytes; need > size {
		d.fail("it is cut short: its tensors need %d bytes and it has %d", need, size)
	}
	if d.err != nil {
		return nil, d.err
	}
	return h, nil
}

// widths are the sizes of the values that have a fixed one.
var widths = map[valueType]int64{
	typeUint8: 1, typeInt8: 1, typeBool: 1, typeUint16: 2, typeInt16: 2,
	typeUint32: 4, typeInt32: 4, typeFloat32: 4, typeUint64: 8, typeInt64: 8, typeFloat64: 8,
}

// decoder reads little-endian values. After its first error it reads only zeros.
type decoder struct {
	r             *bufio.Reader
	offset, limit int64
	textBytes     int64
	err           error
}

func (d *decoder) field(h *Header) {
	key := d.string()
	switch kind := valueType(d.uint(4)); kind {
	case typeString:
		h.Strings[key] = d.string()
	case typeArray:
		d.skipArray(key)
	case typeFloat32:
		h.Floats[key] = float64(math.Float32frombits(uint32(d.uint(4))))
	case typeFloat64:
		h.Floats[key] = math.Float64frombits(d.uint(8))
	case typeBool, typeUint8, typeUint16, typeUint32, typeUint64:
		h.Integers[key] = int64(d.uint(widths[kind]))
	case typeInt8, typeInt16, typeInt32, typeInt64:
		unused := 64 - 8*widths[kind]
		h.Integers[key] = int64(d.uint(widths[kind])) << unused >> unused
	default:
		d.fail("%.100q has the unknown type %d", key, kind)
	}
}

func (d *decoder) skipArray(key string) {
	kind, n := valueType(d.uint(4)), d.count(8, maxHeaderBytes, "values in a list")
	switch {
	case kind == typeString:
		for ; n > 0 && d.err == nil; n-- {
			d.skip(d.count(8, maxHeaderBytes, "bytes in a text"))
		}
	case widths[kind] > 0:
		d.skip(n * widths[kind])
	default:
		d.fail("%.100q is a list of the unknown type %d", key, kind)
	}
}

func (d *decoder) tensor() (t Tensor, offset int64) {
	t.Name = d.string()
	room := int64(maxElements)
	for range d.count(4, maxDimensions, "dimensions in a tensor") {
		dim := d.count(8, room, "values in a dimension")
		room /= max(dim, 1)
		t.Shape = append(t.Shape, dim)
	}
	slices.Reverse(t.Shape)
	t.Type = Type(d.uint(4))
	return t, d.count(8, 1<<50, "bytes before a tensor")
}

func (d *decoder) string() string {
	n := d.count(8, maxTextBytes-d.textBytes, "bytes in a text")
	d.textBytes += n
	return string(d.bytes(n))
}

// count reads a number of things, and fails if there are more than limit.
func (d *decoder) count(width, limit int64, things string) int64 {
	n := d.uint(width)
	if n > uint64(limit) {
		d.fail("it claims %d %s", n, things)
		return 0
	}
	return int64(n)
}

func (d *decoder) uint(width int64) uint64 {
	var value [8]byte
	copy(value[:], d.bytes(width))
	return binary.LittleEndian.Uint64(value[:])
}

func (d *decoder) bytes(n int64) []byte {
	if !d.advance(n) {
		return nil
	}
	p := make([]byte, n)
	if _, d.err = io.ReadFull(d.r, p); d.err != nil {
		return nil
	}
	return p
}

func (d *decoder) skip(n int64) {
	if d.advance(n) {
		_, d.err = d.r.Discard(int(n))
	}
}

// advance reports whether n more bytes may be read.
func (d *decoder) advance(n int64) bool {
	if d.offset += n; d.offset > d.limit {
		d.fail("its header does not end within %d bytes", d.limit)
	}
	return d.err == nil
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = FormatError(fmt.Sprintf(format, args...))
	}
}
