package arena

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// chunk is how many battles one transaction of a long job handles, so that votes are never kept waiting long.
const chunk = 500

// Voter is one person, as one app names them.
type Voter struct {
	App  string `json:"app" pattern:"^[^\\x00]+$" doc:"The owner of the app's key, or (visitors) or (import)."`
	Name string `json:"voter" pattern:"^[^\\x00]*$"`
}

// VoterCount is a voter, and how many of their votes count.
type VoterCount struct {
	Voter
	Votes int64 `json:"votes"`
}

// Voters lists the voters of one app, or of all, the busiest first.
func (a *Arena) Voters(ctx context.Context, app string, offset, limit int) ([]VoterCount, error) {
	rows, err := a.db.ListVoters(ctx, query.ListVotersParams{App: app, RowOffset: int32(offset), RowLimit: int32(limit)})
	voters := make([]VoterCount, len(rows))
	for i, row := range rows {
		voters[i] = VoterCount{Voter{App: row.App, Name: row.Voter}, row.Votes}
	}
	return voters, err
}

// Void takes a voter's votes out of the ratings and the open trials, and keeps their
// open battles from counting. It returns how many votes it took out. Verdicts that
// have been reached stand. If it is interrupted, calling it again finishes it.
func (a *Arena) Void(ctx context.Context, v Voter) (int64, error) {
	defer a.nudge()
	votes, err := a.eachBattleOf(ctx, v, func(ctx context.Context, tx store.Tx, id string) (int64, error) {
		return voidBattle(ctx, tx, query.GetBattleParams{ID: id, App: v.App})
	})
	if err != nil {
		return votes, err
	}
	return votes, a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return eachTrialOf(ctx, tx, v, func(t *submission.Trial, tally trial.Tally, since int64) error {
			return strike(ctx, tx, t, v, tally, since)
		})
	})
}

// voidBattle returns how many votes it took out of the ratings.
func voidBattle(ctx context.Context, tx store.Tx, which query.GetBattleParams) (int64, error) {
	battle, err := tx.GetBattle(ctx, which)
	if store.Absent(err) {
		return 0, nil
	}
	if err == nil {
		err = tx.SetUncounted(ctx, query.SetUncountedParams{ID: battle.ID, Uncounted: voided})
	}
	if err != nil || battle.Winner == "" || !Rated(battle.Uncounted) {
		return 0, err
	}
	return battle.Votes, tally(ctx, tx, battle, -battle.Votes)
}

// eachTrialOf calls change for each open trial that a voter has voted in, with what [readTally] gives.
func eachTrialOf(ctx context.Context, tx store.Tx, v Voter, change func(t *submission.Trial, tally trial.Tally, since int64) error) error {
	open, err := tx.TrialsInState(ctx, string(submission.TrialOpen))
	if err != nil {
		return err
	}
	for _, row := range open {
		t, err := lockOpenTrial(ctx, tx, row.ID)
		if store.Absent(err) {
			continue
		}
		if err != nil {
			return err
		}
		tally, since, err := readTally(ctx, tx, t, v)
		if err == nil && tally.Voter.Total() > 0 {
			err = change(t, tally, since)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// strike takes a voter out of a trial.
func strike(ctx context.Context, tx store.Tx, t *submission.Trial, v Voter, tally trial.Tally, since int64) error {
	err := errors.Join(
		saveTally(ctx, tx, t, v, since, tally, tally.With(trial.Voter{})),
		tx.DeleteTrialVoter(ctx, query.DeleteTrialVoterParams{TrialID: int64(t.ID), App: v.App, Voter: v.Name}),
	)
	if err == nil {
		_, err = decide(ctx, tx, t) // the votes that are left may suffice
	}
	return err
}

// Forget deletes the text of a voter's conversations, and returns how many there were. Their votes stay,
// but no longer under the address that they signed in with.
func (a *Arena) Forget(ctx context.Context, v Voter) (int64, error) {
	deleted, err := a.eachBattleOf(ctx, v, func(ctx context.Context, tx store.Tx, id string) (int64, error) { return tx.DeleteBattleText(ctx, id) })
	if err == nil && account.NamesPerson(v.App) && account.NamesPerson(v.Name) {
		err = a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error { return detachFromApp(ctx, tx, v) })
	}
	if err != nil {
		return deleted, err
	}
	a.db.NoteErasure()
	return deleted, a.db.Scrub(ctx)
}

// detachFromApp moves a voter to an app of their own, whose name says nothing.
func detachFromApp(ctx context.Context, tx store.Tx, v Voter) error {
	move := query.MoveVotersBattlesParams{App: v.App, Voter: v.Name, NewApp: "(forgotten-" + strings.ToLower(rand.Text()[:10]) + ")"}
	if err := tx.MoveVotersBattles(ctx, move); err != nil {
		return err
	}
	if err := tx.MoveVotersTallies(ctx, query.MoveVotersTalliesParams(move)); err != nil {
		return err
	}
	err := eachTrialOf(ctx, tx, v, func(t *submission.Trial, tally trial.Tally, _ int64) error {
		left := tally.With(trial.Voter{})
		joined := trial.Tally{Trial: left.Trial}.With(tally.Voter)
		t.Score = joined.Trial
		return errors.Join(saveScore(ctx, tx, t), saveAppScore(ctx, tx, t, v.App, left.App), saveAppScore(ctx, tx, t, move.NewApp, joined.App))
	})
	if err != nil {
		return err
	}
	return tx.MoveVotersTrials(ctx, query.MoveVotersTrialsParams(move))
}

// eachBattleOf sums what change returns for each of a voter's battles.
func (a *Arena) eachBattleOf(ctx context.Context, v Voter, change func(ctx context.Context, tx store.Tx, id string) (int64, error)) (total int64, err error) {
	page := query.VotersBattlesParams{App: v.App, Voter: v.Name, RowLimit: chunk}
	for {
		ids, err := a.db.VotersBattles(ctx, page)
		if err != nil || len(ids) == 0 {
			return total, err
		}
		var sum int64
		err = a.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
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
