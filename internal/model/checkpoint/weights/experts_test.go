package weights_test

import (
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/weights"
)

func TestFusedExpertsSplitIntoTheirOwnMatrices(t *testing.T) {
	s := store{}
	fused := weights.Set{"m.experts.gate_up_proj": s.counting(2, 6, 4), "m.experts.down_proj": s.counting(2, 4, 3), "m.gate.weight": s.counting(3, 4)}
	split, err := fused.SplitExperts("qwen3_moe")
	if err != nil || len(split) != 7 || len(fused) != 3 {
		t.Fatalf("got %q and %v from %q", split.Names(), err, fused.Names())
	}
	for module, first := range map[string]int64{
		"experts.0.gate_proj": 0, "experts.0.up_proj": 12, "experts.1.gate_proj": 24, "experts.1.up_proj": 36,
		"experts.0.down_proj": 0, "experts.1.down_proj": 12, "gate": 0,
	} {
		tensor, shape := split["m."+module+".weight"], []int64{3, 4}
		if strings.HasSuffix(module, "down_proj") {
			shape = []int64{4, 3}
		}
		if got := s.values(t, tensor); !slices.Equal(got, count(first, 12)) || !slices.Equal(tensor.Shape, shape) {
			t.Errorf("%s: got %v of shape %d", module, got, tensor.Shape)
		}
	}
}

func TestExpertsThatCannotBeSplitAreRefused(t *testing.T) {
	s := store{}
	const name = "m.experts.gate_up_proj"
	for _, c := range []struct {
		modelType string
		set       weights.Set
		want      string
	}{
		{"llama4", weights.Set{name: s.counting(2, 4, 4)}, "not known for the model type"},
		{"qwen3_moe", weights.Set{name: s.counting(4, 4)}, "not that of fused experts"},
		{"qwen3_moe", weights.Set{name: s.counting(2, 3, 4)}, "not that of fused experts"},
		{"qwen3_moe", weights.Set{name: s.counting(2, 0, 4)}, "not that of fused experts"},
		{"qwen3_moe", weights.Set{name: s.counting(5000, 2, 1)}, "not that of fused experts"},
		{"qwen3_moe", weights.Set{name: s.counting(2, 4, 4), "m.experts.1.up_proj.weight": s.counting(2, 4)}, "both"},
	} {
		if _, err := c.set.SplitExperts(c.modelType); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d: got %v, want %q", c.set[name].Shape, err, c.want)
		}
	}
}
