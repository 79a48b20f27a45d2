package gguf_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/model/checkpoint/gguf"
)

var tensors = []gguf.Tensor{
	{Name: "odd", Type: gguf.F16, Shape: []int64{3}},
	{Name: "matrix", Type: gguf.F32, Shape: []int64{2, 4}},
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func sample(t testing.TB) []byte {
	var file bytes.Buffer
	w, err := gguf.NewWriter(&file, []gguf.Field{
		gguf.Strings("tokens", []string{"a", "", "ccc"}), gguf.Int32s("types", []int32{1, -2}), gguf.Float32s("scores", []float32{1}),
		gguf.String("name", "é"), gguf.Uint32("count", 7), gguf.Bool("flag", true), gguf.Float32("real", 0.5),
	}, tensors)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.WriteTensor(text("aaaaaa")), w.WriteTensor(text(strings.Repeat("b", 32)))); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte) (*gguf.Header, error) {
	return gguf.ReadHeader(bytes.NewReader(file), int64(len(file)))
}

func TestWrittenFileReadsBackWithAlignedTensors(t *testing.T) {
	file := sample(t)
	got, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	want := &gguf.Header{
		Strings:  map[string]string{"name": "é"},
		Integers: map[string]int64{"count": 7, "flag": 1},
		Floats:   map[string]float64{"real": 0.5},
		Tensors:  tensors,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if a, b := bytes.Index(file, []byte("aaaaaa")), bytes.Index(file, []byte("bbbb")); a%32 != 0 || b != a+32 {
		t.Errorf("the tensors start at %d and %d", a, b)
	}
}

func TestTensorOfTheWrongLengthFailsTheWrite(t *testing.T) {
	w, err := gguf.NewWriter(io.Discard, nil, tensors[:1])
	if err != nil {
		t.Fatal(err)
	}
	if w.WriteTensor(text("short")) == nil || w.WriteTensor(text("extra!")) == nil {
		t.Error("a short or an unlisted tensor was accepted")
	}
}

func TestFileCutAnywhereIsRefused(t *testing.T) {
	file := sample(t)
	for size := range file {
		_, err := read(file[:size])
		if _, ok := errors.AsType[gguf.FormatError](err); !ok {
			t.Fatalf("cut at %d of %d: got %v", size, len(file), err)
		}
	}
}

func TestHugeClaimsAreRefusedBeforeAnythingIsAllocated(t *testing.T) {
	for what, offset := range map[string]int{"tensors": 8, "metadata fields": 16, "bytes in a text": 24} {
		file := sample(t)
		file[offset+7] = 0x7f
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), what) {
			t.Errorf("got %v, want too many %s", err, what)
		}
	}
}

func TestLyingTensorListIsRefused(t *testing.T) {
	// The name "matrix" is followed by 2 dimensions in 20 bytes, the type in 4, and the offset.
	for want, lie := range map[string]func(afterName []byte){
		"unknown type 31":      func(p []byte) { p[20] = 31 },
		"whole blocks of 32":   func(p []byte) { p[20] = 8 },
		"does not start where": func(p []byte) { p[24] = 0 },
		"cut short":            func(p []byte) { p[4]++ },
	} {
		file := sample(t)
		lie(file[bytes.Index(file, []byte("matrix"))+len("matrix"):])
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRepeatedNameAndOddAlignmentAreRefused(t *testing.T) {
	for want, file := range map[string][]byte{
		"two tensors":     headerOf(t, nil, tensors[0], tensors[0]),
		"alignment of 0":  headerOf(t, []gguf.Field{gguf.Uint32("general.alignment", 0)}),
		"alignment of 24": headerOf(t, []gguf.Field{gguf.Uint32("general.alignment", 24)}),
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func headerOf(t *testing.T, fields []gguf.Field, tensors ...gguf.Tensor) []byte {
	var file bytes.Buffer
	if _, err := gguf.NewWriter(&file, fields, tensors); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// remoteFile is a header followed by zeros without end.
type remoteFile struct {
	header []byte
	reads  int
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	f.reads++
	clear(p)
	copy(p, f.header[min(offset, int64(len(f.header))):])
	return len(p), nil
}

func TestHeaderOfALargeModelTakesTwoReads(t *testing.T) {
	const q4K, size = 12, 1 << 30
	vocabulary := gguf.Strings("tokens", slices.Repeat([]string{"twelve bytes"}, 300_000))
	file := &remoteFile{header: headerOf(t, []gguf.Field{vocabulary}, gguf.Tensor{Name: "w", Type: q4K, Shape: []int64{1000, 512}})}
	header, err := gguf.ReadHeader(io.NewSectionReader(file, 0, size), size)
	if err != nil {
		t.Fatal(err)
	}
	if w := header.Tensors[0]; file.reads != 2 || w.Elements() != 512_000 || w.Size() != 288_000 {
		t.Errorf("%d reads gave %d values in %d bytes", file.reads, w.Elements(), w.Size())
	}
}

func FuzzAcceptedTensorsFitInTheFile(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		header, err := read(file)
		if _, ok := errors.AsType[gguf.FormatError](err); ok {
			return
		} else if err != nil {
			t.Fatalf("%v is not a FormatError", err)
		}
		for _, tensor := range header.Tensors {
			if tensor.Elements() < 0 || tensor.Size() > int64(len(file)) {
				t.Fatalf("accepted %+v in %d bytes", tensor, len(file))
			}
		}
	})
}
