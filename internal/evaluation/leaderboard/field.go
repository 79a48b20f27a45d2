package leaderboard

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/lease"
)

// field is the evidence that [Advice] rests on.
type field struct {
	closed   bool
	champion *contender
	leader   *contender          // ranked first, if its rating is settled
	passed   []*contender        // their verdict against the champion is better or no_worse; the best rated first
	open     []*submission.Trial // against the champion
	failed   int64               // challengers whose verdict against the champion was worse or even
}

// A contender is a submission under a name that no other in its arena has.
type contender struct {
	submission.Submission
	label string
}

// Advise says which of an arena's submissions to ship. No filter changes that.
func (b *Board) Advise(ctx context.Context, in arena.Arena) (_ Advice, err error) {
	f := field{closed: in.State == arena.Closed}
	if f.leader, err = b.leader(ctx, string(in.Name)); err != nil {
		return Advice{}, err
	}
	champion, err := b.db.ChampionID(ctx, string(in.Name))
	if store.Absent(err) {
		return f.advice(), nil
	}
	if err != nil {
		return Advice{}, err
	}
	if err := b.readTitle(ctx, &f, champion); err != nil {
		return Advice{}, err
	}
	return f.advice(), nil
}

func (b *Board) leader(ctx context.Context, in string) (*contender, error) {
	ids, err := b.db.TopPlaces(ctx, in)
	for _, id := range ids {
		c, err := b.contender(ctx, id)
		if err != nil || c.rank() == 1 { // those above it are not eligible
			return c, err
		}
	}
	return nil, err
}

// readTitle reads the champion and its challengers into f.
func (b *Board) readTitle(ctx context.Context, f *field, champion string) (err error) {
	if f.champion, err = b.contender(ctx, champion); err != nil {
		return err
	}
	if f.failed, err = b.db.CountFailedChallengers(ctx, champion); err != nil {
		return err
	}
	rows, err := b.db.LiveChallenges(ctx, champion)
	for _, row := range rows {
		t, err := submission.TrialFromRow(row)
		if err != nil {
			return err
		}
		if t.IsOpen() {
			f.open = append(f.open, t)
			continue
		}
		c, err := b.contender(ctx, row.Challenger)
		if err != nil {
			return err
		}
		if c.Trial != nil && c.Trial.ID == t.ID { // it may have been redeployed between the two reads
			f.passed = append(f.passed, c)
		}
	}
	slices.SortStableFunc(f.passed, func(a, b *contender) int {
		return cmp.Compare(cmp.Or(a.rank(), math.MaxInt), cmp.Or(b.rank(), math.MaxInt))
	})
	return err
}

func (b *Board) contender(ctx context.Context, id string) (*contender, error) {
	s, err := submission.Get(ctx, b.db.Queries, submission.ID(id))
	if err != nil {
		return nil, err
	}
	label, err := submission.Label(ctx, b.db.Queries, s)
	return &contender{s, label}, err
}

// rank is 0 if it has none, or a provisional one.
func (c *contender) rank() int {
	if r := c.Standing.Rating; r != nil && !r.Provisional && r.Rank != nil {
		return *r.Rank
	}
	return 0
}

// isBelow reports whether their settled intervals put c below other.
func (c *contender) isBelow(other *contender) bool {
	return c.rank() > 0 && other.rank() > 0 && c.Standing.Rating.Upper < other.Standing.Rating.Lower
}

// won reports whether its latest trial showed it better. Under a rule with no version, that verdict meant only no worse.
func (c *contender) won() bool {
	return c.Trial != nil && c.Trial.Verdict == trial.Better && c.Trial.Rule.Version > 0
}

// obstacle says why one that passed its trial cannot be shipped, or is empty. Closing an arena deactivates every challenger, so that is none.
func (c *contender) obstacle(closed bool) string {
	switch {
	case !c.Trial.Reliable():
		return fmt.Sprintf("failed %d of its %d battles", c.Trial.Failures, c.Trial.Battles)
	case c.Withheld:
		return "has no family-friendly score that reaches the minimum"
	case c.Status != lease.Deployed && !closed:
		return "is no longer deployed"
	}
	return ""
}
