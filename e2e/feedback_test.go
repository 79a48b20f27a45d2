package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

// decoded reads an answer that must be exactly 200, with JSON.
func decoded[T any](t *testing.T, got answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.body), &value); err != nil || got.StatusCode != http.StatusOK {
		t.Fatalf("%s: got %d %s (%v)", got.Request.URL.Path, got.StatusCode, got.body, err)
	}
	return value
}

// wantRefusal checks that an answer is a JSON error with a detail.
func wantRefusal(t *testing.T, got answer, status int, code string) {
	t.Helper()
	var problem struct{ Code, Detail string }
	if json.Unmarshal([]byte(got.body), &problem) != nil || got.StatusCode != status || problem.Code != code || problem.Detail == "" {
		t.Errorf("%s: got %d %s, want %d %s", got.Request.URL.Path, got.StatusCode, got.body, status, code)
	}
}

// votedBattle returns a battle with a vote for the text, and the side that the text is on.
func votedBattle(t *testing.T, app client.Client, voter, text string) (id string, side arena.Winner) {
	b := battleFor(t, app, voter)
	vote := voteFor(text, b)
	must(app.Vote(t.Context(), *b.ID, vote))
	return *b.ID, vote.Winner
}

func sendFeedback(t *testing.T, app client.Client, id string, side arena.Winner, o battle.Opinion) answer {
	body := must(json.Marshal(api.NewFeedback{Side: side, Opinion: o}))
	return call(t, app, http.MethodPost, "/api/v1/battles/"+id+"/feedback", string(body))
}

func TestFeedbackReachesTheOwnerAndGoesWithItsVoter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		id, app := s.deploy("Mine.", "Theirs.")[0].id, s.as("app", account.App)
		path := fmt.Sprintf("/api/v1/submissions/%s/feedback", id)
		read := func(query string) api.FeedbackPage {
			return decoded[api.FeedbackPage](t, call(t, s.Client, http.MethodGet, path+query, ""))
		}
		give := func(battleID string, side arena.Winner, o battle.Opinion) {
			if got := decoded[api.NamedSide](t, sendFeedback(t, app, battleID, side, o)); got.SubmissionID != id {
				t.Errorf("the feedback went to %s, want %s", got.SubmissionID, id)
			}
		}
		bold, boldSide := votedBattle(t, app, "bold-voter", "Mine.")
		give(bold, boldSide, battle.Opinion{Text: "At first, no."})
		give(bold, boldSide, battle.Opinion{ThumbsUp: true, Text: "On reflection,\nyes.", Public: true})
		shy, shySide := votedBattle(t, app, "shy-voter", "Mine.")
		give(shy, shySide, battle.Opinion{Text: "a remark made in confidence"})

		first := read("?limit=1")
		if got := first.Rows[0]; first.Thumbs != (battle.Thumbs{Up: 1, Down: 1}) || got.Text != "a remark made in confidence" || got.Conversation != nil || got.Reply != "" {
			t.Errorf("got %+v, want the newest, without its conversation", first)
		}
		second := read("?limit=1&cursor=" + *first.NextCursor)
		if got := second.Rows[0]; second.NextCursor != nil || got.Text != "On reflection,\nyes." || got.Reply != "Mine." ||
			got.Conversation.Memory != hello.Memory || got.Voter == first.Rows[0].Voter {
			t.Errorf("got %+v, want the other voter's latest, with its conversation", second)
		}
		wantNone(t, call(t, s.Client, http.MethodGet, path, "").body, "bold-voter", "shy-voter")
		wantRefusal(t, call(t, s.as("stranger", account.Developer), http.MethodGet, path, ""), http.StatusForbidden, "not_owner")

		must(s.Forget(t.Context(), arena.Voter{App: "app", Name: "shy-voter"}))
		wantRefusal(t, sendFeedback(t, app, shy, shySide, battle.Opinion{}), http.StatusNotFound, "battle_not_found")
		if got := read(""); len(got.Rows) != 1 || got.Thumbs != (battle.Thumbs{Up: 1}) || stored(s.data, "a remark made in confidence") {
			t.Errorf("got %+v, want the forgotten voter's feedback gone, from the disk too", got)
		}
		must(s.Void(t.Context(), arena.Voter{App: "app", Name: "bold-voter"}))
		if got := read(""); len(got.Rows) != 0 || got.Thumbs != (battle.Thumbs{}) {
			t.Errorf("got %+v, want the voided voter's feedback left out", got)
		}
	})
}

func TestAVotersPseudonymCannotBeWorkedOutElsewhere(t *testing.T) {
	t.Parallel()
	pseudonym := func(s *server) string {
		id := s.deploy("Mine.", "Theirs.")[0].id
		voted, side := votedBattle(t, s.Client, "user-17", "Mine.")
		sendFeedback(t, s.Client, voted, side, battle.Opinion{})
		return decoded[api.FeedbackPage](t, call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(id)+"/feedback", "")).Rows[0].Voter
	}
	if here := pseudonym(start(t)); here == pseudonym(start(t)) {
		t.Errorf("two arenas both call a voter %q", here)
	}
}

func TestFeedbackIsPlainTextOnTheAppsOwnBattleAfterItsVote(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.deploy("One.", "Two.")
	voted, side := votedBattle(t, s.Client, "v", "One.")

	wantRefusal(t, sendFeedback(t, s.Client, *battleFor(t, s.Client, "v").ID, side, battle.Opinion{}), http.StatusConflict, "not_voted")
	wantRefusal(t, sendFeedback(t, s.as("other", account.App), voted, side, battle.Opinion{}), http.StatusNotFound, "battle_not_found")
	wantRefusal(t, sendFeedback(t, s.Client, voted, arena.Tie, battle.Opinion{}), http.StatusUnprocessableEntity, "invalid_request")
	for _, text := range []string{"a\x00b", "\x1b[2J", strings.Repeat("é", 4001)} {
		wantRefusal(t, sendFeedback(t, s.Client, voted, side, battle.Opinion{Text: text}), http.StatusUnprocessableEntity, "invalid_feedback")
	}
	decoded[api.NamedSide](t, sendFeedback(t, s.Client, voted, side, battle.Opinion{Text: strings.Repeat("é", 4000)}))
}
