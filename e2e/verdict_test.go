package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func personalTrials(s *settings.Settings) { s.Trial.Preset = "personal" }

// endlessTrials stay open, however a test votes.
func endlessTrials(s *settings.Settings) { s.Trial.Preset = "fixed" }

// inTurn likes each of the texts in turn.
func inTurn(texts ...string) func(api.Battle) api.Vote {
	votes := -1
	return func(b api.Battle) api.Vote {
		votes++
		return voteFor(texts[votes%len(texts)], b)
	}
}

// votedOnSide votes for a text in the first battle that shows it on the left, or on the right.
func votedOnSide(t *testing.T, app client.Client, voter, text string, left bool) {
	for {
		if b := battleFor(t, app, voter); (b.A.Text == text) == left {
			must(app.Vote(t.Context(), *b.ID, voteFor(text, b)))
			return
		}
	}
}

// everythingSaid returns a command's standard output and standard error.
func (r remote) everythingSaid(args ...string) string {
	cmd := exec.CommandContext(r.t.Context(), "gauntlet", args...)
	cmd.Env = append(os.Environ(), "GAUNTLET_URL="+r.URL, "GAUNTLET_KEY="+r.Key, "GORACE=atexit_sleep_ms=0")
	said, _ := cmd.CombinedOutput() // an error is among what it says
	return string(said)
}

func (r remote) pageText(path string) string {
	return send(r.t, http.DefaultClient, http.MethodGet, r.URL+path, "").body
}

func TestALeadThatChanceGivesIsNotBetter(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]option{
		"default":  quickTrials,
		"personal": personalTrials,
		"fixed":    func(s *settings.Settings) { s.Trial.Preset, s.Trial.Budget = "fixed", 100 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, rule, autoPromotion)
			challenger := s.deploy("Old.", "New.")[1]
			for range 20 { // which leaves it ahead by ten for good
				voteOnce(t, s.Client, inTurn("New."))
				voteOnce(t, s.Client, inTurn([]string{"Old.", "Neither."}[s.record(challenger.id).Trial.Wins%2]))
			}
			r := s.decide(challenger, inTurn("New.", "Old."))
			if got := r.Trial; *got.Verdict != trial.Even || r.IsChampion || got.Wins < got.Losses+10 || got.WinRate.Lower > 0.5 {
				t.Errorf("got %+v with a win rate of %s, want even", got, got.WinRate)
			}
		})
	}
}

func TestATrialShowsItsWinRateBeforeItsVerdict(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	challenger, choose := s.deploy("Old.", "New.")[1], inTurn("New.", "New.", "New.", "Old.")
	for range 12 {
		voteOnce(t, s.Client, choose)
	}
	early := *s.record(challenger.id).Trial.WinRate
	if early.Value != 0.75 || early.Lower <= 0 || early.Lower >= 0.5 || early.Upper <= 0.75 {
		t.Errorf("9 wins in 12 gave %s", early)
	}
	for _, shown := range []string{s.pageText("/models/" + string(challenger.id)), s.pageText("/leaderboard"), s.everythingSaid("list"), s.everythingSaid("leaderboard")} {
		wantInOrder(t, shown, early.String())
	}
	if got := s.decide(challenger, choose).Trial; *got.Verdict != trial.Better || got.WinRate.Lower <= 0.5 || got.Wins+got.Losses > 100 {
		t.Errorf("got %+v with %s, want better within 100 votes", got, got.WinRate)
	}
}

func TestATrialThatCannotMoveSaysWhyEverywhereAndForecastsNothing(t *testing.T) {
	t.Parallel()
	for reason, c := range map[trial.Stall]struct {
		says  string
		stall func(*testing.T, *server)
	}{
		trial.Visitors: {"votes do not count", func(t *testing.T, s *server) {
			wantInOrder(t, s.pageText("/"), "votes do not count") // a visitor is told before voting
			voteOnce(t, client.Client{URL: s.URL}, inTurn("New."))
		}},
		trial.NoUser: {"so all its votes are one voter", func(t *testing.T, s *server) {
			chat := call(t, s.Client, http.MethodPost, "/v1/chat/completions", `{"model": "arena", "n": 2, "messages": [{"role": "user", "content": "Hi"}]}`)
			must(s.Vote(t.Context(), decoded[struct{ ID string }](t, chat).ID, api.Vote{Winner: arena.WinnerA}))
		}},
		trial.FewVoters: {"voters are too few", func(t *testing.T, s *server) {
			for i := range 20 {
				votedBattle(t, s.Client, fmt.Sprint("friend-", i%2), "New.")
			}
		}},
		trial.OneSided: {"always picks the same side", func(t *testing.T, s *server) {
			for range 20 {
				voteOnce(t, s.Client, func(api.Battle) api.Vote { return api.Vote{Winner: arena.WinnerB} })
			}
		}},
	} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			s := start(t, openVoting)
			id := s.deploy("Old.", "New.")[1].id
			c.stall(t, s)
			if got := s.record(id).Trial; !got.Stalled || *got.StallReason != reason || got.VotesLeft != nil || got.DaysLeft != nil || got.VotersNeeded != nil {
				t.Fatalf("got %+v", got)
			}
			for _, shown := range []string{
				s.pageText("/"), s.pageText("/leaderboard"), s.pageText("/models/" + string(id)),
				s.everythingSaid("list"), s.everythingSaid("leaderboard"), s.everythingSaid("show", string(id)), s.everythingSaid("logs", "-f", string(id)),
			} {
				wantInOrder(t, shown, c.says)
				wantNone(t, shown, "votes to go", "more votes", "votes left", "votes and")
			}
			voteOnce(t, s.as("sound-app", account.App), inTurn("New."))
			if got := s.record(id).Trial; got.Stalled || got.VotesLeft == nil {
				t.Errorf("after a vote that counts, got %+v", got)
			}
		})
	}
}

func TestATrialSaysThatItsChampionIsAway(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Lifecycle.UnhealthyLimit.Duration = 1 })
	all := s.deploy("Old.", "New.")
	all[0].fail()
	eventually(t, "the champion is out", func() bool {
		battleFor(t, s.Client, rand.Text())
		return s.record(all[0].id).Status == lease.Inactive
	})
	if got := s.record(all[1].id).Trial; !got.Stalled || *got.StallReason != trial.NoChampion || got.VotesLeft != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAnAppOrVoterThatAlwaysPicksOneSideDecidesNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		challenger, broken := s.deploy("Old.", "Junk.")[1], s.as("broken-app", account.App)
		// The worst of luck: the first votes all happen to favour the challenger.
		for cast := 0; cast < 60; {
			app, voter := broken, rand.Text()
			if cast >= 30 {
				app, voter = s.Client, "lazy"
			}
			if b := battleFor(t, app, voter); b.A.Text == "Junk." || cast%30 >= 15 {
				must(app.Vote(t.Context(), *b.ID, api.Vote{Winner: arena.WinnerA}))
				cast++
			}
		}
		if r := s.record(challenger.id); r.Trial.Verdict != nil || r.Trial.SetAside != 60 || r.Trial.WinRate != nil || r.IsChampion {
			t.Fatalf("got %+v, want every vote set aside", r.Trial)
		}
		must(s.Void(t.Context(), arena.Voter{App: "admin", Name: "lazy"}))
		if got := s.decide(challenger, inTurn("Old.")).Trial; *got.Verdict != trial.Worse || got.Wins != 0 || got.SetAside != 30 {
			t.Errorf("got %+v, want worse by the others' votes alone", got)
		}
	}, personalTrials, autoPromotion)
}

func TestTheMembersOfASweepShareOneErrorRate(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, member := t.Context(), newContestant(t, "New.")
		s.deploy("Old.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"new": {URL: member.URL}} })
		wantShared := func(ids string, members int) {
			t.Helper()
			for id := range strings.FieldsSeq(ids) {
				if rule := s.await(submission.ID(id), lease.Deployed).Trial.Rule; rule.SharedBy != members {
					t.Errorf("%s has %+v, want it shared by %d", id, rule, members)
				}
			}
		}
		sweep := func(temperatures string) string {
			ids, code := s.gauntlet("submit", written(t, []byte("{endpoint: new, formatter: ChatML, sweep: {temperature: "+temperatures+"}}")))
			if code != 0 {
				t.Fatalf("the sweep ended with exit code %d", code)
			}
			return ids
		}
		first := sweep("[0.5, 0.6]")
		wantShared(first, 2)
		wantShared(first+" "+sweep("[0.5, 0.6, 0.7]"), 3)
		for _, r := range must(s.List(ctx, ""))[:3] {
			must(s.Teardown(ctx, r.SubmissionID))
		}

		// The first member pays its part before the others exist.
		recipe := []byte("{endpoint: new, formatter: ChatML}")
		member.id = must(s.SubmitToSweep(ctx, recipe, "", arena.Sweep{Name: "large", Size: 64})).SubmissionID
		wantShared(string(member.id), 64)
		alone := must(trial.Preset("default"))
		got := s.decide(member, liking(member)).Trial
		if short := (trial.Score{Votes: trial.Votes{Wins: got.Wins - 5}}); *got.Verdict != trial.Better || alone.Verdict(short) != trial.Better {
			t.Errorf("got %+v, want it to take more votes than a trial on its own", got)
		}
		wantProblem(t, errOf(s.SubmitToSweep(ctx, recipe, "", arena.Sweep{Size: 2})), http.StatusUnprocessableEntity, "invalid_sweep")
	})
}

func TestAnOpenTrialOfFormat1IsJudgedAgainAndAVerdictStays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit    string
		verdict trial.Verdict
		losses  int64
		version int
	}{
		"open, and now decided": {"select 1", trial.Worse, 96, trial.Version},
		"open still":            {"update battles set uncounted = 'voided' where trial_id > 0 and voter not in ('voter1', 'voter2')", trial.Open, 8, trial.Version},
		"decided":               {"update trials set state = 'closed', verdict = 'better' where state = 'open'", trial.Better, 96, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := home{data: filepath.Dir(written(t, edited(t, gunzipped(storedFormat(1, ".db.gz")), c.edit)))}
			h.giveStoredAdminKey()
			asItWas, _ := timeless(t)
			s := start(t, h.settle, asItWas, func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime })
			got := s.record("mud_v1").Trial
			if got.Losses != c.losses || got.Rule.Version != c.version || (got.Verdict == nil) != (c.verdict == trial.Open) || got.Verdict != nil && *got.Verdict != c.verdict {
				t.Errorf("got %+v, want %q at %d losses", got, c.verdict, c.losses)
			}
			if c.verdict == trial.Worse {
				s.awaitLog("mud_v1", "status is now inactive due to auto deactivation")
			}
			s.restart()
			if times := strings.Count(s.log("mud_v1"), "judged again"); times != min(1, c.version) {
				t.Errorf("it was judged again %d times", times)
			}
		})
	}
}
