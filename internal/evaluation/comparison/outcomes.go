package comparison

import (
	"context"
	"slices"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// outcomes is all that a comparison has stored, without its text.
type outcomes struct {
	Comparison
	tags    [][]string                 // by prompt
	replies [][]*query.ReplyFiguresRow // by place and prompt; nil for one that is yet to come
	sameAs  map[[2]int]int             // by prompt and place: the first place with the same reply, if that is another

	judged              []contest.Vote
	answers, unreadable int
	checks              contest.Checks
	votes               []contest.Vote // people's
}

func readOutcomes(ctx context.Context, q *query.Queries, c Comparison) (*outcomes, error) {
	o := &outcomes{Comparison: c, tags: make([][]string, c.Prompts), sameAs: map[[2]int]int{}}
	for _, read := range []func(context.Context, *query.Queries) error{o.readTags, o.readReplies, o.readJudgments, o.readVotes} {
		if err := read(ctx, q); err != nil {
			return nil, err
		}
	}
	o.checks.AddPeople(o.judged, o.votes)
	return o, nil
}

func (o *outcomes) readTags(ctx context.Context, q *query.Queries) error {
	rows, err := q.PromptTags(ctx, string(o.ID))
	for _, row := range rows {
		var tags []string
		if err := store.Decode(row.Tags, &tags); err != nil {
			return err
		}
		o.tags[row.Number] = slices.Compact(slices.Sorted(slices.Values(tags)))
	}
	return err
}

func (o *outcomes) readReplies(ctx context.Context, q *query.Queries) error {
	for range o.Models {
		o.replies = append(o.replies, make([]*query.ReplyFiguresRow, o.Prompts))
	}
	rows, err := q.ReplyFigures(ctx, string(o.ID))
	for i, row := range rows {
		o.replies[row.Place][row.Prompt] = &rows[i]
	}
	return err
}

func (o *outcomes) vote(m contest.Match, score float64) contest.Vote {
	return contest.Vote{Match: m, Score: score, LengthA: int(orZero(o.replies[m.A][m.Prompt]).Length), LengthB: int(orZero(o.replies[m.B][m.Prompt]).Length)}
}

// firstScores has the score of the reply that was shown first.
var firstScores = map[judge.Winner]float64{judge.A: 1, judge.Tie: 0.5, judge.B: 0}

func (o *outcomes) readJudgments(ctx context.Context, q *query.Queries) error {
	rows, err := q.ListJudgments(ctx, string(o.ID))
	winners := make(map[order]judge.Winner, len(rows))
	for _, row := range rows {
		winners[order{int(row.Prompt), int(row.First), int(row.Second)}] = judge.Winner(row.Winner)
	}
	for _, row := range rows {
		asked := Basis(row.Basis) == ByJudge || Basis(row.Basis) == Unreadable
		if asked {
			o.answers++
		}
		if Basis(row.Basis) == Unreadable {
			o.unreadable++
		}
		m, first := contest.Match{Prompt: int(row.Prompt), A: int(row.First), B: int(row.Second)}, judge.Winner(row.Winner)
		second, both := winners[ordersOf(m)[1]]
		if m.A > m.B || !both {
			continue
		}
		s, decided := score(first, second)
		if !decided {
			o.checks.AddUnread()
			continue
		}
		v := o.vote(m, s)
		if v.Settled = !asked; asked {
			o.checks.Add(v, firstScores[first], 1-firstScores[second])
		}
		o.judged = append(o.judged, v)
	}
	return err
}

// leftScore returns the score of the reply on the left.
func leftScore(w arena.Winner) float64 {
	switch w {
	case arena.WinnerA:
		return 1
	case arena.WinnerB:
		return 0
	default:
		return 0.5
	}
}

func (o *outcomes) readVotes(ctx context.Context, q *query.Queries) error {
	rows, err := q.ReportVotes(ctx, string(o.ID))
	for _, row := range rows {
		m, s := contest.Match{Prompt: int(row.Prompt), A: int(row.A), B: int(row.B)}, leftScore(arena.Winner(row.Winner))
		if m.A > m.B {
			m.A, m.B, s = m.B, m.A, 1-s
		}
		v := o.vote(m, s)
		v.Voter = row.Voter
		o.votes = append(o.votes, v)
	}
	if err != nil || o.Judge != nil && len(rows) == 0 {
		return err
	}
	same, err := q.IdenticalReplies(ctx, string(o.ID))
	for _, row := range same {
		o.sameAs[[2]int{int(row.Prompt), int(row.Place)}] = int(row.SameAs)
	}
	return err
}

// settled returns the result of every match that people are not shown, as [Pair.Settled] has it.
func (o *outcomes) settled() (votes []contest.Vote) {
	texts := make([]int, len(o.Models))
	for prompt := range o.Prompts {
		for b := range o.Models {
			if first, has := o.sameAs[[2]int{prompt, b}]; has {
				texts[b] = first
			} else {
				texts[b] = b
			}
			for a := range b {
				one, other := o.replies[a][prompt], o.replies[b][prompt]
				if one != nil && other != nil && (one.Failed || other.Failed || texts[a] == texts[b]) {
					v := o.vote(contest.Match{Prompt: prompt, A: a, B: b}, forfeitScore(one.Failed, other.Failed))
					v.Settled = true
					votes = append(votes, v)
				}
			}
		}
	}
	return votes
}

func forfeitScore(aFailed, bFailed bool) float64 {
	switch {
	case aFailed == bFailed:
		return 0.5
	case aFailed:
		return 0
	}
	return 1
}
