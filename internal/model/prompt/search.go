package prompt

import (
	"math"
	"sort"
)

const (
	// ampleBytesPerToken is more than ordinary text needs, so that the first count
	// covers the whole of a conversation that fits, and only part of a huge one.
	ampleBytesPerToken = 8
	// After this many estimates, every other step of a search halves its range.
	trustedEstimates = 4
	// A search ends within 1/slackDivisor of the limit, as each further step costs a call to the tokenizer.
	slackDivisor = 50

	unlimited = math.MaxInt32
)

// search looks for the truncation that fills a limit, to within 1/slackDivisor of it.
type search struct {
	truncator
	tokenize Tokenizer
	known    map[cut]Input // so that no cut is tokenized twice
}

// counted is a truncation with the number of its tokens.
type counted struct {
	truncation
	tokens int
}

func (s *search) count(r truncation) (_ counted, err error) {
	input, ok := s.known[r.cut]
	if !ok {
		input.Segments = s.render(r.cut)
		input.Tokens, err = s.tokenize(input.Segments)
		s.known[r.cut] = input
	}
	return counted{r, len(input.Tokens)}, err
}

// within returns the truncation to use, or the shortest one if none fits.
func (s *search) within(limit int) (counted, error) {
	whole := s.at(unlimited)
	if whole.size <= limit*ampleBytesPerToken {
		if c, err := s.count(whole); err != nil || c.tokens <= limit {
			return c, err
		}
	}
	if err := s.limitPersona(limit); err != nil {
		return counted{}, err
	}
	return s.fill(whole.size, limit)
}

// limitPersona lowers the persona's share to half of what the markers leave of the window.
func (s *search) limitPersona(limit int) error {
	lowest := s.at(0)
	withPersona := s.at(lowest.size + lowest.cut.memory)
	if lowest.cut.memory == 0 || withPersona.size <= limit/2 { // a token is at least a byte
		return nil
	}
	if withPersona.size <= limit*ampleBytesPerToken {
		if c, err := s.count(withPersona); err != nil || c.tokens <= limit/2 {
			return err
		}
	}
	markers, err := s.count(lowest)
	if err != nil {
		return err
	}
	half, err := s.fill(withPersona.size, (limit+markers.tokens)/2)
	if err != nil {
		return err
	}
	s.share -= half.cut.memory
	return nil
}

// fill returns a truncation of at most top bytes that fills limit tokens as nearly as
// is worth finding, or the shortest truncation if none fits.
func (s *search) fill(top, limit int) (counted, error) {
	var under, over counted // under has no size until a truncation fits
	for room := max(1, limit) * ampleBytesPerToken; ; room *= 2 {
		c, err := s.count(s.at(min(room, top)))
		if err != nil {
			return counted{}, err
		}
		if c.tokens > limit {
			over = c
			break
		}
		if under = c; room >= top {
			return under, nil
		}
	}
	for step := 0; under.size == 0 || under.tokens < limit-limit/slackDivisor; step++ {
		next := s.at(s.estimate(under, over, limit, step))
		if next.size <= under.size {
			next = s.above(under.size, over.size)
		}
		if next.size >= over.size {
			break
		}
		c, err := s.count(next)
		if err != nil {
			return counted{}, err
		}
		if c.tokens > limit {
			over = c
		} else {
			under = c
		}
	}
	if under.size == 0 {
		return s.count(s.at(0))
	}
	return under, nil
}

// estimate guesses the room that fills limit, taking tokens to be spread evenly between two counts.
func (s *search) estimate(under, over counted, limit, step int) int {
	if step >= trustedEstimates && step%2 == 0 {
		return (under.size + over.size) / 2
	}
	want := limit - limit/(2*slackDivisor) - under.tokens
	return under.size + (over.size-under.size)*want/max(1, over.tokens-under.tokens)
}

// above returns the shortest truncation larger than size, given that there is one of top bytes.
func (l truncator) above(size, top int) truncation {
	return l.at(size + sort.Search(top-size, func(more int) bool { return l.at(size+more).size > size }))
}
