package arena_test

import (
	"fmt"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
)

// field is an arena whose leases are only rows.
type field struct {
	*arena.Arenas
	t  *testing.T
	db *store.DB
}

func eachField(t *testing.T, test func(*testing.T, field)) {
	t.Parallel()
	rule, _ := trial.Preset("default")
	storetest.Each(t, func(t *testing.T, db *store.DB) { test(t, field{arena.New(db, rule), t, db}) })
}

func (f field) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f field) write(change func(store.Tx) error) { f.must(f.db.Write(f.t.Context(), change)) }

func (f field) get(id submission.ID) submission.Submission {
	s, err := submission.Get(f.t.Context(), f.db.Queries, id)
	f.must(err)
	return s
}

// join deploys a model that samples with the given top_k.
func (f field) join(id string, topK int) { f.joinIn(account.DefaultArena, id, topK) }

func (f field) joinIn(in account.Arena, id string, topK int) {
	ctx := f.t.Context()
	f.write(func(tx store.Tx) error {
		seq, err := lease.NextSeq(ctx, tx)
		f.must(err)
		f.must(tx.InsertEntry(ctx, query.InsertEntryParams{ID: id, Arena: string(in), Seq: seq}))
		f.must(tx.InsertStanding(ctx, id))
		f.must(tx.InsertLease(ctx, query.InsertLeaseParams{ID: id, Seq: seq, Recipe: fmt.Sprintf(`{"generation_params": {"top_k": %d}}`, topK)}))
		return tx.SetStatus(ctx, query.SetStatusParams{ID: id, Status: string(lease.Deployed)})
	})
	s := f.get(submission.ID(id))
	f.write(func(tx store.Tx) error { return f.Join(ctx, tx, s) })
}

// win casts a vote for the challenger, on the left and the right in turn.
func (f field) win(t *submission.Trial, voter string, n int) (uncounted string, decided bool) {
	vote := arena.Vote{Voter: arena.Voter{App: "app", Name: voter}, A: t.Challenger, Winner: arena.WinnerA}
	if n%2 == 1 {
		vote.A, vote.Winner = t.Champion, arena.WinnerB
	}
	f.write(func(tx store.Tx) (err error) {
		uncounted, decided, err = arena.CountVote(f.t.Context(), tx, t.ID, vote)
		return err
	})
	return uncounted, decided
}

func TestTheFirstEntryGetsTheTitleAndLaterOnesATrialUnlessTheyAreCopies(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.join("first", 1)
		f.join("copy", 1)
		f.join("other", 2)
		if first := f.get("first"); !first.Champion || !first.Primary || f.get("copy").Trial != nil || f.get("other").Trial.Champion != "first" {
			t.Errorf("got %+v, %+v and %+v", first.Entry, f.get("copy").Entry, f.get("other").Entry)
		}
	})
}

func TestATrialIsDecidedByOneVoteAndClosedOnce(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.join("champion", 1)
		f.join("challenger", 2)
		open := f.get("challenger").Trial
		for n, decided := 0, false; !decided; n++ {
			if _, decided = f.win(open, fmt.Sprint(n), n); n > 100 {
				t.Fatal("no verdict")
			}
		}
		if why, decided := f.win(open, "late", 0); why != arena.AfterTrial || decided {
			t.Errorf("a late vote got %q and %t", why, decided)
		}
		decided, err := f.Decided(t.Context())
		if f.must(err); len(decided) != 1 || decided[0].Verdict != trial.Better {
			t.Fatalf("got %+v", decided)
		}
		for _, want := range []bool{true, false} {
			f.write(func(tx store.Tx) error {
				closed, err := arena.Close(t.Context(), tx, decided[0])
				if closed != want {
					t.Errorf("closed: %t, want %t", closed, want)
				}
				return err
			})
		}
	})
}

func TestAVoterCountsTenTimesAndNotAtAllOnceVoided(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.join("champion", 1)
		f.join("challenger", 2)
		open := f.get("challenger").Trial
		f.win(open, "calm", 0)
		for n := range 11 {
			if why, _ := f.win(open, "keen", n); (why == arena.PastVoterCap) != (n == 10) {
				t.Errorf("vote %d got %q", n+1, why)
			}
		}
		f.write(func(tx store.Tx) error {
			return arena.VoidVoter(t.Context(), tx, account.DefaultArena, arena.Voter{App: "app", Name: "keen"})
		})
		if score := f.get("challenger").Trial.Score; score.Wins != 1 || score.Voters != 1 {
			t.Errorf("got %+v, want the other voter's one win", score)
		}
	})
}

func TestANewChampionRestartsTrialsAndOneThatLeavesDoesNot(t *testing.T) {
	eachField(t, func(t *testing.T, f field) {
		f.join("old", 1)
		f.join("new", 2)
		f.join("bystander", 3)
		f.win(f.get("bystander").Trial, "v", 0)
		old, next := f.get("old"), f.get("new")
		f.write(func(tx store.Tx) error { return arena.Leave(t.Context(), tx, old) })
		if got := f.get("bystander").Trial; !f.get("old").Champion || !got.IsOpen() || got.Score.Wins != 1 {
			t.Errorf("got %+v, want the trial to wait for its champion", got)
		}

		f.write(func(tx store.Tx) error {
			_, err := arena.Dethrone(t.Context(), tx, account.DefaultArena)
			f.must(err)
			return f.Crown(t.Context(), tx, next, "a test")
		})
		if got := f.get("bystander").Trial; got.Champion != "new" || got.Score.Total() != 0 || f.get("old").Primary || f.get("new").Trial.IsOpen() {
			t.Errorf("got %+v, want a trial from zero against the new champion", got)
		}
	})
}
