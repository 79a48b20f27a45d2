package prompt

import "gauntlet/internal/platform/fault"

// A search that asks the tokenizer ends within 1/slackDivisor of the limit, as each further step costs a call.
const slackDivisor = 50

// Tokenizer returns all the token ids that a model would read for a prompt, BOS included.
type Tokenizer func(Segments) ([]int, error)

// Surveyor is a [Tokenizer] that also says where the tokens are.
type Surveyor func(Segments) (Survey, error)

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
	return FitSurveyed(c, f, limit, tokenize, nil)
}

// FitSurveyed is [Fit] with one call for most conversations that need shortening too. survey may be nil.
func FitSurveyed(c Conversation, f Formatter, limit int, tokenize Tokenizer, survey Surveyor) (Input, error) {
	t, problems, _ := f.parse()
	if len(problems) > 0 {
		return Input{}, fault.New(fault.Invalid, "invalid_formatter", "the formatter cannot be used").
			WithHint("mend its templates").WithProblems(problems...)
	}
	s := newScript(c, t)
	fit := newFitter(ladder{script: s, byMessage: f.TruncateByMessage, share: len(s.memory.text)}, tokenize)
	best, err := fit.best(limit, survey)
	if err != nil {
		return Input{}, err
	}
	if best.tokens > limit {
		return Input{}, fault.New(fault.Invalid, "prompt_too_long",
			"the templates and names alone take %d tokens, and max_input_tokens is %d", best.tokens, limit).
			WithHint("raise max_input_tokens, or shorten the templates")
	}
	input := fit.known[best.cut]
	input.Dropped = s.dropped(best.cut)
	return input, nil
}

// fitter is a search that asks the tokenizer, and never about the same cut twice.
type fitter struct {
	search
	known map[cut]Input
}

func newFitter(l ladder, tokenize Tokenizer) *fitter {
	known := map[cut]Input{}
	tokensOf := func(r rung) (_ int, err error) {
		input, ok := known[r.cut]
		if !ok {
			input.Segments = l.render(r.cut)
			input.Tokens, err = tokenize(input.Segments)
			known[r.cut] = input
		}
		return len(input.Tokens), err
	}
	return &fitter{search{l, tokensOf, slackDivisor}, known}
}

func (f *fitter) best(limit int, survey Surveyor) (counted, error) {
	if survey != nil {
		if best, found, err := f.byShortcut(limit, survey); found || err != nil {
			return best, err
		}
	}
	return f.within(limit)
}
