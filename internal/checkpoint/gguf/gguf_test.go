package gguf_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/checkpoint/gguf"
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
