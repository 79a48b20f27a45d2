package comparison

import (
	"context"
	"crypto/rand"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// ForgetVoter erases what a voter wrote, in comparisons and in the arena, and the name on their invitation. It returns how many
// conversations and reasons that was. Their votes stay. An owner who votes with a key is the app and the voter at once.
func (cs *Comparisons) ForgetVoter(ctx context.Context, c account.Caller, v arena.Voter) (int64, error) {
	row := query.InsertForgettingParams{ID: rand.Text(), Arena: string(c.Arena), Pseudonym: c.Pseudonyms.Voter(v.App, v.Name)}
	switch {
	case v.App == account.InvitedApp:
		row.ComparisonVoter = v.Name
	case v.App == v.Name, account.NamesPerson(v.App) && account.NamesPerson(v.Name):
		row.ComparisonVoter = ownerAsVoter(c.Pseudonyms, v.App)
	}
	var reasons int64
	err := cs.DB.Write(ctx, func(tx store.Tx) (err error) {
		if reasons, err = eraseVoter(ctx, tx, row.Arena, row.ComparisonVoter); err != nil {
			return err
		}
		return tx.InsertForgetting(ctx, row)
	})
	if err != nil {
		return 0, err
	}
	conversations, err := cs.Battles.Forget(ctx, c.Arena, v) // which also takes all erased text off the disk
	return reasons + conversations, err
}

// eraseVoter erases a voter's reasons and the name on their invitation, and returns how many reasons there were.
func eraseVoter(ctx context.Context, tx store.Tx, in, voter string) (int64, error) {
	if err := tx.EraseInvitationName(ctx, query.EraseInvitationNameParams{Arena: in, ID: voter}); err != nil {
		return 0, err
	}
	return tx.EraseVotersReasons(ctx, query.EraseVotersReasonsParams{Arena: in, Voter: voter})
}

// ForgetAgain forgets the voters whom a restore has brought back. A server calls it before it answers a request.
func (cs *Comparisons) ForgetAgain(ctx context.Context) error {
	pending, err := cs.DB.PendingForgettings(ctx)
	if err != nil || len(pending) == 0 {
		return err
	}
	if err := cs.forgetInArenas(ctx, pending); err != nil {
		return err
	}
	defer cs.DB.NoteErasure()
	return cs.DB.Write(ctx, func(tx store.Tx) error {
		for _, row := range pending {
			if _, err := eraseVoter(ctx, tx, row.Arena, row.ComparisonVoter); err != nil {
				return err
			}
			if err := tx.FinishForgetting(ctx, row.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetInArenas tries every voter's pseudonym, as that is all that a forgetting keeps of them.
func (cs *Comparisons) forgetInArenas(ctx context.Context, pending []query.Forgetting) error {
	forgotten := map[string]bool{}
	for _, row := range pending {
		forgotten[row.Pseudonym] = true
	}
	pseudonyms, err := account.PseudonymsOf(ctx, cs.DB)
	if err != nil {
		return err
	}
	voters, err := cs.DB.EveryVoter(ctx)
	for _, v := range voters {
		if in := account.Arena(v.Arena); err == nil && forgotten[pseudonyms.In(in).Voter(v.App, v.Voter)] {
			_, err = cs.Battles.Forget(ctx, in, arena.Voter{App: v.App, Name: v.Voter})
		}
	}
	return err
}
