package comparison

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/reply"
)

// The limits on a report's text.
const (
	examplesOfAKind   = 5  // losses, or wins, of one model
	allExamples       = 60 // unless each model is to have only one of each kind
	exampleCharacters = 6000
	exampleMessages   = 12
)

// examples returns each model's losses to the baseline and then its wins. The clearest come first: those with the
// most votes one way, and among them those where it did the same against the other models.
func (o *outcomes) examples(ctx context.Context, q *query.Queries, f contest.Field) ([]Example, error) {
	all := []Example{}
	if o.Expired {
		return all, nil
	}
	direct, overall := make([]map[int]float64, len(o.Models)), map[[2]int]float64{}
	for place := range direct {
		direct[place] = map[int]float64{}
	}
	for _, v := range f.Votes {
		overall[[2]int{v.Prompt, v.A}] += v.Score - 0.5
		overall[[2]int{v.Prompt, v.B}] -= v.Score - 0.5
		if v.A == 0 {
			direct[v.B][v.Prompt] -= v.Score - 0.5
		}
	}
	each := max(1, min(examplesOfAKind, allExamples/2/(len(o.Models)-1)))
	for place, leads := range direct {
		for _, sign := range []float64{-1, 1} {
			numbers := slices.DeleteFunc(slices.Collect(maps.Keys(leads)), func(number int) bool { return sign*leads[number] <= 0 })
			slices.SortFunc(numbers, func(a, b int) int {
				return cmp.Or(cmp.Compare(sign*leads[b], sign*leads[a]), cmp.Compare(sign*overall[[2]int{b, place}], sign*overall[[2]int{a, place}]), a-b)
			})
			for _, number := range o.varied(numbers, place, each) {
				e, err := o.example(ctx, q, number, place)
				if err != nil {
					return nil, err
				}
				e.Won = sign > 0
				all = append(all, e)
			}
		}
	}
	return all, nil
}

// varied takes the first n prompts, with forfeits after the first one last, since they all look alike.
func (o *outcomes) varied(numbers []int, place, n int) []int {
	var first, last []int
	hasForfeit := false
	for _, number := range numbers {
		forfeit := orZero(o.replies[0][number]).Failed || orZero(o.replies[place][number]).Failed
		if forfeit && hasForfeit {
			last = append(last, number)
		} else {
			first, hasForfeit = append(first, number), hasForfeit || forfeit
		}
	}
	return slices.Concat(first, last)[:min(n, len(numbers))]
}

func (o *outcomes) example(ctx context.Context, q *query.Queries, number, place int) (e Example, err error) {
	row, err := q.GetComparisonPrompt(ctx, query.GetComparisonPromptParams{ComparisonID: string(o.ID), Number: int64(number)})
	if err != nil {
		return e, err
	}
	pair, err := readPair(ctx, q, o.ID, number, place, 0)
	if err != nil {
		return e, err
	}
	messages := pair.Conversation.Chat()
	if len(messages) > exampleMessages {
		messages = slices.Replace(messages, 1, len(messages)-exampleMessages+2, prompt.ChatMessage{Role: prompt.System, Content: "…"})
	}
	for i, m := range messages {
		messages[i].Content = prompt.Content(shortened(string(m.Content)))
	}
	e = Example{
		Model: o.Models[place].Name, PromptID: row.PromptID, Tags: append([]string{}, o.tags[number]...),
		Messages: messages, Reply: exampleReply(pair.A), Baseline: exampleReply(pair.B),
	}
	e.Reasons, err = o.reasons(ctx, q, int64(number), int64(place))
	return e, err
}

func exampleReply(row query.ComparisonReply) ExampleReply {
	return ExampleReply{Text: shortened(row.Text), Failure: row.Failure, CutOff: reply.FinishReason(row.FinishReason) == reply.Length}
}

func shortened(text string) string {
	if utf8.RuneCountInString(text) <= exampleCharacters {
		return text
	}
	return string([]rune(text)[:exampleCharacters]) + "…"
}

func (o *outcomes) reasons(ctx context.Context, q *query.Queries, number, place int64) ([]Reason, error) {
	reasons := []Reason{}
	add := func(source Source, first, second int64, score float64, text string) {
		chose := map[float64]string{1: o.Models[first].Name, 0: o.Models[second].Name}[score]
		reasons = append(reasons, Reason{source, o.Models[first].Name, chose, shortened(text)})
	}
	judged, err := q.JudgeReasons(ctx, query.JudgeReasonsParams{ComparisonID: string(o.ID), Prompt: number, Place: place})
	if err != nil {
		return nil, err
	}
	for _, row := range judged {
		add(FromJudge, row.First, row.Second, firstScores[judge.Winner(row.Winner)], row.Reason)
	}
	voted, err := q.PeopleReasons(ctx, query.PeopleReasonsParams{ComparisonID: string(o.ID), Prompt: number, Place: place})
	for _, row := range voted {
		add(FromPeople, row.A, row.B, leftScore(arena.Winner(row.Winner)), row.Reason)
	}
	return reasons, err
}
