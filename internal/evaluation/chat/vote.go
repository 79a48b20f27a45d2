package chat

import (
	"context"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Vote casts the ballot of a chat's newest turn. It changes nothing if that is not the
// battle which the voter saw, or has its vote, as when another tab has gone ahead.
func (cs *Chats) Vote(ctx context.Context, v Voter, id ID, seen battle.ID, winner arena.Winner) error {
	row, err := cs.lastRow(ctx, v, id)
	if err != nil || State(row.State) != Voting || battle.ID(row.BattleID) != seen {
		return err
	}
	caller := v.caller
	if row.ByVisitor { // the battle stays a visitor's, though they may have signed in since
		caller = account.Caller{Arena: caller.Arena, Role: account.Visitor}
	}
	result, err := cs.cast(ctx, caller, seen, winner)
	if err != nil {
		return err
	}
	return cs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return tx.SetChatVote(ctx, query.SetChatVoteParams{
			ChatID: row.ChatID, BattleID: row.BattleID, Winner: string(result.Winner), A: string(result.A), B: string(result.B),
		})
	})
}

// cast returns the vote that stands. A chat outlives an open ballot, and then goes on from a pick that counts for nothing.
func (cs *Chats) cast(ctx context.Context, c account.Caller, id battle.ID, winner arena.Winner) (battle.Result, error) {
	result, err := cs.battles.Vote(ctx, c, id, winner)
	switch {
	case fault.Is(err, "battle_not_found"):
		return battle.Result{Winner: winner}, nil
	case fault.Is(err, "already_voted"):
		b, err := cs.battles.Get(ctx, c, id)
		if err != nil {
			return result, err
		}
		return *b.Result, nil
	}
	return result, err
}
