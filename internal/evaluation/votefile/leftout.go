package votefile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reason is why a sound row is not a vote.
type Reason string

// The reasons. LMArena's own leaderboard leaves out the first two, and Open WebUI's the next two.
const (
	NotAnonymous   Reason = "not_anonymous"
	RepeatedPrompt Reason = "repeated_prompt"
	NoRival        Reason = "no_rival"
	NoThumb        Reason = "no_thumb"
	RepeatedID     Reason = "repeated_id"
)

var explanations = map[Reason]string{
	NotAnonymous:   "the voter saw the models' names (anony is false; --all-rows counts these)",
	RepeatedPrompt: "the prompt is a very common one (dedup_tag.sampled is false; --all-rows counts these)",
	NoRival:        "the reply had no rival (sibling_model_ids is empty)",
	NoThumb:        "the rating is neither 1 nor -1",
	RepeatedID:     "the same feedback is earlier in the file",
}

// LeftOut counts rows by the first reason that applies to each.
type LeftOut map[Reason]int64

// Sentences has one for each reason.
func (l LeftOut) Sentences() (sentences []string) {
	for _, reason := range slices.Sorted(maps.Keys(l)) {
		sentences = append(sentences, fmt.Sprintf("Rows left out because %s: %d.", explanations[reason], l[reason]))
	}
	return sentences
}

func (r *rowReader) leaveOut(reason Reason) {
	if r.leftOut == nil {
		r.leftOut = LeftOut{}
	}
	r.leftOut[reason]++
}

// parseMark reads a yes or a no. A cell with no value gives blank.
func parseMark(cell string, blank bool) (bool, error) {
	switch strings.ToLower(clean(cell)) {
	case "1", "1.0", "true":
		return true, nil
	case "0", "0.0", "false":
		return false, nil
	case "", "none":
		return blank, nil
	}
	if isMissing(cell) {
		return blank, nil
	}
	return false, errors.New("is not a mark: write 1 or 0")
}
