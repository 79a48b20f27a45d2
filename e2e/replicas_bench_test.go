package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/testenv"
	"gauntlet/internal/web/api"
)

// realChats are OpenAssistant's, each ending with the user's turn.
func realChats(t testing.TB) (chats []prompt.Conversation) {
	for line := range strings.Lines(string(must(os.ReadFile(testenv.Shared(t, "data", "chat", "oasst1-multiturn.jsonl"))))) {
		var chat struct {
			Messages []struct{ Role, Content string }
		}
		must(0, json.Unmarshal([]byte(line), &chat))
		c := prompt.Conversation{BotName: "assistant", UserName: "user"}
		for _, m := range chat.Messages[:len(chat.Messages)-1] {
			c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: m.Role, Message: m.Content})
		}
		chats = append(chats, c)
	}
	return chats
}

// BenchmarkTwoReplicas has 32 clients battle and vote through two replicas on PostgreSQL, each time as a new voter.
func BenchmarkTwoReplicas(b *testing.B) {
	http.DefaultClient.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	chats, database := realChats(b), storetest.NewPostgres(b)
	replicas := twoReplicas(b, database, func(s *settings.Settings) { s.Trial.DryRun = true })
	reply := strings.Repeat("Some words. ", 25)
	favourite := replicas[0].deploy(reply+"One.", reply+"Two.", reply+"Three.")[0]
	size := func() float64 {
		return float64(storetest.Number(b, database, "select pg_database_size(current_database())"))
	}
	empty, turns := size(), make(chan prompt.Conversation)

	var voters sync.WaitGroup
	for i := range 32 {
		voters.Go(func() {
			for c := range turns {
				if battle := must(replicas[i%2].Battle(b.Context(), api.NewBattle{Voter: rand.Text(), Conversation: c}, "")); battle.ID != nil {
					must(replicas[i%2].Vote(b.Context(), *battle.ID, voteFor(favourite.text, battle)))
				}
			}
		})
	}
	for i := 0; b.Loop(); i++ {
		turns <- chats[i%len(chats)]
	}
	close(turns)
	voters.Wait()
	votes := float64(storetest.Number(b, database, "select count(*) from votes where winner <> ''"))
	b.ReportMetric(votes/b.Elapsed().Seconds(), "votes/s")
	b.ReportMetric((size()-empty)/votes, "stored-B/vote")
}
