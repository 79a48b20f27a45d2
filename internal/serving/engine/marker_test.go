package engine

import "testing"

func TestSpecialTokensAreToldFromOrdinaryOnesByShape(t *testing.T) {
	for _, special := range []string{
		"<s>", "</think>", "<|eot_id|>", "[/INST]", "<start_of_turn>", "<turn|>", "<｜end▁of▁sentence｜>", "◁think▷", ">>TITLE<<", "]~b]",
	} {
		if !isMarker(special) {
			t.Errorf("%q is taken for an ordinary token", special)
		}
	}
	for _, ordinary := range []string{"", "the", " <", "<>", "[]", "[i", "<div", "'s", "▁C++", "😀", "...", "\n\n"} {
		if isMarker(ordinary) {
			t.Errorf("%q is taken for a special token", ordinary)
		}
	}
}
