package e2e

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// quickTrials are decided by a lead of a few votes.
func quickTrials(s *settings.Settings) { s.Trial.Margin = 0.2 }

func autoPromotion(s *settings.Settings) { s.Trial.Promotion = settings.AutoPromotion }

// voteOnce has a new voter choose between two replies, if two come.
func voteOnce(t testing.TB, c client.Client, choose func(api.Battle) api.Vote) {
	if b := battleFor(t, c, rand.Text()); b.ID != nil {
		must(c.Vote(t.Context(), *b.ID, choose(b)))
	}
}

func liking(c *contestant) func(api.Battle) api.Vote {
	return func(b api.Battle) api.Vote { return voteFor(c.text, b) }
}

// decide votes until the challenger's trial has a verdict, and returns its record.
func (r remote) decide(challenger *contestant, choose func(api.Battle) api.Vote) submission.Record {
	r.t.Helper()
	for range 2000 {
		if record := r.record(challenger.id); record.Trial.Verdict != nil {
			return record
		}
		voteOnce(r.t, r.Client, choose)
	}
	r.t.Fatalf("no verdict: %+v", r.record(challenger.id).Trial)
	return submission.Record{}
}

func TestAWorseChallengerIsRetiredAndThenTornDown(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all := s.deploy("Good.", "Bad.")
		champion, challenger := all[0], all[1]
		voteOnce(t, s.Client, liking(champion))
		open := s.record(challenger.id).Trial
		if !s.record(champion.id).IsChampion || open.Champion != champion.id || open.Losses != 1 || *open.VotesLeft < 1 || open.DaysLeft == nil || open.Progress == 0 {
			t.Fatalf("got %+v, want an open trial with a forecast against the first submission", open)
		}

		late := battleFor(t, s.Client, "late")
		decided := s.decide(challenger, liking(champion))
		if decided.Status != lease.Inactive || *decided.Trial.Verdict != trial.Worse {
			t.Errorf("it is %s with %+v, want inactive and worse", decided.Status, decided.Trial)
		}
		wantInOrder(t, s.log(challenger.id), "Trial opened against "+string(champion.id), "ended with the verdict worse: ", "status is now inactive due to auto deactivation")

		must(s.Vote(t.Context(), *late.ID, voteFor(challenger.text, late)))
		if r := s.record(challenger.id); r.NumWins != 1 || r.Trial.Wins != 0 {
			t.Errorf("got %d wins and %+v, want a late vote rated and kept out of the closed trial", r.NumWins, r.Trial)
		}

		s.restart(func(s *settings.Settings) { s.Lifecycle.GracePeriod.Duration = 0 })
		s.awaitLog(challenger.id, "status is now torndown due to DeploymentManager action: its grace period")
		eventually(t, "it is rated", func() bool { return s.record(challenger.id).CeloRating != nil })
		if r := s.record(champion.id); r.Status != lease.Deployed || *r.CeloRating != 1000 {
			t.Errorf("the champion is %s at %v, want deployed at 1000", r.Status, *r.CeloRating)
		}
	}, quickTrials)
}

func TestABetterChallengerWaitsToBePromotedAndThatCanBeUndone(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, former, better := t.Context(), s.deploy("Old.")[0], newContestant(t, "New.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"new": {URL: better.URL}} })
		dev := s.as("dev", account.Developer)
		better.id = must(dev.Submit(ctx, []byte(`{endpoint: new, formatter: ChatML}`), "")).SubmissionID
		s.await(better.id, lease.Deployed)
		wantProblem(t, errOf(dev.Promote(ctx, better.id, false)), http.StatusForbidden, "not_proven")

		if r := s.decide(better, liking(better)); r.Status != lease.Deployed || r.IsChampion || *r.Trial.Verdict != trial.Better {
			t.Fatalf("got %s, champion %t and %+v; want it deployed and waiting", r.Status, r.IsChampion, r.Trial)
		}
		if !must(dev.Promote(ctx, better.id, false)).IsChampion || s.record(former.id).IsChampion {
			t.Error("the title did not move")
		}
		wantInOrder(t, s.await(former.id, lease.Inactive).StatusReason, "replaced it as the champion; it stays warm")

		if back := must(s.Promote(ctx, former.id, false)); !back.IsChampion || back.Status != lease.Deployed {
			t.Errorf("got %s and champion %t, want the former champion back at once", back.Status, back.IsChampion)
		}
		s.await(better.id, lease.Inactive)
	}, quickTrials)
}

func TestANewChampionRestartsTheOpenTrials(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all := s.deploy("Old.", "Best.", "Other.")
		var stale api.Battle
		eventually(t, "the bystander has a vote and an open battle", func() bool {
			if stale = battleFor(t, s.Client, rand.Text()); stale.A.Text != "Other." && stale.B.Text != "Other." {
				return false
			}
			if s.record(all[2].id).Trial.Ties > 0 {
				return true
			}
			must(s.Vote(t.Context(), *stale.ID, api.Vote{Winner: arena.BothBad}))
			return false
		})
		eventually(t, "the best is the champion", func() bool {
			if b := battleFor(t, s.Client, rand.Text()); b.A.Text == "Best." || b.B.Text == "Best." {
				must(s.Vote(t.Context(), *b.ID, voteFor("Best.", b)))
			}
			return s.record(all[1].id).IsChampion
		})
		must(s.Vote(t.Context(), *stale.ID, voteFor("Other.", stale)))
		if got := s.record(all[2].id).Trial; got.Champion != all[1].id || got.Wins+got.Losses+got.Ties != 0 || got.State != submission.TrialOpen {
			t.Errorf("got %+v, want a trial at zero against the new champion", got)
		}
	}, quickTrials, autoPromotion)
}

func TestOtherRulesAndTheDryRun(t *testing.T) {
	t.Parallel()
	tie := func(api.Battle) api.Vote { return api.Vote{Winner: arena.Tie} }

	t.Run("a fixed budget ends at its count, and even retires", func(t *testing.T) {
		s := start(t, func(s *settings.Settings) { s.Trial.Preset, s.Trial.Budget = "fixed", 12 })
		if r := s.decide(s.deploy("One.", "Two.")[1], tie); r.Trial.Ties != 12 || *r.Trial.Verdict != trial.Even || r.Status != lease.Inactive {
			t.Errorf("got %s with %+v", r.Status, r.Trial)
		}
	})
	t.Run("a dry run only reports", func(t *testing.T) {
		s := start(t, quickTrials, func(s *settings.Settings) { s.Trial.DryRun = true })
		all := s.deploy("One.", "Two.")
		if r := s.decide(all[1], liking(all[0])); r.Status != lease.Deployed {
			t.Errorf("it is %s", r.Status)
		}
		wantInOrder(t, s.log(all[1].id), "the verdict worse", "trial.dry_run is on")
	})
	for preset, decides := range map[string]bool{"personal": true, "default": false} {
		t.Run("one voter under the preset "+preset, func(t *testing.T) {
			s := start(t, func(s *settings.Settings) { s.Trial.Preset = preset })
			all := s.deploy("One.", "Two.")
			for range 25 {
				if b := battleFor(t, s.Client, "me"); b.ID != nil {
					must(s.Vote(t.Context(), *b.ID, voteFor("One.", b)))
				}
			}
			if got := s.record(all[1].id).Trial; (got.Verdict != nil) != decides || got.Stalled == decides {
				t.Errorf("got %+v, want a verdict: %t", got, decides)
			}
		})
	}
}

func TestVisitorsVotesAreRatedButDecideTrialsOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	all := s.deploy("One.", "Two.")
	voteOnce(t, client.Client{URL: s.URL}, liking(all[1]))
	s.restart(func(s *settings.Settings) { s.Trial.VisitorsDecide = true })
	voteOnce(t, client.Client{URL: s.URL}, liking(all[1]))
	if r := s.record(all[1].id); r.NumWins != 2 || r.Trial.Wins != 1 {
		t.Errorf("got %d wins, %d of them in the trial; want 2 and 1", r.NumWins, r.Trial.Wins)
	}
}

func TestACopyOfTheChampionOpensNoTrial(t *testing.T) {
	t.Parallel()
	s := start(t)
	champion := s.deploy("One.")[0]
	twin := must(s.Resubmit(t.Context(), champion.id, []string{"model_name=twin"})).SubmissionID
	cooler := must(s.Resubmit(t.Context(), champion.id, []string{"temperature=0.5"})).SubmissionID
	if s.await(twin, lease.Deployed).Trial != nil || s.await(cooler, lease.Deployed).Trial == nil {
		t.Error("want a trial for the changed recipe alone")
	}
	wantInOrder(t, s.log(twin), "it is a copy of the champion")
}

func TestAChallengerThatFailsTooOftenIsNotPromoted(t *testing.T) {
	t.Parallel()
	s := start(t, quickTrials, autoPromotion)
	flaky := s.deploy("Old.", "New.")[1]
	var calls atomic.Int64
	flaky.SetReply(func(enginetest.Call) enginetest.Answer {
		if calls.Add(1) == 1 {
			return enginetest.Answer{Status: http.StatusInternalServerError}
		}
		return enginetest.Answer{Texts: []string{flaky.text}}
	})
	if r := s.decide(flaky, liking(flaky)); *r.Trial.Verdict != trial.Better || r.IsChampion {
		t.Fatalf("got %+v and champion %t", r.Trial, r.IsChampion)
	}
	wantInOrder(t, s.log(flaky.id), "not promoted, because it failed 1 of")
	wantProblem(t, errOf(s.Promote(t.Context(), flaky.id, false)), http.StatusConflict, "unreliable")
	if !must(s.Promote(t.Context(), flaky.id, true)).IsChampion {
		t.Error("an admin could not force it")
	}
}

func TestAChampionKeepsItsTitleWhenUnhealthy(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) {
		s.Lifecycle.UnhealthyLimit.Duration, s.Lifecycle.GracePeriod.Duration = 1, 0
	})
	all := s.deploy("One.", "Two.")
	all[0].fail()
	for range 3 {
		battleFor(t, s.Client, "v")
	}
	s.awaitLog(all[0].id, "status is now inactive due to system request: it has not answered")
	// Once this other has been through its grace period, the champion would have been too.
	bystander := s.deploy("Three.")[0]
	must(s.Deactivate(t.Context(), bystander.id))
	s.awaitLog(bystander.id, "torndown")
	if r := s.record(all[0].id); !r.IsChampion || r.Status != lease.Inactive || !strings.Contains(r.StatusReason, "CUDA") {
		t.Errorf("got %s (%s) and champion %t", r.Status, r.StatusReason, r.IsChampion)
	}

	must(s.Redeploy(t.Context(), all[0].id, ""))
	eventually(t, "it is out again", func() bool {
		battleFor(t, s.Client, "v")
		return strings.Count(s.log(all[0].id), "It is still the champion") == 2
	})

	s.wantChampion(all[0].id)
}
