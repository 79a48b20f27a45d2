package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/lease"
)

func TestClosingRetiresAllButTheChampionUntilTheArenaReopens(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	m.arenas.Now = func() time.Time { return now }
	must(errOf(m.arenas.Create(ctx, admin, "spring", arena.Settings{OpensAt: new(now.Add(time.Hour)), ClosesAt: new(now.Add(2 * time.Hour))})))
	inSpring := account.Caller{Arena: "spring", Owner: "admin", Role: account.Admin}
	submit := func(c account.Caller, topK int) (submission.Submission, error) {
		draft, _ := recipe.Read(fmt.Appendf(nil, "{endpoint: fake, generation_params: {top_k: %d}}", topK))
		return m.Submit(ctx, c, draft, fmt.Sprint(topK))
	}
	if _, err := submit(inSpring, 1); !fault.Is(err, "arena_not_open") {
		t.Fatalf("an early submission got %v", err)
	}

	now = now.Add(time.Hour)
	var field []submission.Submission
	for i, c := range []account.Caller{admin, admin, inSpring, inSpring, inSpring} {
		s, err := submit(c, 2+i%3)
		must(err)
		if field = append(field, s); i < 4 {
			must(events[0].happen(ctx, m, s))
		}
	}
	champion, challenger := field[2].ID, field[3].ID
	if champion != "spring-"+field[0].ID {
		t.Errorf("the arenas' first ids are %s and %s, want the same version", field[0].ID, champion)
	}

	now = now.Add(time.Hour)
	must(m.Tend(ctx))
	for i, want := range []lease.Status{deployed, deployed, deployed, torndown, torndown} { // the grace period is zero
		if s, err := submission.Get(ctx, m.db.Queries, field[i].ID); err != nil || s.Status != want || s.Trial.IsOpen() != (i == 1) {
			t.Errorf("after closing, %s is %s with the trial %+v (%v), want %s", s.ID, s.Status, s.Trial, err, want)
		}
	}
	now = now.Add(-time.Minute) // as on a replica whose clock is behind
	for _, err := range []error{errOf(submit(inSpring, 9)), errOf(m.Redeploy(ctx, inSpring, challenger, ""))} {
		if !fault.Is(err, "arena_closed") {
			t.Errorf("a late request got %v", err)
		}
	}
	must(errOf(m.Deactivate(ctx, inSpring, champion)))
	must(errOf(m.Redeploy(ctx, inSpring, champion, "")))

	must(errOf(m.arenas.Update(ctx, admin, "spring", arena.Settings{})))
	must(errOf(m.Redeploy(ctx, inSpring, challenger, "")))
}
