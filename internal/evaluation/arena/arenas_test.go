package arena_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

var (
	operator = account.Caller{Arena: account.DefaultArena, Role: account.Admin}
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
)

func errOf[T any](_ T, err error) error { return err }

func (f field) want(what string, err error, code fault.Code) {
	f.t.Helper()
	if code == "" && err != nil || code != "" && !fault.Is(err, code) {
		f.t.Errorf("%s: got %v, want %q", what, err, code)
	}
}

func TestEachArenaHasItsOwnChampionAndRule(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.must(errOf(f.Create(t.Context(), operator, "spring", arena.Settings{Trial: arena.Terms{Preset: "personal", ErrorRate: 0.1}})))
		f.join("first", 1)
		f.join("second", 2)
		f.joinIn("spring", "spring-first", 1)
		f.joinIn("spring", "spring-second", 2)
		ours, theirs := f.get("second").Trial, f.get("spring-second").Trial
		if ours.Champion != "first" || ours.Rule.Margin != 0.02 || theirs.Champion != "spring-first" || theirs.Rule.Margin != 0.2 || theirs.Rule.ErrorRate != 0.1 {
			t.Fatalf("the trials are %+v and %+v", ours, theirs)
		}

		f.win(ours, "ann", 0)
		f.win(theirs, "ann", 0)
		heir := f.get("spring-second")
		f.write(func(tx store.Tx) error {
			f.must(arena.VoidVoter(t.Context(), tx, "spring", arena.Voter{App: "app", Name: "ann"}))
			f.must(errOf(arena.Dethrone(t.Context(), tx, "spring")))
			return f.Crown(t.Context(), tx, heir, "a test")
		})
		if first, heir, after := f.get("first"), f.get("spring-second"), f.get("second").Trial; !first.Champion || !first.Primary || !heir.Primary ||
			heir.Trial.Score.Wins != 0 || after.ID != ours.ID || !after.IsOpen() || after.Score.Wins != 1 {
			t.Errorf("after changes in the other arena, the champion is %+v and its challenger's trial %+v", first.Entry, after)
		}
	})
}

func TestAnArenaIsOpenFromItsOpeningUntilItsClosing(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		closes := noon.Add(time.Hour)
		f.must(errOf(f.Create(t.Context(), operator, "spring", arena.Settings{OpensAt: &noon, ClosesAt: &closes})))
		for now, code := range map[time.Time]fault.Code{
			noon.Add(-time.Millisecond): "arena_not_open", noon: "", closes.Add(-time.Millisecond): "", closes: "arena_closed",
		} {
			f.Now = func() time.Time { return now }
			f.want(now.String(), f.CheckOpen(t.Context(), f.db.Queries, "spring"), code)
			f.want("default", f.CheckOpen(t.Context(), f.db.Queries, account.DefaultArena), "")
		}
	})
}

func TestOnlyAnOperatorManagesOrSeesOtherArenas(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		ctx, admin, none := t.Context(), account.Caller{Arena: "spring", Role: account.Admin}, arena.Settings{}
		f.must(errOf(f.Create(ctx, operator, "spring", none)))
		f.want("an admin creates", errOf(f.Create(ctx, admin, "autumn", none)), "wrong_role")
		f.want("an admin updates", errOf(f.Update(ctx, admin, "spring", none)), "wrong_role")
		f.want("an admin reads their own", errOf(f.Get(ctx, admin, "spring")), "")
		f.want("an admin visits", errOf(f.Visit(ctx, admin, account.DefaultArena)), "arena_not_found")
		f.want("a developer reads", errOf(f.Get(ctx, account.Caller{Arena: account.DefaultArena, Role: account.Developer}, "spring")), "arena_not_found")
		f.want("an operator visits nowhere", errOf(f.Visit(ctx, operator, "autumn")), "arena_not_found")

		visiting, err := f.Visit(ctx, operator, "spring")
		f.must(err)
		all, _ := f.List(ctx, visiting)
		own, _ := f.List(ctx, admin)
		if visiting.Arena != "spring" || len(all) != 2 || len(own) != 1 || own[0].Name != "spring" {
			t.Errorf("an operator in %s lists %+v, and its admin %+v", visiting.Arena, all, own)
		}
	})
}

func TestBadSettingsMakeNoArena(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		ctx := t.Context()
		f.must(errOf(f.Create(ctx, operator, "spring", arena.Settings{Title: "Kept"})))
		for _, c := range []struct {
			name     account.Arena
			settings arena.Settings
			code     fault.Code
		}{
			{"spring", arena.Settings{}, "arena_exists"},
			{account.DefaultArena, arena.Settings{}, "arena_exists"},
			{"", arena.Settings{}, "invalid_arena"},
			{"a/b\x00", arena.Settings{}, "invalid_arena"},
			{"title", arena.Settings{Title: "two\nlines"}, "invalid_arena"},
			{"dates", arena.Settings{OpensAt: &noon, ClosesAt: &noon}, "invalid_arena"},
			{"promotion", arena.Settings{Trial: arena.Terms{Promotion: "always"}}, "invalid_arena"},
			{"preset", arena.Settings{Trial: arena.Terms{Preset: "quick"}}, "unknown_trial_rule"},
			{"margin", arena.Settings{Trial: arena.Terms{Margin: 2}}, "invalid_trial_rule"},
		} {
			f.want(string(c.name), errOf(f.Create(ctx, operator, c.name, c.settings)), c.code)
		}
		f.want("default", errOf(f.Update(ctx, operator, account.DefaultArena, arena.Settings{})), "default_arena")
		if all, err := f.List(ctx, operator); err != nil || len(all) != 2 || all[1].Title != "Kept" {
			t.Errorf("the arenas are %+v (%v)", all, err)
		}
	})
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.must(errOf(f.Create(t.Context(), operator, "spring", arena.Settings{})))
		var edits errgroup.Group
		for range 8 {
			edits.Go(func() error {
				return errOf(f.Edit(t.Context(), operator, "spring", func(s *arena.Settings) { s.Title += "x" }))
			})
		}
		f.must(edits.Wait())
		if got, err := f.Get(t.Context(), operator, "spring"); got.Title != "xxxxxxxx" {
			t.Errorf("8 edits left the title %q (%v)", got.Title, err)
		}
	})
}
