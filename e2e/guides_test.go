package e2e

import (
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/store/storetest"
)

// guideModels serves every model of the guides. A reply's quality is its number of stars, which
// depends only on the model and the prompt. The model "judge" prefers more stars.
func guideModels(t *testing.T) (url string) {
	skill := map[string]int{"tune-a": 1, "tune-b": 4, "merge-a": 4, "merge-b": -1}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		model, asked := gjson.GetBytes(body, "model").Str, gjson.GetBytes(body, "messages.@reverse.0.content").Str
		luck := int(crc32.ChecksumIEEE([]byte(asked+model+asked)) % 77)
		stars := 5 + skill[model] + luck%7
		if model == "tune-b" && strings.Contains(asked, "refund") {
			stars -= 8
		}
		text := fmt.Sprintf("%s says %s%s", model, strings.Repeat("★", stars), strings.Repeat(" and so on", 20+luck%11))
		if model == "judge" {
			text = asJSON(map[string]string{"reason": "It has more stars.", "winner": starrier(asked)})
		}
		answerWith(w, r, body, text)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheGuideToPickingAFineTuneIsCurrent(t *testing.T) {
	t.Parallel()
	g := openGuide(t, "pick-a-fine-tune.md")
	g.write("prompts.jsonl", g.block("json")+
		numbered(179, `{"prompt": "Where is order %d?", "tags": ["delivery"]}`)+
		numbered(20, `{"prompt": "Can I get a refund for order %d?", "tags": ["refunds"]}`))
	g.follow(nil)
	wantInOrder(t, g.printed, "Ship tune-b", "tune-b is worse on the tag refunds")
	wantInOrder(t, string(must(os.ReadFile(filepath.Join(g.dir, "report.html")))), "It has more stars.")
}

func TestTheGuideToComparingWithFriendsIsCurrent(t *testing.T) {
	t.Parallel()
	g := openGuide(t, "compare-with-friends.md")
	g.follow(map[string]func(){"gauntlet comparisons show": func() {
		// Each votes on every pair, so the random order does not matter. Some call a small gap a tie.
		for friend, link := range regexp.MustCompile(`https://\S+token=\S+`).FindAllString(g.printed, -1) {
			phone := g.server().accept(t, comparison.Invitation{URL: link})
			for !strings.Contains(phone.body, "no pairs left") {
				stars, winner := regexp.MustCompile(`★+`).FindAllString(phone.body, 2), "tie"
				if lead := (len(stars[0]) - len(stars[1])) / len("★"); lead > friend%3 {
					winner = "a"
				} else if -lead > friend%3 {
					winner = "b"
				}
				phone.submit("winner", winner)
			}
		}
	}})
	wantInOrder(t, g.printed, "Ship merge-a:", "3 people cast 360 votes")
}

func TestTheGuideToTrialsIsCurrent(t *testing.T) {
	t.Parallel()
	g, users, votes := openGuide(t, "run-trials.md"), 0, int64(0)
	// New users regenerate and keep the reply that they like, until one's turn is a battle. So chance does not change the order of the votes.
	vote := func() {
		s := g.server()
		app := client.Client{URL: s.URL, Key: appKey.FindString(g.printed)}
		liked := []string{"next", "live", "next", "next"}[votes%4]
		votes++
		for range 500 {
			users++
			u := newSwiper(t, app, fmt.Sprint("user-", users))
			if kept, other := u.reply(), u.reply(); kept != other {
				if strings.HasPrefix(other, liked) {
					kept = other
				}
				if u.keep(kept); s.record("next_v1").NumBattles == votes {
					return
				}
			}
		}
		t.Fatal("no regenerate became a vote")
	}
	g.follow(map[string]func(){
		"gauntlet list": func() {
			for range 30 {
				vote()
			}
			db := storetest.Open(t, filepath.Join(g.data, "gauntlet.db"))
			eventually(t, "the ratings hold every vote", func() bool {
				return must(db.FittedRevision(t.Context(), "default")) >= must(db.Revision(t.Context(), "default"))
			})
		},
		"gauntlet wait": func() {
			for votes < 1000 && g.server().record("next_v1").Trial.Verdict == nil {
				vote()
			}
			g.server().awaitLog("next_v1", "ended with the verdict")
		},
	})
	wantInOrder(t, g.printed, "\nbetter\n", "next_v1 is deployed, and the champion")
}
