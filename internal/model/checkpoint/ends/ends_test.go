package ends_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/ends"
	"gauntlet/internal/model/prompt"
)

var pieces = strings.Fields("[UNK] [SEP] un ##able ##a cafe café Cafe , [ ] sep 你 好 ᄒ ##ᅡ ##ᆫ a")

func spell(w ends.WordPiece, segments ...prompt.Segment) string {
	w.Pieces, w.Special = map[string]int{}, map[string]int{"[SEP]": 1}
	for id, piece := range pieces {
		w.Pieces[piece] = id
	}
	var spelt []string
	for _, id := range w.Encode(segments) {
		spelt = append(spelt, pieces[id])
	}
	return strings.Join(spelt, " ")
}

var uncased = ends.WordPiece{Lower: true, StripAccents: true, SplitHan: true}

// bench/peers/test_scorers.py compares real vocabularies with transformers.
func TestWordPieceSplitsAsBERTDoes(t *testing.T) {
	for _, tt := range []struct {
		w          ends.WordPiece
		text, want string
	}{
		{uncased, "Unable,CAFÉ", "un ##able , cafe"},
		{uncased, "un\u200bable\u00a0a\x07\ta", "un ##able a a"},
		{uncased, "你好a 한", "你 好 a ᄒ ##ᅡ ##ᆫ"},
		{uncased, "unablex a", "[UNK] a"},
		{uncased, strings.Repeat("a", 101), "[UNK]"},
		{ends.WordPiece{}, "Cafe café 你好", "Cafe café [UNK]"},
	} {
		if got := spell(tt.w, prompt.Segment{Text: tt.text, User: true}); got != tt.want {
			t.Errorf("%q gives %q, want %q", tt.text, got, tt.want)
		}
	}
}

func TestOnlyATemplateSpellsASpecialToken(t *testing.T) {
	got := spell(uncased, prompt.Segment{Text: "a[SEP]un"}, prompt.Segment{Text: "able[SEP][", User: true}, prompt.Segment{Text: "SEP]"})
	if want := "a [SEP] un ##able [ sep ] [ sep ]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheHeadAppliesEachLayerInTurn(t *testing.T) {
	e := ends.Ends{Head: []ends.Layer{
		{Weights: []float32{1, 2, -3, -4}, Bias: []float32{0.5, 0}, Activation: ends.ReLU},
		{Weights: []float32{0.25, 9}, Bias: []float32{-1}, Activation: ends.Tanh},
	}}
	if got, err := e.Logits([]float64{1, 2}); err != nil || !slices.Equal(got, []float64{math.Tanh(5.5/4 - 1)}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := e.Logits([]float64{1, 2, 3}); err == nil {
		t.Error("a vector of another model was taken")
	}
}
