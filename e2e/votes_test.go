package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

func TestVoidingAVoterUndoesTheirVotesEverywhere(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, ctx := s.deploy("One.", "Two."), t.Context()
		app, other := s.as("app", account.App), s.as("other", account.App)
		for range 5 {
			b := battleFor(t, app, "rigger")
			must(app.Vote(ctx, *b.ID, voteFor("Two.", b)))
		}
		pending, namesake := battleFor(t, app, "rigger"), battleFor(t, other, "rigger")
		must(other.Vote(ctx, *namesake.ID, voteFor("One.", namesake)))

		rigger := arena.Voter{App: "app", Name: "rigger"}
		if busiest := must(s.Voters(ctx, ""))[0]; busiest != (battle.VoterCount{Voter: rigger, Votes: 5}) {
			t.Errorf("the busiest voter is %+v", busiest)
		}
		if first, again := must(s.Void(ctx, rigger)), must(s.Void(ctx, rigger)); first.Count != 5 || again.Count != 0 {
			t.Errorf("voided %d votes and then %d, want 5 and 0", first.Count, again.Count)
		}
		must(app.Vote(ctx, *pending.ID, voteFor("Two.", pending)))

		if r := s.record(all[1].id); r.NumBattles != 1 || r.NumWins != 0 || r.Trial.Wins != 0 || r.Trial.Losses != 1 || r.Trial.Voters != 1 {
			t.Errorf("got %d wins in %d battles and %+v, want only the other app's vote", r.NumWins, r.NumBattles, r.Trial)
		}
		eventually(t, "the rating falls back", func() bool {
			rating := s.record(all[1].id).CeloRating
			return rating != nil && *rating < 1000
		})
	})
}

func TestATrialEndsIfTheVotesThatVoidingLeavesSuffice(t *testing.T) {
	t.Parallel()
	s := start(t, personalTrials)
	challenger := s.deploy("One.", "Two.")[1]
	for range 5 {
		votedBattle(t, s.Client, "rigger", "One.")
	}
	for i := range 16 {
		votedOnSide(t, s.Client, "honest", "Two.", i%2 == 0)
	}
	if open := s.record(challenger.id).Trial; open.Verdict != nil {
		t.Fatalf("got %+v, want no verdict at 16 to 5", open)
	}
	must(s.Void(t.Context(), arena.Voter{App: "admin", Name: "rigger"}))
	s.awaitLog(challenger.id, "ended with the verdict better")
}

func TestForgettingAVoterDeletesTheirWordsAndKeepsTheirVotes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, ctx := s.deploy("One.", "Two."), t.Context()
		private := hello
		private.Memory = "a thing said in confidence"
		b := must(s.Battle(ctx, api.NewBattle{Voter: "shy", Conversation: private}, ""))
		must(s.Vote(ctx, *b.ID, voteFor("One.", b)))
		battleFor(t, s.Client, "bold")

		if deleted := must(s.Forget(ctx, arena.Voter{App: "admin", Name: "shy"})).Count; deleted != 1 || s.record(all[0].id).NumWins != 1 {
			t.Errorf("deleted %d conversations, want 1 and its vote kept", deleted)
		}
		if stored(s.data, private.Memory) {
			t.Error("the words are still on disk")
		}
	})
}

func TestABattleWithNoVoteExpires(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.deploy("One.", "Two.")
		request := api.NewBattle{Voter: "v", Conversation: hello}
		voted, unvoted := battleFor(t, s.Client, "v"), must(s.Battle(t.Context(), request, "once"))
		must(s.Vote(t.Context(), *voted.ID, voteFor("One.", voted)))

		s.restart(func(s *settings.Settings) { s.Arena.BattleLife.Duration = time.Millisecond })
		db := storetest.Open(t, cmp.Or(s.settings.Database.URL, s.data+"/gauntlet.db"))
		eventually(t, "the battle is gone", func() bool { return store.Absent(errOf(db.GetBattleText(t.Context(), *unvoted.ID))) })
		wantProblem(t, errOf(s.Vote(t.Context(), *unvoted.ID, voteFor("One.", unvoted))), http.StatusNotFound, "battle_not_found")
		must(s.Vote(t.Context(), *voted.ID, voteFor("One.", voted)))
	})
}

func (r remote) boardNames(query string) []string {
	var names []string
	for _, row := range must(r.Leaderboard(r.t.Context(), must(url.ParseQuery(query)))) {
		name := row.DisplayName
		if row.RollUp != nil {
			name = fmt.Sprintf("%s×%d", row.RollUp.Name, row.RollUp.Submissions)
		}
		names = append(names, name)
	}
	return names
}

func TestTheLeaderboardFiltersRollsUpAndControlsForLength(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		live := string(s.deploy("One.")[0].id)
		// At equal length terse wins 60%. Whoever writes more wins 90%, and wordy nearly always does.
		votes := func(a, b string, aLength, bLength, aWins, bWins int64) []battle.ImportedVote {
			return []battle.ImportedVote{
				{A: a, B: b, ALength: aLength, BLength: bLength, Winner: arena.WinnerA, Count: aWins},
				{A: a, B: b, ALength: aLength, BLength: bLength, Winner: arena.WinnerB, Count: bWins},
				{A: b, B: a, ALength: bLength, BLength: aLength, Winner: arena.WinnerB, Count: aWins},
				{A: b, B: a, ALength: bLength, BLength: aLength, Winner: arena.WinnerA, Count: bWins},
			}
		}
		batch := battle.Batch{Source: "test", Votes: slices.Concat(
			votes("terse", "wordy", 100, 100, 60, 40), votes("terse", "wordy", 100, 400, 40, 360), votes("terse", live, 100, 100, 95, 5))}
		if first, again := must(s.Import(t.Context(), batch)), must(s.Import(t.Context(), batch)); first.Added != 1200 || again != (battle.Imported{Repeated: 1200}) {
			t.Fatalf("imported %+v and then %+v", first, again)
		}
		eventually(t, "they are rated", func() bool { return s.record("terse_v1").CeloRating != nil })

		today := time.Now().UTC()
		for query, want := range map[string][]string{
			"":                         {"wordy", "terse", live},
			"controlled=true":          {"terse", "wordy", live},
			"status=deployed,inactive": {live},
			"ranking_group=blended":    nil,
			"roll_up=developer":        {"admin×3"},
			"roll_up=model_group":      {"wordy×1", "terse×1", "fake-model×1"},
			"end_date=" + today.Format(time.DateOnly):                    {"wordy", "terse", live},
			"start_date=" + today.AddDate(0, 0, 1).Format(time.DateOnly): nil,
		} {
			if got := s.boardNames(query); !slices.Equal(got, want) {
				t.Errorf("?%s: got %v, want %v", query, got, want)
			}
		}
		var board api.Leaderboard
		if err := json.Unmarshal([]byte(call(t, s.Client, http.MethodGet, "/api/v1/leaderboard", "").body), &board); err != nil || board.Effects.Length.Points < 100 {
			t.Errorf("got %+v (%v), want length worth much", board.Effects, err)
		}
		wantProblem(t, errOf(s.Leaderboard(t.Context(), url.Values{"end_date": {"1/2/2026"}})), http.StatusUnprocessableEntity, "invalid_date")
		wantProblem(t, errOf(s.Redeploy(t.Context(), "terse_v1", "")), http.StatusConflict, "no_recipe")
	})
}

func TestAnImportedNameIsNeverTakenForTheIdMadeForAnother(t *testing.T) {
	t.Parallel()
	s := start(t)
	for i, v := range []battle.ImportedVote{{A: "base", B: "tuned"}, {A: "tuned_v1", B: "tuned"}, {A: "tuned_v1", B: "base"}} {
		v.Winner = arena.WinnerA
		must(s.Import(t.Context(), battle.Batch{Source: "file", Offset: int64(i), Votes: []battle.ImportedVote{v}}))
	}
	wins := map[string]int64{}
	for _, r := range must(s.Leaderboard(t.Context(), nil)) {
		wins[r.DisplayName] = r.NumWins
	}
	if want := map[string]int64{"tuned_v1": 2, "base": 1, "tuned": 0}; !maps.Equal(wins, want) {
		t.Errorf("got the wins %v, want %v", wins, want)
	}
}

func TestTheScaleHoldsStillWhenAnOlderSubmissionGetsItsFirstVote(t *testing.T) {
	t.Parallel()
	s := start(t)
	oldest := s.deploy("One.")[0].id
	for _, batch := range []battle.Batch{
		{Source: "first", Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.Tie, Count: 500}}},
		{Source: "later", Votes: []battle.ImportedVote{{A: string(oldest), B: "y", Winner: arena.WinnerA}}},
	} {
		must(s.Import(t.Context(), batch))
		rated := map[string]submission.ID{"first": "x_v1", "later": oldest}[batch.Source]
		eventually(t, "the votes are rated", func() bool { return s.record(rated).CeloRating != nil })
		if got := *s.record("x_v1").CeloRating; got != 1000 {
			t.Errorf("after the %s votes x is rated %v, want 1000", batch.Source, got)
		}
	}
}

func TestAnIneligibleSubmissionIsToldAndRatedButNotRanked(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Eligibility.MaxOutputTokens = 64 })
	eligible, long := s.deploy("Short.")[0], newContestant(t, "Long.")
	accepted := must(s.Submit(t.Context(), fmt.Appendf(nil, `{endpoint: {url: %q}, formatter: ChatML, generation_params: {max_output_tokens: 80}}`, long.URL), ""))
	if reason := accepted.IneligibleReason; reason == nil || *reason != "max_output_tokens!=64" {
		t.Fatalf("got the reason %v at submission", reason)
	}
	long.id = s.await(accepted.SubmissionID, lease.Deployed).SubmissionID
	wantInOrder(t, s.log(long.id), "ineligible_reason: max_output_tokens!=64")

	voteOnce(t, s.Client, liking(long))
	eventually(t, "it is rated", func() bool { return s.record(long.id).CeloRating != nil })
	board := must(s.Leaderboard(t.Context(), nil))
	if board[0].SubmissionID != long.id || board[0].Rating.Rank != nil || board[1].SubmissionID != eligible.id || *board[1].Rating.Rank != 1 {
		t.Errorf("got %+v above %+v, want the ineligible winner first with no rank", board[0].Rating, board[1].Rating)
	}
}
