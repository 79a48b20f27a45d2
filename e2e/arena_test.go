package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

func battleFor(t testing.TB, c client.Client, voter string) api.Battle {
	return must(c.Battle(t.Context(), api.NewBattle{Voter: voter, Conversation: hello}, ""))
}

// voteFor is the vote of someone who likes one text, and cannot tell the others apart.
func voteFor(text string, b api.Battle) api.Vote {
	switch text {
	case b.A.Text:
		return api.Vote{Winner: arena.WinnerA}
	case b.B.Text:
		return api.Vote{Winner: arena.WinnerB}
	}
	return api.Vote{Winner: arena.Tie}
}

// byRating returns the rated submissions, highest first, whether or not they have had the votes to be settled.
func (r remote) byRating() []submission.Record {
	rated := slices.DeleteFunc(must(r.Leaderboard(r.t.Context(), nil)), func(r submission.Record) bool { return r.CeloRating == nil })
	slices.SortFunc(rated, func(a, b submission.Record) int { return cmp.Compare(*b.CeloRating, *a.CeloRating) })
	return rated
}

func TestVotesMoveTheLeaderboardAndSurviveARestart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all := s.deploy("Dull.", "Witty.", "Plain.")
		wrote := map[string]submission.ID{"Dull.": all[0].id, "Witty.": all[1].id, "Plain.": all[2].id}
		app := s.as("chat-app", account.App)

		var wg sync.WaitGroup
		for voter := range 6 {
			wg.Go(func() {
				for range 10 {
					b := battleFor(t, app, fmt.Sprint("voter-", voter))
					reveal := must(app.Vote(t.Context(), *b.ID, voteFor("Witty.", b)))
					if reveal.A.SubmissionID != wrote[b.A.Text] || reveal.B.SubmissionID != wrote[b.B.Text] || b.A.Text == b.B.Text {
						t.Errorf("%+v against %+v was revealed as %+v", b.A, b.B, reveal)
					}
				}
			})
		}
		wg.Wait()
		s.restart()

		var board []submission.Record
		eventually(t, "the favourite leads", func() bool {
			board = s.byRating()
			return len(board) == 3 && board[0].SubmissionID == all[1].id
		})
		top := board[0]
		if *top.WinRatio != 1 || *top.Rating.BestRank != 1 || top.Rating.Lower >= *top.CeloRating || *top.CeloRating <= *board[1].CeloRating {
			t.Errorf("the favourite has %+v and a win ratio of %v", top.Rating, *top.WinRatio)
		}
		if sides := top.NumBattles + board[1].NumBattles + board[2].NumBattles; sides != 120 {
			t.Errorf("60 votes counted on %d sides, want 120", sides)
		}
	})
}

func TestAVoteCountsOnceAndCannotBeChanged(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, ctx := s.deploy("One.", "Two."), t.Context()
		app := s.as("chat-app", account.App)
		b := battleFor(t, app, "v")

		wantProblem(t, errOf(s.as("other-app", account.App).Vote(ctx, *b.ID, voteFor("Two.", b))), http.StatusNotFound, "battle_not_found")
		wantProblem(t, errOf(app.Vote(ctx, *b.ID, api.Vote{Winner: "left"})), http.StatusUnprocessableEntity, "invalid_request")
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { must(app.Vote(ctx, *b.ID, voteFor("One.", b))) })
		}
		wg.Wait()
		wantProblem(t, errOf(app.Vote(ctx, *b.ID, voteFor("Two.", b))), http.StatusConflict, "already_voted")
		if r := s.record(all[0].id); r.NumBattles != 1 || r.NumWins != 1 {
			t.Errorf("the winner has %d wins in %d battles, want 1 in 1", r.NumWins, r.NumBattles)
		}
	})
}

func TestARepeatedBattleRequestGetsTheSameBattle(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, request := s.deploy("One.", "Two."), api.NewBattle{Voter: "v", Conversation: hello}
		first := must(s.Battle(t.Context(), request, "once"))
		all[0].fail()
		all[1].fail()
		if again := must(s.Battle(t.Context(), request, "once")); *again.ID != *first.ID || asJSON(again) != asJSON(first) {
			t.Errorf("got %+v, then %+v", first, again)
		}
		request.Conversation.Memory = "Someone else."
		wantProblem(t, errOf(s.Battle(t.Context(), request, "once")), http.StatusConflict, "idempotency_key_reused")
	})
}

func TestWithOneReplyThereIsNoBattleAndOnlyTheFailerIsBlamed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		request := api.NewBattle{Voter: "v", Conversation: hello}
		wantProblem(t, errOf(s.Battle(t.Context(), request, "")), http.StatusServiceUnavailable, "no_contestants")
		wantAlone := func() {
			t.Helper()
			if b := battleFor(t, s.Client, "v"); b.ID != nil || b.B != nil || b.A.Text != "One." {
				t.Errorf("got %+v, want One. alone", b)
			}
		}
		sound := s.deploy("One.")[0]
		wantAlone()

		failing := s.deploy("Two.")[0]
		failing.fail()
		var asked int64
		eventually(t, "it is benched", func() bool {
			wantAlone()
			asked++
			return s.record(failing.id).NumFailures < asked
		})
		wantInOrder(t, s.log(failing.id), "Failed to answer a battle", "HTTP 500")
		if r := s.record(failing.id); r.NumFailures < 3 || r.Trial.Failures != r.NumFailures || r.NumBattles != 0 || s.record(sound.id).NumFailures != 0 {
			t.Errorf("got %d failures, want 3 or more before it is benched, and none on the other", r.NumFailures)
		}

		failing.behave()
		eventually(t, "it is drawn again", func() bool { return battleFor(t, s.Client, "v").ID != nil })
		must(s.Deactivate(t.Context(), failing.id))
		wantAlone()
	})
}

func TestChatShowsThePromptAndEveryCandidate(t *testing.T) {
	t.Parallel()
	s := start(t)
	answer := must(s.Chat(t.Context(), s.deploy("Hi.")[0].id, hello))
	wantInOrder(t, answer.ModelInput, "Ada is a pilot.", "You: Hello!", "<|im_start|>assistant\nAda:")
	if answer.ModelOutput != "Hi." || len(answer.Candidates) != 2 || answer.Candidates[1].Reward == nil {
		t.Errorf("got %+v, want Hi. from two scored candidates", answer)
	}
}
