package account

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSessionsAndLinksExpireAndOnlyThenAreSwept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		ctx, keys, began := t.Context(), NewKeys(db, Limits{}), time.Now()
		s := NewSessions(keys, "")
		at := func(age time.Duration) { s.now = func() time.Time { return began.Add(age) } }
		at(0)
		key := must(keys.Create(ctx, Caller{Arena: DefaultArena}, NewKey{Owner: "ada", Role: Developer}, ""))
		ofKey, ofPerson := must(s.StartWithKey(ctx, key.Secret)), must(s.StartAs(ctx, Person{Subject: "1", Role: App}))
		late, timely := must(s.NewLink(ctx, key.ID)), must(s.NewLink(ctx, key.ID))
		wantRoles := func(when string, keyRole, personRole Role) {
			t.Helper()
			if k, p := must(s.Caller(ctx, ofKey.Token)).Role, must(s.Caller(ctx, ofPerson.Token)).Role; k != keyRole || p != personRole {
				t.Errorf("%s, the roles are %s and %s, want %s and %s", when, k, p, keyRole, personRole)
			}
		}

		at(LinkLife)
		if _, err := s.StartWithLink(ctx, late.Token); !fault.Is(err, "bad_link") {
			t.Errorf("an expired link gave %v", err)
		}
		at(LinkLife - time.Second)
		must(0, s.Sweep(ctx))
		must(s.StartWithLink(ctx, timely.Token))
		wantRoles("at first", Developer, App)
		at(keySessionLife)
		wantRoles("after a month", Visitor, Visitor)
		at(personSessionLife)
		wantRoles("after a day", Developer, Visitor)

		// With the clock turned back, only what was deleted stays gone.
		must(0, s.Sweep(ctx))
		at(0)
		wantRoles("after a sweep", Developer, Visitor)
		if _, err := s.StartWithLink(ctx, late.Token); !fault.Is(err, "bad_link") {
			t.Errorf("a swept link gave %v", err)
		}
	})
}

func TestALinkThatManyOpenAtOnceSignsOneIn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		ctx, keys := t.Context(), NewKeys(db, Limits{})
		s := NewSessions(keys, "")
		link := must(s.NewLink(ctx, must(keys.Create(ctx, Caller{Arena: DefaultArena}, NewKey{Owner: "ada", Role: App}, "")).ID))
		if got := must(s.Caller(ctx, link.Token)); got.Role != Visitor {
			t.Errorf("a link served as the session of %v", got)
		}
		var admitted atomic.Int64
		var openers sync.WaitGroup
		for range 8 {
			openers.Go(func() {
				if _, err := s.StartWithLink(ctx, link.Token); err == nil {
					admitted.Add(1)
				} else if !fault.Is(err, "bad_link") {
					t.Error(err)
				}
			})
		}
		if openers.Wait(); admitted.Load() != 1 {
			t.Errorf("it signed %d in", admitted.Load())
		}
	})
}

func TestAReplacedKeysSessionsDoNotComeBackWithIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		ctx, keys := t.Context(), NewKeys(db, Limits{})
		s := NewSessions(keys, "")
		must(0, keys.SetFirstAdmin(ctx, "old"))
		session := must(s.StartWithKey(ctx, "old"))
		for i, start := range []struct {
			key  string
			want Role
		}{{"old", Admin}, {"new", Visitor}, {"old", Visitor}} {
			must(0, keys.SetFirstAdmin(ctx, start.key))
			if got := must(s.Caller(ctx, session.Token)).Role; got != start.want {
				t.Errorf("after restart %d, the session is a %s's, want a %s's", i+1, got, start.want)
			}
		}
	})
}
