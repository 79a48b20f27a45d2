package prompt

const (
	// Ordinary text has more bytes to a token than the first, and fewer than the second.
	scantBytesPerToken, surveyBytesPerToken = 3, 6
	// Counting from a survey is free, so that search can end closer to the limit.
	fineSlackDivisor = 200
	// maxNudge is how many bytes a cut may move to fall between words.
	maxNudge = 24
)

// A shortcut fits a script from one survey of more than can stay, where a search would count several cuts.
type shortcut struct {
	ladder
	splicer
	surveyed rung
}

// byShortcut returns the cut to use, unless the conversation is too unusual for that.
func (f *fitter) byShortcut(limit int, survey Surveyor) (best counted, found bool, err error) {
	whole := f.at(unlimited)
	if whole.size <= limit*scantBytesPerToken {
		if c, err := f.count(whole); err != nil || c.tokens <= limit {
			return c, true, err
		}
	}
	wide := f.ladder
	wide.share = head(f.memory.text, limit*surveyBytesPerToken/2)
	s := shortcut{ladder: f.ladder, surveyed: wide.at(limit * surveyBytesPerToken)}
	segments := f.render(s.surveyed.cut)
	if s.Survey, err = survey(segments); err != nil {
		return counted{}, false, err
	}
	f.known[s.surveyed.cut] = Input{Segments: segments, Tokens: s.Tokens}
	if len(s.Tokens) <= limit || s.Places == nil {
		return counted{}, false, nil
	}
	s.text = segments.String()

	guesser := search{ladder: f.ladder, tokensOf: s.estimate, slackDivisor: fineSlackDivisor}
	guess, _ := guesser.within(limit - limit/fineSlackDivisor) // estimates do not fail
	if s.covered(guess.cut) != guess.cut {
		return counted{}, false, nil
	}
	s.ladder = guesser.ladder
	r, exact := s.nudged(guess.rung, guess.tokens-limit/(2*slackDivisor), limit)
	if exact {
		f.known[r.cut] = Input{Segments: f.render(r.cut), Tokens: s.without(s.gaps(r.cut))}
	}
	best, err = f.count(r)
	return best, best.tokens <= limit, err
}

// covered returns c, less what the survey has not seen.
func (s shortcut) covered(c cut) cut {
	seen := s.surveyed.cut
	c.memory, c.prompt = max(c.memory, seen.memory), max(c.prompt, seen.prompt)
	if c.messages < seen.messages || c.messages == seen.messages && c.oldest < seen.oldest {
		c.messages, c.oldest = seen.messages, seen.oldest
	}
	return c
}

// estimate takes the text that the survey has not seen to be like the rest.
func (s shortcut) estimate(r rung) (int, error) {
	gaps, unseen := s.gaps(s.covered(r.cut)), r.size-s.surveyed.size
	for _, gap := range gaps {
		unseen += gap.end - gap.start
	}
	tokens, _ := s.count(gaps)
	return tokens + max(0, unseen)*len(s.Tokens)/max(1, s.surveyed.size), nil
}

// gaps returns the stretches of the surveyed text that c, which it covers, leaves out.
func (s shortcut) gaps(c cut) (gaps []span) {
	seen, at := s.surveyed.cut, 0
	pass := func(size int, dropped bool) {
		switch last := len(gaps) - 1; {
		case !dropped || size == 0:
		case last >= 0 && gaps[last].end == at:
			gaps[last].end += size
		default:
			gaps = append(gaps, span{at, at + size})
		}
		at += size
	}
	// walk passes a template whose text had so many bytes, and loses some at either end.
	walk := func(t template, size, head, tail int, dropped bool) {
		for _, p := range t {
			if !p.isText() {
				pass(len(s.segment(p, "").Text), dropped)
				continue
			}
			pass(head, true)
			pass(size-head-tail, dropped)
			pass(tail, true)
		}
	}
	walk(s.memory.template, len(s.memory.text)-seen.memory, 0, c.memory-seen.memory, false)
	walk(s.prompt.template, len(s.prompt.text)-seen.prompt, c.prompt-seen.prompt, 0, false)
	for i, unseen := seen.messages, seen.oldest; i <= c.messages && i < len(s.messages); i, unseen = i+1, 0 {
		if m := s.messages[i]; i < c.messages {
			walk(m.template, len(m.text)-unseen, 0, 0, true)
		} else {
			walk(m.template, len(m.text)-unseen, c.oldest-unseen, 0, false)
		}
	}
	return gaps
}

// nudged returns a rung near r that cuts between words, the persona first and then the rest, and whether its tokens need no guess.
func (s shortcut) nudged(r rung, least, most int) (rung, bool) {
	_, fewest := s.count(s.gaps(r.cut))
	nudge := func(by func(bytes int) (ladder, int)) {
		for step := 1; step <= maxNudge && fewest > 0; step++ {
			for _, bytes := range []int{step, -step} {
				l, room := by(bytes)
				if near := l.at(room); s.covered(near.cut) == near.cut {
					if tokens, guesses := s.count(s.gaps(near.cut)); guesses < fewest && least <= tokens && tokens <= most {
						s.ladder, r, fewest = l, near, guesses
						return
					}
				}
			}
		}
	}
	if r.cut.memory > 0 {
		nudge(func(bytes int) (ladder, int) {
			l := s.ladder
			l.share = head(l.memory.text, l.share+bytes)
			return l, r.size + l.share - s.share
		})
	}
	nudge(func(bytes int) (ladder, int) { return s.ladder, r.size + bytes })
	return r, fewest == 0
}
