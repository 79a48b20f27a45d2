package comparison

import (
	"context"
	"fmt"
	"slices"

	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/evaluation/judge"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// Basis is how a judgment came about.
type Basis string

// The bases. Only ByJudge and Unreadable took a call.
const (
	ByJudge    Basis = "judge"
	Unreadable Basis = "unreadable" // the judge gave no verdict, so its match has none
	Forfeit    Basis = "forfeit"    // a model that gave no reply loses
	Identical  Basis = "identical"  // the replies are the same, which is a tie
)

// An order is a match as the judge is shown it.
type order struct{ prompt, first, second int }

func ordersOf(m contest.Match) [2]order {
	return [2]order{{m.Prompt, m.A, m.B}, {m.Prompt, m.B, m.A}}
}

// score returns A's score from the judge's choices with A first and with A second. A pair that flips is a tie.
func score(first, second judge.Winner) (_ float64, decided bool) {
	switch {
	case first == "" || second == "":
		return 0, false
	case first == judge.A && second == judge.B:
		return 1, true
	case first == judge.B && second == judge.A:
		return 0, true
	default:
		return 0.5, true
	}
}

// judgeAll runs the race. After a restart it comes to the same rounds again, and finds their judgments stored.
func (r *run) judgeAll(ctx context.Context) error {
	if err := r.startLeases(ctx, *r.Judge); err != nil {
		return err
	}
	l, err := r.await(ctx, *r.Judge, isPinned)
	if err != nil {
		return err
	}
	winners, err := r.storedWinners(ctx)
	if err != nil {
		return err
	}
	race := contest.NewRace(len(r.Models), r.Prompts, r.Budget)
	for round := race.Next(); len(round) > 0; round = race.Next() {
		if err := r.judgeRound(ctx, l.Fingerprint(), round, winners); err != nil {
			return err
		}
		if winners, err = r.storedWinners(ctx); err != nil {
			return err
		}
		for _, m := range round {
			if s, decided := score(winners[ordersOf(m)[0]], winners[ordersOf(m)[1]]); decided {
				race.Record(m, s)
			}
		}
	}
	return nil
}

func (r *run) storedWinners(ctx context.Context) (map[order]judge.Winner, error) {
	rows, err := r.DB.ListJudgments(ctx, string(r.ID))
	winners := make(map[order]judge.Winner, len(rows))
	for _, row := range rows {
		winners[order{int(row.Prompt), int(row.First), int(row.Second)}] = judge.Winner(row.Winner)
	}
	return winners, err
}

// judgeRound settles what it can with no call, and loads the judge only for the rest.
func (r *run) judgeRound(ctx context.Context, fingerprint string, round []contest.Match, stored map[order]judge.Winner) error {
	r.meter.begin("looking for stored judgments")
	var open []order
	for _, m := range round {
		for _, o := range ordersOf(m) {
			if _, has := stored[o]; !has {
				open = append(open, o)
			}
		}
	}
	var toAsk []order
	for some := range slices.Chunk(open, 200) { // so that votes are never kept waiting long
		var settled []query.InsertJudgmentParams
		for _, o := range some {
			row, _, err := r.prepare(ctx, fingerprint, o)
			if err != nil {
				return err
			}
			if row.Basis == "" {
				toAsk = append(toAsk, o)
			} else {
				settled = append(settled, row)
			}
		}
		if err := r.keepJudgments(ctx, settled...); err != nil {
			return err
		}
	}
	return callAll(ctx, r, *r.Judge, "judging", toAsk, func(ctx context.Context, l lease.Lease, o order) error { return r.judge(ctx, l, fingerprint, o) })
}

// prepare returns an order's judgment if that takes no call; and else its row with no basis, and the question for the judge.
func (r *run) prepare(ctx context.Context, fingerprint string, o order) (row query.InsertJudgmentParams, question []prompt.ChatMessage, err error) {
	row = query.InsertJudgmentParams{ComparisonID: string(r.ID), Prompt: int64(o.prompt), First: int64(o.first), Second: int64(o.second)}
	pair, err := readPair(ctx, r.DB.Queries, r.ID, o.prompt, o.first, o.second)
	if err != nil {
		return row, nil, err
	}
	if basis, winner := pair.Settled(); basis != "" {
		row.Basis, row.Winner = string(basis), string(winner)
		return row, nil, nil
	}
	question = judge.Question(pair.Conversation, pair.A.Text, pair.B.Text, r.Rubric)
	row.CacheKey = digest(r.arena.Qualify(r.Owner), fingerprint, question)
	earlier, err := r.DB.CachedJudgment(ctx, query.CachedJudgmentParams{CacheKey: row.CacheKey, ComparisonID: row.ComparisonID})
	if store.Absent(err) {
		return row, question, nil
	}
	row.Basis, row.Winner, row.Reason, row.PromptTokens, row.Tokens = earlier.Basis, earlier.Winner, earlier.Reason, earlier.PromptTokens, earlier.Tokens
	return row, nil, err
}

// judge makes one call, and stores its verdict or that it had none.
func (r *run) judge(ctx context.Context, l lease.Lease, fingerprint string, o order) error {
	row, question, err := r.prepare(ctx, fingerprint, o)
	if err != nil {
		return err
	}
	if question == nil { // another comparison has just asked the same
		return r.keepJudgments(ctx, row)
	}
	c, failure := prompt.FromChat(question)
	if l.HasEngine() { // a small model keeps to the form only if its engine makes it
		c.ResponseFormat = judge.Format
	}
	var answer reply.Reply
	if failure == nil {
		if answer, failure, err = r.ask(ctx, l, c); err != nil {
			return err
		}
	}
	row.PromptTokens, row.Tokens = known(int64(answer.Usage.PromptTokens)), known(int64(answer.Usage.Tokens))
	switch verdict, readable := judge.Read(answer.Text); {
	case failure != nil:
		row.Basis, row.Reason, row.CacheKey = string(Unreadable), fault.From(failure).Message, ""
	case !readable:
		row.Basis, row.Reason = string(Unreadable), fmt.Sprintf("it answered %.300q", answer.Text)
	default:
		row.Basis, row.Winner, row.Reason = string(ByJudge), string(verdict.Winner), verdict.Reason
	}
	row.Reason = lease.Printable(row.Reason)
	return r.keepJudgments(ctx, row)
}

func (r *run) keepJudgments(ctx context.Context, rows ...query.InsertJudgmentParams) error {
	return r.keep(ctx, len(rows), func(ctx context.Context, tx store.Tx) error {
		for _, row := range rows {
			if err := tx.InsertJudgment(ctx, row); err != nil {
				return err
			}
		}
		return nil
	})
}
