package reward

import (
	"fmt"
	"math"
	"slices"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/scorer/preference"
)

// Report is how well a version predicts the votes of conversations that it was not fitted to.
type Report struct {
	Pairs         int                   `json:"pairs"`
	Conversations int                   `json:"conversations"`
	Accuracy      preference.Interval   `json:"accuracy" doc:"Over five folds of whole conversations."`
	Longer        preference.Comparison `json:"longer" doc:"Beside picking the longer reply."`
	Shorter       preference.Comparison `json:"shorter"`

	Rival      string                 `json:"rival" doc:"The default reward model at the time."`
	Default    *preference.Comparison `json:"default,omitempty" doc:"Beside the rival, on the pairs that it could score and was not trained on. Absent if those are too few."`
	CoinTosses int                    `json:"coin_tosses" doc:"How many of those pairs the rival scored alike. Each counts as half right."`
}

func (s sample) report(heldOut []float64, rival string) Report {
	pairs := len(s.examples)
	beside := func(pairs int, margin func(pair int) float64) []preference.Outcome {
		outcomes := make([]preference.Outcome, pairs)
		for i := range outcomes {
			outcomes[i] = preference.Outcome{Conversation: s.examples[i].Conversation, HeldOut: heldOut[i], Rival: margin(i)}
		}
		return outcomes
	}
	longer := beside(pairs, func(i int) float64 { return s.examples[i].Longer() })
	shorter := beside(pairs, func(i int) float64 { return -s.examples[i].Longer() })
	report := Report{
		Pairs: pairs, Conversations: s.chats.among(pairs), Rival: rival,
		Accuracy: preference.Accuracy(longer), Longer: preference.Compare(longer), Shorter: preference.Compare(shorter),
	}
	tested := slices.DeleteFunc(beside(len(s.rival), func(i int) float64 { return s.rival[i] }), func(o preference.Outcome) bool { return math.IsNaN(o.Rival) })
	conversations := map[int]bool{}
	for _, o := range tested {
		conversations[o.Conversation] = true
	}
	if !enough(len(tested), len(conversations)) {
		return report
	}
	report.Default = new(preference.Compare(tested))
	for _, margin := range s.rival {
		if margin == 0 {
			report.CoinTosses++
		}
	}
	return report
}

// promotion says whether the version takes the place of the current default, and why. attempt counts the versions tested against it, this one too.
func (r Report) promotion(current string, attempt int) (promoted bool, reason string) {
	switch {
	case current != r.Rival:
		return false, fmt.Sprintf("not promoted: the default changed from %s to %s while it trained", r.Rival, current)
	case r.Default == nil && r.Rival == recipe.Likelihood:
		return false, fmt.Sprintf("not promoted: a fair test needs %d votes from %d conversations in which likelihood picked both replies, with best_of above 1; "+
			"to use it anyway, name it in scorers.reward", minPairs, minConversations)
	case r.Default == nil:
		return false, fmt.Sprintf("not promoted: a fair test needs %d votes from %d conversations, cast since %s was trained",
			minPairs, minConversations, r.Rival)
	case r.Default.WonAt(attempt):
		return true, "promoted: it beat " + r.Rival
	case r.Default.Won():
		return false, fmt.Sprintf("not promoted: after %d attempts to beat %s, this lead could be luck; collect more votes", attempt, r.Rival)
	default:
		return false, fmt.Sprintf("not promoted: the interval of its lead over %s does not lie above zero", r.Rival)
	}
}
