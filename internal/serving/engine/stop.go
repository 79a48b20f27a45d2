package engine

import (
	"context"
	"slices"
	"strings"
)

// stops is a request's stop words, sorted into what engines match in different ways.
// Engines leave special tokens out of the text that they search, so those are named apart.
type stops struct {
	words   []string // to find in the text, those least likely to occur there last
	markers []string // the special tokens in the stop words; each ends a sample by itself
	ids     []int    // of markers

	thinking Thinking // which stop words do not apply to
	echo     string   // what the engine repeats before the text
	withheld bool     // the engine would find the words in the thinking, so they are applied only here
}

// sent returns the words to give an engine that takes so many.
func (s stops) sent(most int) []string {
	if s.withheld || s.thinking > Tagged {
		return nil
	}
	return s.words[:min(len(s.words), most)]
}

func (c *Client) stops(ctx context.Context, p *profile, words []string) (stops, error) {
	var s stops
	var unlikely []string
	for _, word := range essential(words) {
		if isMarker(word) {
			unlikely = append(unlikely, word)
		} else {
			s.words = append(s.words, word)
		}
	}
	s.words = append(s.words, unlikely...)

	for _, word := range s.words {
		if !holdsOpener(word) || c.TakesMessages() {
			continue
		}
		t, err := c.probe(ctx, p, tokenQuery{text: word, withPieces: true})
		if err != nil {
			return stops{}, err
		}
		s.addMarkers(word, t)
	}
	return s, nil
}

func (s *stops) addMarkers(word string, t tokenized) {
	if len(t.ids) == 1 {
		t.pieces = []string{word}
	}
	if len(t.pieces) != len(t.ids) {
		return
	}
	markers := markersAmong(t.pieces, word)
	for i, piece := range t.pieces {
		if markers[piece] && !slices.Contains(s.markers, piece) {
			s.markers, s.ids = append(s.markers, piece), append(s.ids, t.ids[i])
		}
	}
}

// essential drops the words that can never be the first to match: empty ones, and those that start with another.
func essential(words []string) []string {
	var kept []string
	for _, word := range slices.Sorted(slices.Values(words)) {
		if word != "" && (len(kept) == 0 || !strings.HasPrefix(word, kept[len(kept)-1])) {
			kept = append(kept, word)
		}
	}
	return kept
}

// sample makes a Sample of a choice: the thinking apart, and the rest ended at any stop word that the engine did not act on.
func (s stops) sample(text, finishReason string) Sample {
	sample := Sample{CutOff: finishReason == "length"}
	text = plainText(text)
	sample.Thinking, sample.Text, sample.Unopened = s.thinking.split(text, true, sample.CutOff)
	sample.thought = len(sample.Text) < len(text)
	sample.Text, sample.CutOff = s.cut(sample.Text, sample.CutOff)
	return sample
}

func (s stops) cut(text string, cutOff bool) (_ string, stillCutOff bool) {
	end := len(text)
	for _, word := range s.words {
		if i := strings.Index(text, word); i >= 0 {
			end, cutOff = min(end, i), false
		}
	}
	if cutOff {
		return strings.TrimRight(text, "\uFFFD"), true // half a character
	}
	return text[:end], false
}
