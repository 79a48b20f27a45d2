package safetensors_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gauntlet/internal/model/checkpoint/safetensors"
)

func TestArrangedTensorsAreAlignedAndReadBack(t *testing.T) {
	codes := &safetensors.Tensor{Name: "odd \"codes\"\n", DType: safetensors.E4M3, Shape: []int64{3, 1}}
	scalar := &safetensors.Tensor{Name: "scalar", DType: safetensors.BF16, Shape: []int64{}}
	empty := &safetensors.Tensor{Name: "empty", DType: safetensors.F32, Shape: []int64{0, 5}}
	wide := &safetensors.Tensor{Name: "wide", DType: safetensors.I64, Shape: []int64{2}}

	file := append(safetensors.Arrange([]*safetensors.Tensor{codes, scalar, empty, wide}), make([]byte, 3+2+16)...)
	got, err := safetensors.ReadHeader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]safetensors.Tensor{*wide, *empty, *scalar, *codes}, got); diff != "" {
		t.Error(diff)
	}
	for _, tensor := range got {
		if tensor.Offset%tensor.DType.Size() != 0 {
			t.Errorf("%s starts at %d", tensor.Name, tensor.Offset)
		}
	}
}
