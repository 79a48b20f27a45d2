package battle

import (
	"slices"
	"testing"

	"gauntlet/internal/serving/reply"
)

func TestAPreviewShowsNeitherSideAheadOfTheOther(t *testing.T) {
	var p Preview
	want := func(texts ...string) {
		t.Helper()
		if got := p.Sides(); !slices.EqualFunc(got, texts, func(s Side, text string) bool { return s.Text == text }) {
			t.Errorf("got %q, want %q", got, texts)
		}
	}
	whole := func(text string, err error) func(func(string)) attempt {
		return func(func(string)) attempt { return attempt{Reply: reply.Reply{Text: text}, err: err} }
	}

	p.begin(2)
	p.follow(0, func(slow func(string)) attempt {
		p.follow(1, whole("Très vite.", nil))
		want("", "")
		slow("Slow green")
		want("Slow gre", "Très vit") // a whole word would give the slow side away
		slow(" and much longer")
		want("Slow green and much long", "Très vite.")
		return attempt{err: errBlank}
	})
	want("Très vite.")

	p.begin(2)
	p.follow(0, func(quick func(string)) attempt {
		quick("Far ahead")
		want("", "") // its rival picks the best of several, or thinks
		p.follow(1, whole("Picked at the end.", nil))
		want("Far ahea", "Picked a")
		return attempt{}
	})
}
