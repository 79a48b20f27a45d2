package checkpoint_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/testenv"
)

// BenchmarkConvert reports the process's peak resident memory, which must not grow with the weights.
func BenchmarkConvert(b *testing.B) {
	for _, c := range []struct {
		name  string
		model modeltest.Llama
	}{
		{"300MB", modeltest.Llama{Hidden: 2048, Heads: 16, KVHeads: 4, Layers: 4}},
		{"2GB", modeltest.Llama{Hidden: 4096, Heads: 32, KVHeads: 8, Layers: 7}},
		{"262k-tokens", modeltest.Llama{Vocabulary: 262_144}},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := c.model.Write(b)
			measure(b, func() checkpoint.Plan { return planLocal(b, dir, "none") })
		})
	}
	b.Run("SmolLM2-from-the-Hub", func(b *testing.B) {
		config := hub.ConfigFromEnv()
		config.Endpoint, config.CacheDir = testenv.Hub(b), ""
		measure(b, func() checkpoint.Plan {
			source, err := (checkpoint.Places{Hub: hub.New(config)}).Open(b.Context(), checkpoint.Origin{Repo: testenv.SmallModel})
			check(b, err)
			return planFor(b, source, "none", llamaCpp)
		})
	})
}

func measure(b *testing.B, plan func() checkpoint.Plan) {
	debug.FreeOSMemory()
	check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // resets the peak
	for b.Loop() {
		weights := build(b, "", plan(), checkpoint.Reporter{})
		info, err := os.Stat(weights)
		check(b, err)
		b.SetBytes(info.Size())
		check(b, os.Remove(weights))
	}
	_, peak, _ := strings.Cut(string(read(b, "/proc/self/status")), "VmHWM:")
	var kibibytes float64
	_, err := fmt.Sscan(peak, &kibibytes)
	check(b, err)
	b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
}
