package prompt

import (
	"math"
	"sort"

	"gauntlet/internal/fault"
)

const (
	// ampleBytesPerToken is more than ordinary text needs, so that the first count
	// covers the whole of a conversation that fits, and only part of a huge one.
	ampleBytesPerToken = 8
	// A search ends within 1/slackDivisor of the limit, as each further step costs a count.
	slackDivisor = 50
	// After this many estimates, every other step of a search halves its range.
	trustedEstimates = 4

	unlimited = math.MaxInt32
)

// Tokenizer returns all the token ids that a model would read for a prompt, BOS included.
type Tokenizer func(Segments) ([]int, error)

// Input is a prompt that fits its limit.
type Input struct {
	Segments Segments
	Tokens   []int
	Dropped  Dropped
}

// Fit renders c and shortens it to at most limit tokens. It calls tokenize once
// if everything fits, and a few times otherwise.
//
// The first to go is the end of a persona that takes over half the window, then the
// prompt from its start, then the oldest messages, then the start of the newest one.
func Fit(c Conversation, f Formatter, limit int, tokenize Tokenizer) (Input, error) {
	t, problems, _ := f.parse()
	if len(problems) > 0 {
		return Input{}, fault.New(fault.Invalid, "invalid_formatter", "the formatter cannot be used").
			WithHint("mend its templates").WithProblems(problems...)
	}
	s := newScript(c, t)
	fit := fitter{
		ladder:   ladder{script: s, byMessage: f.TruncateByMessage, share: len(s.memory.text)},
		tokenize: tokenize,
		known:    map[cut][]int{},
	}
	best, err := fit.within(limit)
	if err != nil {
		return Input{}, err
	}
	if len(best.tokens) > limit {
		return Input{}, fault.New(fault.Invalid, "prompt_too_long",
			"the templates and names alone take %d tokens, and max_input_tokens is %d", len(best.tokens), limit).
			WithHint("raise max_input_tokens, or shorten the templates")
	}
	return Input{Segments: s.render(best.cut), Tokens: best.tokens, Dropped: s.dropped(best.cut)}, nil
}

// fitter searches a ladder, and never counts the same cut twice.
type fitter struct {
	ladder
	tokenize Tokenizer
	known    map[cut][]int
}

// counted is a rung with its tokens.
type counted struct {
	rung
	tokens []int
}

func (f *fitter) count(r rung) (counted, error) {
	tokens, ok := f.known[r.cut]
	if !ok {
		var err error
		if tokens, err = f.tokenize(f.render(r.cut)); err != nil {
			return counted{}, err
		}
		f.known[r.cut] = tokens
	}
	return counted{r, tokens}, nil
}

// within returns the rung to use, or the lowest one if none fits.
func (f *fitter) within(limit int) (counted, error) {
	whole := f.at(unlimited)
	if whole.size <= limit*ampleBytesPerToken {
		if c, err := f.count(whole); err != nil || len(c.tokens) <= limit {
			return c, err
		}
	}
	if err := f.limitPersona(limit); err != nil {
		return counted{}, err
	}
	return f.search(whole.size, limit)
}

// limitPersona lowers the persona's share to half of what the markers leave of the window.
func (f *fitter) limitPersona(limit int) error {
	lowest := f.at(0)
	withPersona := f.at(lowest.size + lowest.cut.memory)
	if lowest.cut.memory == 0 || withPersona.size <= limit/2 { // a token is at least a byte
		return nil
	}
	if withPersona.size <= limit*ampleBytesPerToken {
		if c, err := f.count(withPersona); err != nil || len(c.tokens) <= limit/2 {
			return err
		}
	}
	markers, err := f.count(lowest)
	if err != nil {
		return err
	}
	half, err := f.search(withPersona.size, (limit+len(markers.tokens))/2)
	if err != nil {
		return err
	}
	f.share -= half.cut.memory
	return nil
}

// search returns a rung of at most top bytes that fills limit tokens as nearly as
// is worth finding, or the lowest rung if none fits.
func (f *fitter) search(top, limit int) (counted, error) {
	var under, over counted // under has no size until a rung fits
	for room := max(1, limit) * ampleBytesPerToken; ; room *= 2 {
		c, err := f.count(f.at(min(room, top)))
		if err != nil {
			return counted{}, err
		}
		if len(c.tokens) > limit {
			over = c
			break
		}
		if under = c; room >= top {
			return under, nil
		}
	}
	for step := 0; under.size == 0 || len(under.tokens) < limit-limit/slackDivisor; step++ {
		next := f.at(estimate(under, over, limit, step))
		if next.size <= under.size {
			next = f.above(under.size, over.size)
		}
		if next.size >= over.size {
			break
		}
		c, err := f.count(next)
		if err != nil {
			return counted{}, err
		}
		if len(c.tokens) > limit {
			over = c
		} else {
			under = c
		}
	}
	if under.size == 0 {
		return f.count(f.at(0))
	}
	return under, nil
}

// estimate guesses the room that fills limit, taking tokens to be spread evenly between two counts.
func estimate(under, over counted, limit, step int) int {
	if step >= trustedEstimates && step%2 == 0 {
		return (under.size + over.size) / 2
	}
	want := limit - limit/(2*slackDivisor) - len(under.tokens)
	return under.size + (over.size-under.size)*want/max(1, len(over.tokens)-len(under.tokens))
}

// above returns the lowest rung larger than size, given that there is one of top bytes.
func (l ladder) above(size, top int) rung {
	return l.at(size + sort.Search(top-size, func(more int) bool { return l.at(size+more).size > size }))
}
