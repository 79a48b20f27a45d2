package weights_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

// store keeps each tensor in a file of its own, behind a few bytes that are not part of it.
type store weights.Files

func (s store) raw(dtype safetensors.DType, content []byte, shape ...int64) weights.Tensor {
	file := fmt.Sprint(len(s))
	s[file] = bytes.NewReader(slices.Concat([]byte("header"), content, []byte("next")))
	return weights.Stored(file, safetensors.Tensor{DType: dtype, Shape: shape, Offset: 6, Size: int64(len(content))})
}

// counting returns a tensor whose values are 0, 1, 2 and so on.
func (s store) counting(shape ...int64) weights.Tensor {
	return s.floats(count(0, weights.Tensor{Shape: shape}.Elements()), shape...)
}

func (s store) floats(values []float32, shape ...int64) weights.Tensor {
	content := make([]byte, 4*len(values))
	safetensors.F32.Encode(content, values)
	return s.raw(safetensors.F32, content, shape...)
}

func (s store) values(t *testing.T, tensor weights.Tensor) []float32 {
	t.Helper()
	content, err := io.ReadAll(tensor.Open(weights.Files(s)))
	if err != nil {
		t.Fatal(err)
	}
	values := make([]float32, tensor.Elements())
	tensor.DType.Decode(values, content)
	return values
}

func count(first, n int64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(first + int64(i))
	}
	return values
}

func TestPartOfAPartHoldsOnlyItsOwnValues(t *testing.T) {
	s := store{}
	part := s.counting(4, 6).Part(6, 3, 6).Part(3, 2, 2)
	if got := s.values(t, part); !slices.Equal(got, count(9, 4)) || part.Size() != 16 {
		t.Errorf("got %v in %d bytes", got, part.Size())
	}
}

func TestComputedMatrixReadsLikeAFileAndMakesEachRowOnce(t *testing.T) {
	for _, shape := range [][2]int64{{1, 1}, {700, 101}, {3, 70_000}} {
		rows, columns := shape[0], shape[1]
		var made int64
		tensor := weights.Computed(safetensors.F32, rows, columns, func(weights.Files) weights.RowFunc {
			return func(dst []byte, first int64) error {
				made += int64(len(dst)) / 4 / columns
				safetensors.F32.Encode(dst, count(first*columns, int64(len(dst))/4))
				return nil
			}
		})
		if got := (store{}).values(t, tensor); !slices.Equal(got, count(0, rows*columns)) || made != rows {
			t.Errorf("%d: %d rows were made, or they are wrong", shape, made)
		}
		want := make([]byte, tensor.Size())
		safetensors.F32.Encode(want, count(0, rows*columns))
		if err := iotest.TestReader(tensor.Open(nil), want); err != nil {
			t.Errorf("%d: %.200v", shape, err)
		}
	}
}

func TestComputedMatrixNeverServesRowsThatFailed(t *testing.T) {
	broken := errors.New("broken")
	r := weights.Computed(safetensors.F32, 2, 2, func(weights.Files) weights.RowFunc {
		return func([]byte, int64) error { return broken }
	}).Open(nil)
	for range 2 {
		if n, err := r.ReadAt(make([]byte, 4), 0); n > 0 || !errors.Is(err, broken) {
			t.Errorf("got %d bytes and %v", n, err)
		}
	}
}
