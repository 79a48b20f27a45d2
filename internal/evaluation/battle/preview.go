package battle

import (
	"slices"
	"sync"
)

// previewStep is how many characters are shown at a time. Otherwise the slower side would
// always end on a whole token, and the faster one in the middle of a word.
const previewStep = 8

// A Preview is what a voter may see of a battle's replies while they are written. It keeps
// the sides in step, so that neither its speed nor its arriving whole tells who wrote one.
// The zero value is ready, and a nil one keeps nothing.
type Preview struct {
	mu    sync.Mutex
	sides []previewSide
}

type previewSide struct {
	text          []rune
	ended, failed bool
}

// Sides returns the replies so far, each cut to the length of the shortest unfinished one. A side that has failed is left out.
func (p *Preview) Sides() []Side {
	p.mu.Lock()
	defer p.mu.Unlock()
	shown := slices.DeleteFunc(slices.Clone(p.sides), func(s previewSide) bool { return s.failed })
	sides := make([]Side, len(shown))
	for i, s := range shown {
		length := len(s.text)
		for _, other := range shown {
			if !other.ended {
				length = min(length, len(other.text)/previewStep*previewStep)
			}
		}
		sides[i].Text = string(s.text[:length])
	}
	return sides
}

// begin starts afresh, with so many sides.
func (p *Preview) begin(sides int) {
	p.change(func() { p.sides = make([]previewSide, sides) })
}

// follow returns the attempt that ask makes for one side, and keeps its text as it comes.
func (p *Preview) follow(side int, ask func(onText func(string)) attempt) attempt {
	var onText func(string)
	if p != nil {
		onText = func(text string) {
			p.change(func() { p.sides[side].text = append(p.sides[side].text, []rune(text)...) })
		}
	}
	t := ask(onText)
	p.change(func() { p.sides[side] = previewSide{text: []rune(t.Text), ended: true, failed: t.err != nil} })
	return t
}

func (p *Preview) change(do func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}
