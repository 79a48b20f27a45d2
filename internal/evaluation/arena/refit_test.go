package arena

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/generate"
)

func TestRatedWaitsForTheFitOfAnotherReplica(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		open := func() *Arena {
			return New(generate.Generator{DB: storetest.Open(t, location)}, nil, Config{}, slog.New(slog.NewTextHandler(t.Output(), nil)))
		}
		leader, follower, app := open(), open(), account.Caller{Owner: "chat", Role: account.App}
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		must(leader.db.Write(t.Context(), func(tx store.Tx) error {
			for seq, id := range []string{"one", "two"} {
				must(tx.InsertEntry(t.Context(), query.InsertEntryParams{ID: id, Seq: int64(seq)}))
				must(tx.InsertImport(t.Context(), query.InsertImportParams{EntryID: id}))
				must(tx.InsertStanding(t.Context(), id))
			}
			_, err := tx.InsertBattle(t.Context(), query.InsertBattleParams{ID: "battle", App: app.App(), Voter: "ada", A: "one", B: "two", Votes: 1})
			return err
		}))
		_, err := follower.Vote(t.Context(), app, "battle", WinnerB)
		must(err)

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- leader.KeepRatings(ctx) }()
		must(follower.AwaitRatings(t.Context()))
		if row, err := follower.db.GetSubmission(t.Context(), "two"); err != nil || row.Standing.Place != 1 {
			t.Errorf("the winner stands at %+v (%v), want the first place", row.Standing, err)
		}
		stop()
		must(<-stopped)
	})
}

func TestOnlyALargeArenaRestsBetweenCensuses(t *testing.T) {
	now := time.Now()
	after := func(revision int64, ago time.Duration) census {
		return census{clustering: new(clustering), revision: revision, ended: now.Add(-ago), took: time.Minute}
	}
	for name, c := range map[string]struct {
		last     census
		revision int64
		due      bool
	}{
		"the first":          {census{}, 2e7, true},
		"nothing has moved":  {after(2e7, time.Hour), 2e7, false},
		"small":              {after(100, 0), 102, true},
		"large, just done":   {after(2e7, 19*time.Minute), 2e7 + 2, false},
		"large, well rested": {after(2e7, 21*time.Minute), 2e7 + 2, true},
	} {
		if c.last.due(c.revision, now) != c.due {
			t.Errorf("%s: want due to be %t", name, c.due)
		}
	}
}
