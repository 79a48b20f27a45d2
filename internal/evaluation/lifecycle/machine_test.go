package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
)

const (
	pending  = lease.Pending
	deployed = lease.Deployed
	failed   = lease.Failed
	inactive = lease.Inactive
	torndown = lease.Torndown
)

var admin = account.Caller{Arena: account.DefaultArena, Owner: "admin", Role: account.Admin}

// An event may happen to a submission at any time.
type event struct {
	name   string
	happen func(context.Context, *machine, submission.Submission) error
	// leads maps each status to the next. From any other status, nothing changes.
	leads map[lease.Status]lease.Status
}

var events = []event{
	{"pass", func(ctx context.Context, m *machine, s submission.Submission) (err error) {
		return m.db.Write(ctx, func(tx store.Tx) error {
			for s, err = submission.Lock(ctx, tx, s.ID); err == nil && s.Status == pending; s, err = submission.Get(ctx, tx.Queries, s.ID) {
				if s.Stage == lease.FamilyFriendly {
					return m.Enter(ctx, tx, s)
				}
				if err := m.leases.Advance(ctx, tx, s.Lease); err != nil {
					return err
				}
			}
			return err
		})
	}, map[lease.Status]lease.Status{pending: deployed}},
	{"fail", func(ctx context.Context, m *machine, s submission.Submission) error {
		return m.db.Write(ctx, func(tx store.Tx) error {
			return m.leases.Change(ctx, tx, s.Lease, failed, lease.Manager.Because("a stage failed"))
		})
	}, map[lease.Status]lease.Status{pending: failed}},
	{"deactivate", func(ctx context.Context, m *machine, s submission.Submission) error {
		return errOf(m.Deactivate(ctx, admin, s.ID))
	}, map[lease.Status]lease.Status{pending: inactive, deployed: inactive}},
	{"teardown", func(ctx context.Context, m *machine, s submission.Submission) error {
		return errOf(m.Teardown(ctx, admin, s.ID))
	}, map[lease.Status]lease.Status{pending: torndown, deployed: torndown, failed: torndown, inactive: torndown}},
	{"redeploy", func(ctx context.Context, m *machine, s submission.Submission) error {
		return errOf(m.Redeploy(ctx, admin, s.ID, "hf_token"))
	}, map[lease.Status]lease.Status{inactive: pending, failed: pending, torndown: pending}},
	{"promote", func(ctx context.Context, m *machine, s submission.Submission) error {
		return errOf(m.Promote(ctx, admin, s.ID, false))
	}, nil},
	{"fall ill", func(ctx context.Context, m *machine, s submission.Submission) error {
		return m.DeactivateUnhealthy(ctx, s.ID, m.deployedIn[s.ID], "it is silent") // which may be old news
	}, map[lease.Status]lease.Status{deployed: inactive}},
}

func errOf[T any](_ T, err error) error { return err }

// machine is a lifecycle whose jobs nobody runs, so that the test ends each pipeline when it likes.
type machine struct {
	*lifecycle.Lifecycle
	leases     *lease.Leases
	arenas     *arena.Arenas
	db         *store.DB
	deployedIn map[submission.ID]int64 // the run in which each was last deployed
}

func newMachine(t *testing.T) *machine {
	db, log := storetest.Open(t, filepath.Join(t.TempDir(), "gauntlet.db")), slog.New(slog.DiscardHandler)
	jobs, err := job.Open(t.Context(), db, job.Config{}, log)
	if err != nil {
		t.Fatal(err)
	}
	rule, _ := trial.Preset("default")
	engines := fleet.New(db, nil, fleet.Config{Endpoints: map[string]engine.Target{"fake": enginetest.New(t, engine.VLLM).Target()}}, log)
	leases := lease.New(db, jobs, engines, lease.Config{})
	arenas := arena.New(db, rule)
	return &machine{lifecycle.New(db, leases, arenas, engines, lifecycle.Config{Reward: recipe.Likelihood}), leases, arenas, db, map[submission.ID]int64{}}
}

func TestAnyOrderOfEventsKeepsStatusesTheTitleAndTrialsInAgreement(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	rapid.Check(t, func(t *rapid.T) {
		field := make([]submission.Submission, 3)
		for i := range field {
			draft, _ := recipe.Read(fmt.Appendf(nil, "{endpoint: fake, hf_token: hf_token, generation_params: {top_k: %d}}", 2+i))
			s, err := m.Submit(ctx, admin, draft, "")
			if err != nil {
				t.Fatal(err)
			}
			field[i] = s
			defer m.remove(t, s.ID)
		}
		var crowned []int                               // in order
		weighted := []int{0, 0, 0, 1, 2, 3, 4, 4, 5, 6} // more passes and redeploys, or few would ever be deployed together
		for _, pick := range rapid.SliceOfN(rapid.IntRange(0, len(weighted)*len(field)-1), 8, 24).Draw(t, "events") {
			e, i := events[weighted[pick/len(field)]], pick%len(field)
			t.Logf("%s %s, which is %s", e.name, field[i].ID, field[i].Status)
			want := expected(field, crowned, i, e)
			if err := e.happen(ctx, m, field[i]); err != nil && !fault.Is(err, "wrong_status") {
				t.Fatal(err)
			}
			for j := range field {
				field[j] = m.reread(t, field[j].ID, want[j])
				if field[j].Champion {
					crowned = append(crowned, j)
				}
			}
			wantOneChampionWithEveryChallengerOnTrial(t, field)
		}
		for _, s := range field {
			m.wantALogThatEndsIn(t, s)
		}
	})
}

// remove leaves the next run an arena that has had no champion.
func (m *machine) remove(t *rapid.T, id submission.ID) {
	ctx := context.WithoutCancel(t.Context())
	err := m.db.Write(ctx, func(tx store.Tx) error { return tx.SetChampion(ctx, query.SetChampionParams{ID: string(id)}) })
	if err := errors.Join(err, errOf(m.Teardown(ctx, admin, id))); err != nil {
		t.Fatal(err)
	}
}

// expected returns every status after the event has happened to one submission.
func expected(field []submission.Submission, crowned []int, i int, e event) (want []lease.Status) {
	s := field[i]
	warm := s.Status == inactive && s.Stage == lease.NoStage
	promoted := e.name == "promote" && (warm || s.Status == deployed)
	for j, other := range field {
		status := other.Status
		switch next, leads := e.leads[status]; {
		case j == i && (promoted || e.name == "redeploy" && warm):
			status = deployed
		case j == i && leads:
			status = next
		case promoted && other.Champion && status == deployed:
			status = inactive
		}
		want = append(want, status)
	}
	if e.name == "teardown" && s.Champion && s.Status != torndown {
		for _, former := range slices.Backward(crowned) {
			if former != i && field[former].Warm() {
				want[former] = deployed
				break
			}
		}
	}
	return want
}

func (m *machine) reread(t *rapid.T, id submission.ID, want lease.Status) submission.Submission {
	s, err := submission.Get(t.Context(), m.db.Queries, id)
	if err != nil || s.Status != want {
		t.Fatalf("%s is %s (%v), want %s", id, s.Status, err, want)
	}
	if token, err := m.db.GetHubToken(t.Context(), string(id)); err != nil || (token != "") != (s.Status == pending) {
		t.Fatalf("%s is %s, and its token is %q (%v)", id, s.Status, token, err)
	}
	if s.Status == deployed {
		m.deployedIn[id] = s.Run
	}
	return s
}

func wantOneChampionWithEveryChallengerOnTrial(t *rapid.T, field []submission.Submission) {
	champions := slices.DeleteFunc(slices.Clone(field), func(s submission.Submission) bool { return !s.Champion })
	for _, s := range field {
		switch challenges := s.Status == deployed && !s.Champion; {
		case len(champions) > 1, len(champions) == 0 && s.Status == deployed:
			t.Fatalf("there are %d champions, and %s is %s", len(champions), s.ID, s.Status)
		case s.Trial.IsOpen() != challenges, challenges && s.Trial.Champion != champions[0].ID:
			t.Fatalf("%s is %s, champion: %t, with the trial %+v", s.ID, s.Status, s.Champion, s.Trial)
		}
	}
}

var statusLine = regexp.MustCompile(`status is now (\w+) due to`)

// Each change is a run of its own, and has one line.
func (m *machine) wantALogThatEndsIn(t *rapid.T, s submission.Submission) {
	lines, err := lease.Logs(t.Context(), m.db.Queries, admin, s.ID, 0, 10_000)
	var path []lease.Status
	for _, line := range lines {
		if match := statusLine.FindStringSubmatch(line.Entry); match != nil {
			path = append(path, lease.Status(match[1]))
		}
	}
	if err != nil || int64(len(path)) != s.Run || path[len(path)-1] != s.Status {
		t.Fatalf("%s is %s in run %d, and its log says %v (%v)", s.ID, s.Status, s.Run, path, err)
	}
}
