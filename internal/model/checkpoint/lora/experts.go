package lora

import (
	"fmt"
	"slices"
	"strings"
)

const maxFusedRank = 1 << 16 // of all experts together

// fused reports whether u changes a 3-D parameter that holds all of a layer's experts.
func (u update) fused() bool { return strings.HasSuffix(unwrapper.Replace(u.module), ".experts") }

// splitExperts gives each expert of the base its own matrices, if the adapter changes any.
func (m *merge) splitExperts() error {
	if !slices.ContainsFunc(m.updates, func(u update) bool { return strings.Contains(u.module+".", ".experts.") }) {
		return nil
	}
	split, err := m.tensors.SplitExperts(m.modelType)
	if err != nil {
		return m.unsupported("it changes the experts of %s, and %v", m.baseName, err)
	}
	m.tensors = split
	return nil
}

// updateExperts applies an update from target_parameters. A has each expert's rows in turn, while
// B interleaves their columns. Only the shapes tell whether it is for down_proj or gate_up_proj.
func (m *merge) updateExperts(u update) error {
	module := unwrapper.Replace(u.module)
	weight := func(expert int64, projection string) string {
		return fmt.Sprintf("%s.%d.%s.weight", module, expert, projection)
	}
	var experts int64
	for m.has(m.locate(weight(experts, "down_proj"))) {
		experts++
	}
	switch {
	case m.config.swapsExpertFactors():
		return m.unsupported("it changes fused experts in the layout of PEFT before 0.19")
	case experts == 0 || u.a.Shape[0]%experts != 0:
		return m.mismatch("the base has %d experts in %q, for factors of %d rows in all", experts, module, u.a.Shape[0])
	case u.a.Shape[0] > maxFusedRank:
		return m.unsupported("the rank of %q is too high for its %d experts", module, experts)
	}
	rank, outputs, inputs := u.a.Shape[0]/experts, u.b.Shape[0], u.a.Shape[1]
	parameter, projections := "down_proj", []string{"down_proj"}
	if down := m.tensors[m.locate(weight(0, "down_proj"))]; outputs%2 == 0 && !slices.Equal(down.Shape, []int64{outputs, inputs}) {
		parameter, projections, outputs = "gate_up_proj", []string{"gate_proj", "up_proj"}, outputs/2
	}
	scale, err := m.scale(module+"."+parameter, rank)
	if err != nil {
		return err
	}
	for expert := range experts {
		for i, projection := range projections {
			left := factor{tensor: u.b, rows: outputs, columns: rank, rowStep: rank * experts, columnStep: experts}
			left.start = int64(i)*outputs*left.rowStep + expert
			right := byRows(u.a.Part(expert*rank*inputs, rank, inputs))
			if err := m.add(weight(expert, projection), sum{left: left, right: right, scale: scale, roundsTwice: true}); err != nil {
				return err
			}
		}
	}
	return nil
}
