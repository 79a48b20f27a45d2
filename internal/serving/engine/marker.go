package engine

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gauntlet/internal/model/prompt"
)

// separator breaks up a special token. It is a control character, which vocabularies
// do not merge with its neighbours.
const separator = "\x01"

// isMarker reports whether a single token's spelling is that of a special token,
// such as <|im_end|>, </s>, [INST] or ◁think▷. Neither engine lists its special
// tokens, but an ordinary one does not enclose a word in signs, as tokenizers split
// words from punctuation before they merge.
func isMarker(piece string) bool {
	if first, _ := utf8.DecodeRuneInString(piece); !opensMarker(first) {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(piece)
	return (unicode.IsPunct(last) || unicode.IsSymbol(last)) && utf8.ValidString(piece) &&
		strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func opensMarker(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '<' || r == '>' || r == '[' || r == ']' || r == '|'
	}
	return r != 'Ġ' && r != '▁' && unicode.IsSymbol(r) // those are how vocabularies spell a space
}

func holdsOpener(text string) bool { return strings.ContainsFunc(text, opensMarker) }

// markersAmong returns the special tokens among the pieces of text. A piece that
// text does not hold is a vocabulary's spelling of bytes, such as <0x0A>.
func markersAmong(pieces []string, text string) map[string]bool {
	markers := map[string]bool{}
	for _, piece := range pieces {
		if isMarker(piece) && !markers[piece] && strings.Contains(text, piece) {
			markers[piece] = true
		}
	}
	return markers
}

var brackets = regexp.MustCompile(`<[^\s<>]{1,64}>|\[[^\s<>\[\]]{1,64}\]`)

// bracketed returns all in text that could be a special token, for an engine that does not spell its tokens.
func bracketed(text string) map[string]bool {
	return markersAmong(brackets.FindAllString(text, -1), text)
}

// draft is a prompt's text, with the places in it that came from the conversation.
type draft struct {
	text string
	user []span // in order
}

type span struct{ start, end int }

func newDraft(segments prompt.Segments) draft {
	d := draft{text: segments.String(), user: make([]span, 0, len(segments)/2+1)}
	at := 0
	for _, s := range segments {
		if s.User && s.Text != "" {
			d.user = append(d.user, span{at, at + len(s.Text)})
		}
		at += len(s.Text)
	}
	return d
}

// mayHoldMarker reports whether a special token could start in user text, or start
// just before it and run into it. Most prompts fail this test, and need no more care.
func (d draft) mayHoldMarker() bool {
	checked := 0
	for _, s := range d.user {
		before := d.text[checked:s.start]
		before = before[strings.LastIndexAny(before, " \n>")+1:]
		if holdsOpener(before) || holdsOpener(d.text[s.start:s.end]) {
			return true
		}
		checked = s.end
	}
	return false
}

// templateMayHoldMarker reports whether a special token could start outside user text.
func (d draft) templateMayHoldMarker() bool {
	checked := 0
	for _, s := range d.user {
		if holdsOpener(d.text[checked:s.start]) {
			return true
		}
		checked = s.end
	}
	return holdsOpener(d.text[checked:])
}

// separated returns the text with a separator in each of the markers that overlaps user text.
func (d draft) separated(markers map[string]bool) string {
	var places []int
	for marker := range markers {
		places = append(places, d.placesFor(marker)...)
	}
	if len(places) == 0 {
		return d.text
	}
	slices.Sort(places)
	var b strings.Builder
	done := 0
	for _, at := range slices.Compact(places) {
		b.WriteString(d.text[done:at])
		b.WriteString(separator)
		done = at
	}
	b.WriteString(d.text[done:])
	return b.String()
}

// placesFor says where to split marker. Each place touches user text, so that none
// falls inside a template's own special token.
func (d draft) placesFor(marker string) []int {
	var places []int
	_, firstRune := utf8.DecodeRuneInString(marker)
	user := d.user
	for start := 0; ; start += firstRune {
		i := strings.Index(d.text[start:], marker)
		if i < 0 {
			return places
		}
		start += i
		for len(user) > 0 && user[0].end <= start {
			user = user[1:]
		}
		if len(user) > 0 && user[0].start < start+len(marker) {
			places = append(places, max(start+firstRune, user[0].start))
		}
	}
}
