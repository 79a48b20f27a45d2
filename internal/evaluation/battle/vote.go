package battle

import (
	"context"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Source is how a vote came to be.
type Source string

// The sources.
const (
	FromBallot Source = "ballot"
	FromSwipe  Source = "swipe" // the reply that a chat went on from, after its user regenerated
	FromImport Source = "import"
	FromJudge  Source = "judge" // a model's, which is in no tally or export of people's votes
)

// Result is a vote, and who turned out to be on each side.
type Result struct {
	Winner arena.Winner
	A, B   submission.ID
}

func resultOf(row query.Vote) Result {
	return Result{Winner: arena.Winner(row.Winner), A: submission.ID(row.A), B: submission.ID(row.B)}
}

// Vote casts the ballot of a battle's own voter, and returns once it is durable. The same vote
// again gets the same result, and counts once; a different one is refused.
func (bs *Battles) Vote(ctx context.Context, c account.Caller, id ID, winner arena.Winner) (Result, error) {
	c, err := bs.AsVoter(c)
	if err != nil {
		return Result{}, err
	}
	if winner != arena.WinnerA && winner != arena.WinnerB && winner != arena.Tie && winner != arena.BothBad {
		return Result{}, fault.New(fault.Invalid, "invalid_vote", "%.20q is not a winner", winner).WithHint("send a, b, tie or both_bad")
	}
	var row query.Vote
	var first, decided bool
	var closed error
	err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		in, err := bs.arenas.Read(ctx, tx.Queries, c.Arena)
		if err != nil {
			return err
		}
		ballot := query.GetVoteParams{ID: string(id), Arena: string(c.Arena), App: c.App()}
		if closed = in.CheckOpen(bs.arenas.Now()); closed == nil {
			row, first, decided, err = cast(ctx, tx, ballot, winner)
		} else if row, err = tx.GetVote(ctx, ballot); store.Absent(err) { // a vote that was cast in time may be sent again
			return nil
		}
		return err
	})
	bs.board.Nudge()
	switch {
	case err != nil:
		return Result{}, err
	case row.ID == "":
		return Result{}, errNoBattle
	case row.Winner == "":
		return Result{}, closed
	case arena.Winner(row.Winner) != winner:
		return Result{}, fault.New(fault.Conflict, "already_voted", "this battle already has a different vote").
			WithHint("a vote cannot be changed, so start a new battle")
	}
	if first {
		bs.Counts.Votes.Add(1)
		bs.live.settle(row.ConversationID)
	}
	if decided {
		// Acting now spends no more battles on a closed trial. If it fails, the lifecycle's own rounds will act.
		_ = bs.lifecycle.ApplyVerdicts(ctx)
	}
	return resultOf(row), nil
}

// cast returns the ballot as it stands after the vote, or a zero one if there is none:
// an unknown battle must not cost the other votes in its group their commit.
// Only grouped writes change a ballot, so no other vote can come between the reading and the writing.
func cast(ctx context.Context, tx store.Tx, ballot query.GetVoteParams, winner arena.Winner) (row query.Vote, first, decided bool, err error) {
	if row, err = tx.GetVote(ctx, ballot); store.Absent(err) {
		return query.Vote{}, false, false, nil
	} else if err != nil || row.Winner != "" {
		return row, false, false, err
	}
	row.Winner, row.VotedAt = string(winner), time.Now().UnixMilli()
	err = tx.CastVote(ctx, query.CastVoteParams{ID: row.ID, Winner: row.Winner, VotedAt: row.VotedAt})
	if err == nil && arena.Rated(row.Uncounted) {
		err = tally(ctx, tx, row, 1)
	}
	if err == nil && (row.Uncounted == "" || row.Uncounted == arena.ByVisitor) && row.TrialID != 0 {
		var uncounted string
		if uncounted, decided, err = arena.CountVote(ctx, tx, submission.TrialID(row.TrialID), voteOf(row)); err == nil && uncounted != row.Uncounted {
			err = tx.SetUncounted(ctx, query.SetUncountedParams{ID: row.ID, Arena: row.Arena, Uncounted: uncounted})
		}
	}
	return row, true, decided, err
}

func voteOf(row query.Vote) arena.Vote {
	return arena.Vote{
		Voter: arena.Voter{App: row.App, Name: row.Voter}, A: submission.ID(row.A), Winner: arena.Winner(row.Winner), Uncounted: row.Uncounted,
		Swipe: Source(row.Source) == FromSwipe,
	}
}
