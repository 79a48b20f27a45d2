package weights

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	fusedGateUp = ".experts.gate_up_proj"
	fusedDown   = ".experts.down_proj"

	maxExperts = 2048
	maxTensors = 400_000
)

// plainFusers are the model types that fuse experts as [experts, outputs, inputs], gate
// before up. Others transpose or interleave them, and no shape can tell which.
var plainFusers = []string{"deepseek_v3", "glm4_moe", "qwen2_moe", "qwen3_moe", "qwen3_next", "qwen3_5_moe", "qwen3_5_moe_text"}

// SplitExperts returns s with each 3-D tensor of fused experts replaced by the matrices
// experts.N.gate_proj.weight, up_proj.weight and down_proj.weight. modelType is
// config.json's. The error, if any, completes the phrase "the model cannot be used, as".
func (s Set) SplitExperts(modelType string) (Set, error) {
	split := maps.Clone(s)
	for _, name := range s.Names() {
		t := s[name]
		var parts []string
		switch {
		case strings.HasSuffix(name, fusedGateUp):
			parts = []string{"gate_proj", "up_proj"}
		case strings.HasSuffix(name, fusedDown):
			parts = []string{"down_proj"}
		default:
			continue
		}
		if !slices.Contains(plainFusers, modelType) {
			return nil, fmt.Errorf("the order of the experts fused in %s is not known for the model type %.40q", name, modelType)
		}
		if len(t.Shape) != 3 || t.Elements() == 0 || t.Shape[0] > maxExperts || t.Shape[1]%int64(len(parts)) != 0 || len(split) > maxTensors {
			return nil, fmt.Errorf("%s has the shape %d, which is not that of fused experts", name, t.Shape)
		}
		delete(split, name)
		module, rows, columns := name[:strings.LastIndexByte(name, '.')], t.Shape[1]/int64(len(parts)), t.Shape[2]
		for i := range int(t.Shape[0]) * len(parts) {
			piece := fmt.Sprintf("%s.%d.%s.weight", module, i/len(parts), parts[i%len(parts)])
			if _, twice := split[piece]; twice {
				return nil, fmt.Errorf("it has both %s and %s", name, piece)
			}
			split[piece] = t.Part(int64(i)*rows*columns, rows, columns)
		}
	}
	return split, nil
}
