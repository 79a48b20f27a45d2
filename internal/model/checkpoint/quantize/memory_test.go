package quantize

import (
	"runtime"
	"testing"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

// endless is a file that repeats its bytes without end.
type endless []byte

func (e endless) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		n += copy(p[n:], e[(offset+int64(n))%int64(len(e)):])
	}
	return n, nil
}

// endlessFixture returns a checkpoint of Gaussian BF16 weights that takes no memory.
func endlessFixture(tensors shapes) *fixture {
	f := newFixture(nil)
	f.files["endless"] = endless(encoded(safetensors.BF16, gaussian(0, 100_003)))
	for name, shape := range tensors {
		size := 2 * weights.Tensor{Shape: shape}.Elements()
		f.Tensors[name] = weights.Stored("endless", safetensors.Tensor{DType: safetensors.BF16, Shape: shape, Size: size})
	}
	return f
}

// allocated returns all the bytes that quantizing allocates on one core, which bounds the most that it holds.
func allocated(t *testing.T, f *fixture) uint64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := f.model(t, FP8).Write(t.Context(), t.TempDir(), f.files, nil)
	check(t, err)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAllocationDoesNotGrowWithATensor(t *testing.T) {
	model := func(rows int64) *fixture {
		return endlessFixture(shapes{upProj: {rows, 4096}, "lm_head.weight": {rows / 4, 4096}})
	}
	if small, large := allocated(t, model(512)), allocated(t, model(4096)); large > small+64<<10 {
		t.Errorf("40 MB of weights took %d bytes, and 5 MB took %d", large, small)
	}
}

func TestTheWidestRowsOnManyCoresTakeLittleMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(256))
	widest := newFixture(nil)
	widest.set(upProj, safetensors.F32, gaussian(0, maxWidth), 1, maxWidth)
	workers := uint64(len(newWorkerPool(worker{})))
	if each := allocated(t, widest); workers*each > 128<<20 {
		t.Errorf("%d workers may take %d bytes each", workers, each)
	}
}
