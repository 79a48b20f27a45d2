package reward

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/scorer/preference"
)

// turn is a vote in a chat where the character greets, and agrees with each thing that the voter says.
func turn(voter, character, said string) export.Pair {
	c := prompt.Conversation{BotName: character, ChatHistory: []prompt.Message{{Sender: character, Message: "Welcome."}}}
	for word := range strings.FieldsSeq(said) {
		c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: "You", Message: word}, prompt.Message{Sender: character, Message: "Yes."})
	}
	return export.Pair{Voter: arena.Voter{App: "app", Name: voter}, Conversation: c}
}

func TestTheTurnsOfAChatAreToldFromOtherChats(t *testing.T) {
	for name, test := range map[string]struct {
		turns []export.Pair
		want  int
	}{
		"a chat grows":                {[]export.Pair{turn("ann", "Ada", "a b c"), turn("ann", "Ada", "a b"), turn("ann", "Ada", "a")}, 1},
		"votes far apart":             {[]export.Pair{turn("ann", "Ada", "a b c d e f g h i j k l m"), turn("ann", "Ada", "a b")}, 1},
		"its start is dropped":        {[]export.Pair{turn("ann", "Ada", "c d"), turn("ann", "Ada", "a b"), turn("ann", "Ada", "b c")}, 1},
		"the voter has not spoken":    {[]export.Pair{turn("ann", "Ada", ""), turn("ann", "Ada", "")}, 1},
		"another opening":             {[]export.Pair{turn("ann", "Ada", "a"), turn("ann", "Ada", "b")}, 2},
		"other voters and characters": {[]export.Pair{turn("ann", "Ada", "a"), turn("bob", "Ada", "a"), turn("ann", "Eve", "a")}, 3},
	} {
		found := newChats()
		for _, p := range test.turns {
			found.add(p)
		}
		if got := found.among(len(test.turns)); got != test.want {
			t.Errorf("%s: got %d chats, want %d", name, got, test.want)
		}
	}
}

func TestOnlyAFairWinOverTheCurrentDefaultPromotes(t *testing.T) {
	const pairs = 150
	s := sample{chats: newChats()}
	for i := range pairs {
		s.chats.add(turn(strings.Repeat("v", i), "Ada", "a"))
		s.examples = append(s.examples, preference.Example{Conversation: i, Difference: preference.Features{1}})
	}
	allRight, half := slices.Repeat([]float64{1}, pairs), slices.Repeat([]float64{1, -1}, pairs/2)
	nearlyAll := append([]float64{-1, -1}, allRight[2:]...)
	for _, test := range []struct {
		heldOut, rival []float64
		current, want  string
	}{
		{allRight, half, "old", "promoted: it beat old"},
		{allRight, half[:minPairs], "old", "promoted: it beat old"},
		{allRight, half[:minPairs-1], "old", "not promoted: a fair test needs"},
		{allRight, append(slices.Repeat([]float64{math.NaN()}, 60), half[:90]...), "old", "not promoted: a fair test needs"},
		{allRight, half, "other", "not promoted: the default changed"},
		{allRight, nearlyAll, "old", "not promoted: the interval"},
		{half, allRight, "old", "not promoted: the interval"},
	} {
		s.rival = test.rival
		promoted, reason := s.report(test.heldOut, "old").promotion(test.current, 1)
		if !strings.HasPrefix(reason, test.want) || promoted != strings.HasPrefix(test.want, "promoted") {
			t.Errorf("got %t, %q; want %q", promoted, reason, test.want)
		}
	}

	s.rival = append(slices.Repeat([]float64{-1}, 10), allRight[10:]...) // a narrow lead
	for attempt, want := range map[int]bool{1: true, 3: false} {
		if promoted, reason := s.report(allRight, "old").promotion("old", attempt); promoted != want {
			t.Errorf("attempt %d got %q", attempt, reason)
		}
	}
}
