package battle

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// chunk is how many battles one transaction of a long job handles, so that votes are never kept waiting long.
const chunk = 500

// VoterID returns the id for a name that may be any text, as OpenAI's user may: the name itself, or its hash if that cannot be an id.
func VoterID(name string) string {
	if len(name) <= maxVoterBytes && plainText(name) {
		return name
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(name)))
}

// VoterCount is a voter, and how many of their votes count.
type VoterCount struct {
	arena.Voter
	Votes int64 `json:"votes"`
}

// Voters lists the voters of one app, or of all, the busiest first.
func (bs *Battles) Voters(ctx context.Context, in account.Arena, app string, offset, limit int) ([]VoterCount, error) {
	rows, err := bs.db.ListVoters(ctx, query.ListVotersParams{Arena: string(in), App: app, RowOffset: int32(offset), RowLimit: int32(limit)})
	voters := make([]VoterCount, len(rows))
	for i, row := range rows {
		voters[i] = VoterCount{arena.Voter{App: row.App, Name: row.Voter}, row.Votes}
	}
	return voters, err
}

// Void takes a voter's votes out of the ratings and the open trials, and keeps their
// open battles from counting. It returns how many votes it took out. Verdicts that
// have been reached stand, as does a final leaderboard. If it is interrupted, calling it again finishes it.
func (bs *Battles) Void(ctx context.Context, in account.Arena, v arena.Voter) (int64, error) {
	v.Name = VoterID(v.Name)
	if err := bs.arenas.CheckOpen(ctx, bs.db.Queries, in); err != nil {
		return 0, err
	}
	defer bs.board.Nudge()
	if _, err := bs.dropSingleReplies(ctx, in, v); err != nil {
		return 0, err
	}
	votes, err := bs.eachVoteOf(ctx, in, v, func(ctx context.Context, tx store.Tx, id string) (int64, error) {
		return voidVote(ctx, tx, query.GetVoteParams{ID: id, Arena: string(in), App: v.App})
	})
	if err != nil {
		return votes, err
	}
	return votes, bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return arena.VoidVoter(ctx, tx, in, v)
	})
}

// voidVote returns how many votes it took out of the ratings.
func voidVote(ctx context.Context, tx store.Tx, which query.GetVoteParams) (int64, error) {
	vote, err := tx.GetVote(ctx, which)
	if store.Absent(err) {
		return 0, nil
	}
	if err == nil {
		err = tx.SetUncounted(ctx, query.SetUncountedParams{ID: vote.ID, Arena: vote.Arena, Uncounted: arena.Voided})
	}
	if err != nil || vote.Winner == "" || !arena.Rated(vote.Uncounted) {
		return 0, err
	}
	return vote.Votes, tally(ctx, tx, vote, -vote.Votes)
}

// Forget deletes a voter's chats and the text of their conversations, and returns how many of those there were. Their votes stay,
// but no longer under the address that they signed in with.
func (bs *Battles) Forget(ctx context.Context, in account.Arena, v arena.Voter) (int64, error) {
	v.Name = VoterID(v.Name)
	deleted, err := bs.eachVoteOf(ctx, in, v, func(ctx context.Context, tx store.Tx, id string) (int64, error) {
		return tx.DeleteConversation(ctx, id)
	})
	if err == nil {
		var lone int64
		err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
			if err := tx.DeleteVotersChats(ctx, query.DeleteVotersChatsParams{Arena: string(in), App: v.App, Voter: v.Name}); err != nil {
				return err
			}
			lone, err = tx.DeleteLoneReplies(ctx, query.DeleteLoneRepliesParams{Arena: string(in), App: v.App, Voter: v.Name})
			return err
		})
		deleted += lone
	}
	if err == nil {
		var single int64
		single, err = bs.dropSingleReplies(ctx, in, v)
		deleted += single
	}
	if err == nil {
		err = bs.eraseCopies(ctx)
	}
	if err == nil && account.NamesPerson(v.App) && account.NamesPerson(v.Name) {
		err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error { return detachFromApp(ctx, tx, in, v) })
	}
	if err != nil {
		return deleted, err
	}
	bs.db.NoteErasure()
	return deleted, bs.db.Scrub(ctx)
}

// detachFromApp moves a voter to an app of their own, whose name says nothing.
func detachFromApp(ctx context.Context, tx store.Tx, in account.Arena, v arena.Voter) error {
	move := query.MoveVotersVotesParams{Arena: string(in), App: v.App, Voter: v.Name, NewApp: "(forgotten-" + strings.ToLower(rand.Text()[:10]) + ")"}
	if err := tx.MoveVotersVotes(ctx, move); err != nil {
		return err
	}
	if err := tx.MoveVotersTallies(ctx, query.MoveVotersTalliesParams(move)); err != nil {
		return err
	}
	return arena.MoveVoter(ctx, tx, in, v, move.NewApp)
}

// eachVoteOf sums what change returns for each of a voter's votes and open ballots.
func (bs *Battles) eachVoteOf(ctx context.Context, in account.Arena, v arena.Voter, change func(ctx context.Context, tx store.Tx, id string) (int64, error)) (total int64, err error) {
	page := query.VotersVotesParams{Arena: string(in), App: v.App, Voter: v.Name, RowLimit: chunk}
	for {
		ids, err := bs.db.VotersVotes(ctx, page)
		if err != nil || len(ids) == 0 {
			return total, err
		}
		var sum int64
		err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
			sum = 0
			for _, id := range ids {
				n, err := change(ctx, tx, id)
				if sum += n; err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return total, err
		}
		total, page.After = total+sum, ids[len(ids)-1]
	}
}
