package gguf

import (
	"bufio"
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

	readAhead = 4 << 20 // A read may be a request, and a vocabulary takes up to about 10 MB.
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
// It reads in large steps, so r may be an [io.SectionReader] of a remote file.
func ReadHeader(r io.Reader, size int64) (*Header, error) {
	d := &decoder{r: bufio.NewReaderSize(r, int(min(size, readAhead))), limit: min(size, maxHeaderBytes)}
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
	align, custom := h.Integers["general.alignment"]
	if !custom {
		align = alignment
	} else if align > math.MaxUint32 || align < 1 || align&(align-1) != 0 {
		d.fail("it claims an alignment of %d", align)
		return nil, d.err
	}
	var dataBytes int64
	for seen := map[string]bool{}; tensors > 0 && d.err == nil; tensors-- {
		t := d.tensor(dataBytes + padding(dataBytes, align))
		if seen[t.Name] {
			d.fail("it has two tensors named %.100q", t.Name)
		}
		seen[t.Name] = true
		h.Tensors = append(h.Tensors, t)
		dataBytes += padding(dataBytes, align) + t.Size()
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

// tensor reads the description of a tensor whose data must start at offset, as llama.cpp allows no gap or overlap.
func (d *decoder) tensor(offset int64) (t Tensor) {
	t.Name = d.string()
	room := int64(maxElements)
	for range d.count(4, maxDimensions, "dimensions in a tensor") {
		dim := d.count(8, room, "values in a dimension")
		room /= max(dim, 1)
		t.Shape = append(t.Shape, dim)
	}
	slices.Reverse(t.Shape)
	t.Type = Type(d.uint(4))
	switch block, known := blocks[t.Type]; {
	case !known:
		d.fail("%.100q has the unknown type %d", t.Name, t.Type)
	case block.values > 1 && (len(t.Shape) == 0 || t.Shape[len(t.Shape)-1]%block.values != 0):
		d.fail("the rows of %.100q are not whole blocks of %d values", t.Name, block.values)
	case d.uint(8) != uint64(offset):
		d.fail("%.100q does not start where the tensor before it ends", t.Name)
	}
	return t
}
