package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func encode(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func entry(name, dtype, shape, offsets string) string {
	return `"` + name + `":{"dtype":"` + dtype + `","shape":[` + shape + `],"data_offsets":[` + offsets + `]}`
}

var sound = encode(`{"__metadata__":{"format":"pt"},`+
	entry("matrix", "BF16", "2,1", "4,8")+","+entry("empty", "F16", "0,3", "4,4")+","+entry("scalar", "F32", "", "0,4")+"}  ", "abcdefgh")

// lies are damaged files, by what the error must say.
var lies = map[string][]byte{
	"only 3 bytes":        []byte("abc"),
	"LFS pointer":         []byte("version https://git-lfs.github.com/spec/v1\n"),
	"header claims":       bytes.Repeat([]byte{0xff}, 20),
	"not a JSON object":   encode(`{"a":`, ""),
	"lacks a dtype":       encode(`{"a":7}`, ""),
	"unknown dtype":       encode("{"+entry("a", "F7", "1", "0,1")+"}", "x"),
	"offsets [-1 0]":      encode("{"+entry("a", "U8", "1", "-1,0")+"}", "x"),
	"cut short":           encode("{"+entry("a", "U8", "2", "0,2")+"}", "x"),
	"shape [3]":           encode("{"+entry("a", "U8", "3", "0,2")+"}", "xx"),
	"shape [-1 -1]":       encode("{"+entry("a", "U8", "-1,-1", "0,1")+"}", "x"),
	"shape [4294967296":   encode("{"+entry("a", "U8", "4294967296,4294967296", "0,0")+"}", ""),
	"twice":               encode("{"+entry("a", "U8", "1", "0,1")+","+entry("a", "U8", "1", "1,2")+"}", "xx"),
	"overlaps":            encode("{"+entry("a", "U8", "2", "0,2")+","+entry("b", "U8", "1", "1,2")+"}", "xx"),
	"belong to no tensor": encode("{"+entry("a", "U8", "1", "0,1")+"}", "xx"),
	"too long":            encode("{"+entry(strings.Repeat("a", 600), "U8", "1", "0,1")+"}", "x"),
}

func TestTensorsComeInTheOrderOfTheirBytes(t *testing.T) {
	file := bytes.NewReader(sound)
	tensors, err := safetensors.ReadHeader(file, file.Size())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, tensor := range tensors {
		data, _ := io.ReadAll(tensor.Open(file))
		got = append(got, tensor.Name+"="+string(data))
	}
	if want := "scalar=abcd empty= matrix=efgh"; strings.Join(got, " ") != want || tensors[2].Elements() != 2 {
		t.Errorf("got %q from %+v, want %q", got, tensors, want)
	}
}

func TestLyingHeaderIsRefusedWithTheReason(t *testing.T) {
	for want, file := range lies {
		_, err := safetensors.ReadHeader(bytes.NewReader(file), int64(len(file)))
		if reason, _ := errors.AsType[safetensors.FormatError](err); !strings.Contains(string(reason), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzAcceptedTensorsLieInsideTheFile(f *testing.F) {
	f.Add(sound)
	for _, file := range lies {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, err := safetensors.ReadHeader(bytes.NewReader(file), int64(len(file)))
		if _, ok := errors.AsType[safetensors.FormatError](err); err != nil && !ok {
			t.Fatalf("%v is not a FormatError", err)
		}
		for _, tensor := range tensors {
			size := tensor.DType.Size()
			for _, dim := range tensor.Shape {
				size *= dim
			}
			if size != tensor.Size || tensor.Offset < 8 || tensor.Offset+size > int64(len(file)) {
				t.Fatalf("accepted %+v in %d bytes", tensor, len(file))
			}
		}
	})
}
