package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/web/api"
)

func TestOldConversationsExpireAndTheirVotesStay(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, all := t.Context(), s.deploy("One.", "Two.")
		favourite := all[1]
		request := func(word string, i int) api.NewBattle {
			conversation := hello
			conversation.Memory = strings.Repeat(word+" ", 1+i*i/8) // from a part of a page to several
			return api.NewBattle{Voter: fmt.Sprint("voter-", i), Conversation: conversation, Public: true}
		}
		chat := func(word string, i int) {
			b := must(s.Battle(ctx, request(word, i), fmt.Sprint(word, i)))
			vote := api.Vote{Winner: arena.Tie}
			if i%3 == 0 {
				vote = voteFor(favourite.text, b)
			}
			must(s.Vote(ctx, *b.ID, vote))
			decoded[api.NamedSide](t, sendFeedback(t, s.Client, *b.ID, voteFor(favourite.text, b).Winner, battle.Opinion{Text: word + " indeed", Public: true}))
		}
		const old, recent = 70, 3 // more than one chunk
		for i := range old {
			chat("bygone", i)
		}
		late := must(s.Battle(ctx, request("bygone", old), ""))
		db, _ := s.readers()
		must(db.Pool().ExecContext(ctx, "update conversations set created_at = created_at - $1", (31 * 24 * time.Hour).Milliseconds()))
		for i := range recent {
			chat("lately", i)
		}
		results := func() string {
			r := s.record(favourite.id)
			return asJSON([]any{r.NumBattles, r.NumWins, r.Trial.Wins, r.Trial.Ties, call(t, s.Client, http.MethodGet, "/api/v1/export?format=csv", "").body})
		}
		before := results()
		export := func(query string) string { return call(t, s.Client, http.MethodGet, "/api/v1/export?"+query, "").body }
		if n := strings.Count(export("has_text=true"), "\n"); n != old+recent {
			t.Fatalf("with no retention set, %d of %d conversations are kept", n, old+recent)
		}

		s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = 30 * 24 * time.Hour })
		eventually(t, "the old text is gone, from the disk too", func() bool {
			return !strings.Contains(export(""), "bygone") && !stored(s.data, "bygone")
		})
		if after := results(); after != before {
			t.Errorf("the results were\n%s\nand are\n%s", before, after)
		}
		if texts, pairs := export("has_text=true"), export("format=pairs"); strings.Count(texts, "\n") != recent || strings.Count(pairs, "\n") != 1 {
			t.Errorf("want %d votes with text and one pair, got\n%s\n%s", recent, texts, pairs)
		}
		for _, list := range []string{"/battles", "/feedback"} {
			body := call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(favourite.id)+list, "").body
			wantInOrder(t, body, "lately")
			wantNone(t, body, "bygone")
		}
		wantNone(t, browserOf(t, s.URL, s.Key).open("/models/"+string(favourite.id)), "bygone")
		wantInOrder(t, errOf(s.TrainReward(ctx)).Error(), "there are 1 from 1", "expired")

		wantProblem(t, errOf(s.Battle(ctx, request("bygone", 0), "bygone0")), http.StatusNotFound, "battle_not_found")
		if must(s.Vote(ctx, *late.ID, voteFor(favourite.text, late))); s.record(favourite.id).NumBattles != old+recent+1 {
			t.Error("a vote that came after its text expired did not count")
		}
	})
}
