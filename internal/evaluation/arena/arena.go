// Package arena keeps a server's arenas and their champions, and owns a trial's whole life: it opens one for each challenger,
// counts its battles and votes, and ends it with a verdict or without. It changes no status: package lifecycle acts on verdicts.
package arena

import (
	"context"
	"fmt"
	"slices"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Join gives a submission that has just been let into the battles a trial or, if it is the arena's first, the title.
func (a *Arenas) Join(ctx context.Context, tx store.Tx, s submission.Submission) error {
	champion, err := Champion(ctx, tx, s.Arena)
	switch {
	case err != nil || s.Champion:
		return err
	case champion == nil:
		return a.Crown(ctx, tx, s, lease.Manager.Because("there was no champion"))
	default:
		return a.openTrial(ctx, tx, s, *champion)
	}
}

// WhileChampionIsOut says what happens while the champion is in no battles.
const WhileChampionIsOut = "Until it is redeployed or an admin promotes another, requests for champion fail, the challengers answer for arena, and trials wait."

// Leave ends the trial of a submission that has left the battles. A champion keeps its title, and trials wait for it.
func Leave(ctx context.Context, tx store.Tx, s submission.Submission) error {
	if err := abandonTrial(ctx, tx, s); err != nil || !s.Champion {
		return err
	}
	return lease.Log(ctx, tx, s.ID, lease.Warning, "It is still the champion. %s", WhileChampionIsOut)
}

// Champion returns nil while there has been none.
func Champion(ctx context.Context, tx store.Tx, in account.Arena) (*submission.Submission, error) {
	id, err := tx.ChampionID(ctx, string(in))
	if store.Absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	champion, err := submission.Get(ctx, tx.Queries, submission.ID(id))
	return &champion, err
}

// Dethrone takes the title from the champion, and returns it as it was: its lease still
// primary, so that deactivating it in tx leaves its engine safe from eviction. [Arenas.Crown] must follow.
func Dethrone(ctx context.Context, tx store.Tx, in account.Arena) (*submission.Submission, error) {
	former, err := Champion(ctx, tx, in)
	if err != nil || former == nil {
		return nil, err
	}
	return former, setChampion(ctx, tx, former.ID, false)
}

// Crown gives s the vacant title, and starts every other trial again from zero: votes against one champion say nothing of the next.
func (a *Arenas) Crown(ctx context.Context, tx store.Tx, s submission.Submission, reason string) error {
	if err := setChampion(ctx, tx, s.ID, true); err != nil {
		return err
	}
	if err := abandonTrial(ctx, tx, s); err != nil {
		return err
	}
	if err := lease.Announce(ctx, tx, lease.Event{About: s.ID, Kind: "champion", Message: fmt.Sprintf("%s is now the champion due to %s", s.ID, reason)}); err != nil {
		return err
	}
	deployed, err := submission.Contestants(ctx, tx.Queries, s.Arena)
	for _, challenger := range slices.Backward(deployed) {
		if err == nil && challenger.ID != s.ID {
			err = a.openTrial(ctx, tx, challenger, s)
		}
	}
	return err
}

func setChampion(ctx context.Context, tx store.Tx, id submission.ID, is bool) error {
	if err := tx.SetChampion(ctx, query.SetChampionParams{ID: string(id), Champion: is}); err != nil {
		return err
	}
	return lease.SetPrimary(ctx, tx, id, is)
}
