package e2e

import (
	"net/http"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
)

func TestRepliesAreStoredWithTheirMeasuresAndALoneOneIsForgottenAndExpires(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.deploy("One.", "Two.")
		app := s.as("chat-app", account.App)
		db, _ := s.readers()
		count := func(from string) (n int) {
			must(0, db.Pool().QueryRowContext(t.Context(), "select count(*) from "+from).Scan(&n))
			return n
		}
		votedBattle(t, app, "voter", "")
		for _, user := range []string{"ann", "bob"} {
			call(t, app, http.MethodPost, "/v1/chat/completions", `{"model":"arena","user":"`+user+`",`+greeting+"}", "Idempotency-Key", user)
		}
		const measured = "replies where finish_reason = 'stop' and prompt_tokens > 0 and tokens > 0 and latency_ms >= 0 and scoring_ms is null"
		if replies, votes := count(measured), count("votes"); replies != 4 || votes != 1 {
			t.Errorf("got %d measured replies and %d votes, want a battle's and two lone replies", replies, votes)
		}

		must(s.Forget(t.Context(), arena.Voter{App: "chat-app", Name: "ann"}))
		if count("replies") != 3 || count("conversations where voter = 'ann'") != 0 {
			t.Error("forgetting did not delete just that voter's lone reply")
		}
		s.restart(func(s *settings.Settings) { s.Arena.BattleLife.Duration = time.Millisecond })
		eventually(t, "only the battle's replies are left", func() bool { return count("replies") == 2 })
	}, func(s *settings.Settings) { s.Arena.BattleShare = 0 })
}
