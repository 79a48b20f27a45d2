package prompt

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Survey is a prompt's tokens with their places in its text. It tells the tokens of a shorter
// prompt too, if that joins the text only where tokenizers split it.
type Survey struct {
	Tokens []int
	Places []Place // one for each token, or nil if the tokenizer does not say
}

// Place is where a token starts, in bytes. It is negative for a BOS that the text does not spell.
type Place struct {
	Start   int
	Special bool
}

// span is a stretch of text, or of tokens.
type span struct{ start, end int }

// splicer leaves stretches out of a surveyed text.
type splicer struct {
	Survey
	text string
}

// within returns the tokens that lie wholly in a gap, and whether they are all that leaving it out changes.
func (s splicer) within(gap span) (tokens span, exact bool) {
	if gap.start > 0 && s.text[gap.start-1] == ' ' && s.text[gap.end-1] == ' ' {
		gap = span{gap.start - 1, gap.end - 1} // the same text is left, and a word keeps its space
	}
	first, atStart := s.tokenAt(gap.start)
	next, atEnd := s.tokenAt(gap.end)
	if !atEnd && gap.end < len(s.text) {
		next--
	}
	return span{first, max(first, next)}, atStart && atEnd && first > 0 && s.joins(first, next)
}

// tokenAt returns the first token that starts at or after a byte, and whether it starts at it.
func (s splicer) tokenAt(at int) (int, bool) {
	return slices.BinarySearchFunc(s.Places, at, func(p Place, at int) int { return cmp.Compare(p.Start, at) })
}

// joins reports whether a tokenizer would split the text as before, with the token next in the place of the token first.
// Tokenizers cut text at special tokens, lines and words before they merge, and never merge across those cuts.
func (s splicer) joins(first, next int) bool {
	before, was, now := s.text[:s.Places[first].Start], s.text[s.Places[first].Start:], s.text[s.Places[next].Start:]
	endsLine := strings.HasSuffix(before, "\n") && !endsWith(before[:len(before)-1], unicode.IsSpace)
	endsWord := endsWith(before, isWordly) && !startsWith(was, isWordly)
	special := func(i int) bool { return s.Places[i].Special }
	switch {
	case s.Tokens[first] == s.Tokens[next], special(first) && special(next), special(first-1) && special(next-1):
		return true
	case endsWith(before, unicode.IsSpace) && !endsLine: // how a run of space is split depends on what follows it
		return false
	case endsWith(before, isWordly) && !endsWord:
		return false
	case special(next):
		return true
	case special(first-1) || special(next-1): // some tokenizers put a space after one
		return false
	}
	word, spaced := strings.CutPrefix(now, " ")
	return startsWith(word, unicode.IsLetter) && (spaced || endsLine) || endsWord && now[0] == '\n'
}

func isWordly(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) }

func startsWith(text string, is func(rune) bool) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return is(r)
}

func endsWith(text string, is func(rune) bool) bool {
	r, _ := utf8.DecodeLastRuneInString(text)
	return is(r)
}

// count returns about how many tokens are left without the gaps, and at how many of those it can only guess.
func (s splicer) count(gaps []span) (tokens, guesses int) {
	tokens, done := len(s.Tokens), 0
	for _, gap := range gaps {
		dropped, exact := s.within(gap)
		if !exact || dropped.start <= done {
			guesses++
		}
		tokens, done = tokens-(dropped.end-dropped.start), dropped.end
	}
	return tokens, guesses
}

// without returns the tokens that are left, given gaps that need no guess.
func (s splicer) without(gaps []span) []int {
	tokens := slices.Clone(s.Tokens)
	for _, gap := range slices.Backward(gaps) {
		dropped, _ := s.within(gap)
		tokens = slices.Delete(tokens, dropped.start, dropped.end)
	}
	return tokens
}
