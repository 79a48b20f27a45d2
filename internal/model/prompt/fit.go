package prompt

import "gauntlet/internal/platform/fault"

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
			WithHint("fix its templates").WithProblems(problems...)
	}
	s := newScript(c, t)
	fit := search{truncator: truncator{script: s, byMessage: f.TruncateByMessage, share: len(s.memory.text)}, tokenize: tokenize, known: map[cut]Input{}}
	best, err := fit.within(limit)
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
