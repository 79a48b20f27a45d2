package leaderboard

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

func TestRatedWaitsForTheFitOfAnotherReplica(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		open := func() *Board {
			return New(storetest.Open(t, location), submission.Eligibility{}, slog.New(slog.NewTextHandler(t.Output(), nil)))
		}
		leader, follower := open(), open()
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		must(leader.db.Write(t.Context(), func(tx store.Tx) error {
			for seq, id := range []string{"one", "two"} {
				must(tx.InsertEntry(t.Context(), query.InsertEntryParams{Arena: "default", ID: id, Seq: int64(seq)}))
				must(tx.InsertImport(t.Context(), query.InsertImportParams{EntryID: id}))
				must(tx.InsertStanding(t.Context(), id))
			}
			must(tx.AddToStanding(t.Context(), query.AddToStandingParams{SubmissionID: "one", Battles: 1}))
			must(tx.AddToStanding(t.Context(), query.AddToStandingParams{SubmissionID: "two", Battles: 1, Wins: 1}))
			return tx.AddToTally(t.Context(), query.AddToTallyParams{Arena: "default", A: "one", B: "two", BWins: 1})
		}))

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- leader.KeepRatings(ctx) }()
		must(follower.AwaitRatings(t.Context(), "default"))
		if row, err := follower.db.GetImported(t.Context(), "two"); err != nil || row.Standing.Place != 1 {
			t.Errorf("the winner stands at %+v (%v), want the first place", row.Standing, err)
		}
		stop()
		must(<-stopped)
	})
}

func TestOnlyALargeArenaPausesBetweenFitsByVoter(t *testing.T) {
	now := time.Now()
	after := func(revision int64, ago time.Duration) voterFit {
		return voterFit{clustering: new(clustering), revision: revision, ended: now.Add(-ago), took: time.Minute}
	}
	for name, c := range map[string]struct {
		last     voterFit
		revision int64
		due      bool
	}{
		"the first":         {voterFit{}, 2e7, true},
		"nothing has moved": {after(2e7, time.Hour), 2e7, false},
		"small":             {after(100, 0), 102, true},
		"large, just done":  {after(2e7, 19*time.Minute), 2e7 + 2, false},
		"large, long ago":   {after(2e7, 21*time.Minute), 2e7 + 2, true},
	} {
		if c.last.due(c.revision, now) != c.due {
			t.Errorf("%s: want due to be %t", name, c.due)
		}
	}
}
