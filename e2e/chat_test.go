package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/chat"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// deployStreaming deploys a contestant that takes one sample, and so can stream it.
func (r remote) deployStreaming(text string) *contestant {
	c := newContestant(r.t, text)
	c.id = r.await(r.submit(fmt.Sprintf(`{endpoint: {url: %q}, formatter: ChatML, generation_params: {best_of: 1, max_output_tokens: 1000, stopping_words: []}}`, c.URL)), lease.Deployed).SubmissionID
	return c
}

// pauseAfter has each reply wait after so many characters, until resume is called. abandoned is closed once one is given up.
func (c *contestant) pauseAfter(characters int) (resume func(), abandoned <-chan struct{}) {
	resumed, left := make(chan struct{}), make(chan struct{})
	leave := sync.OnceFunc(func() { close(left) })
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		sent := 0
		return enginetest.Answer{Texts: []string{c.text}, Between: func() {
			if sent++; sent == characters {
				select {
				case <-resumed:
				case <-call.Context.Done():
					leave()
				}
			}
		}}
	})
	return func() { close(resumed) }, left
}

// say sends a message as the page's script does, which waits for no reply. It returns the chat's address.
func (b *browser) say(form ...string) string {
	b.request(http.MethodPost, "/chats", fields(form...), "HX-Request", "true")
	return b.Request.URL.Path
}

func (b *browser) awaitText(path, text string) {
	b.t.Helper()
	eventually(b.t, "the page says "+text, func() bool { return strings.Contains(b.open(path), text) })
}

// at is the same browser, sent by a load balancer to another replica.
func (b *browser) at(base string) *browser {
	other, from, to := newBrowser(b.t, base), must(url.Parse(b.base)), must(url.Parse(base))
	for _, c := range b.http.Jar.Cookies(from) {
		other.http.Jar.SetCookies(to, []*http.Cookie{{Name: strings.TrimSuffix(c.Name, from.Port()) + to.Port(), Value: c.Value}})
	}
	return other
}

func TestAnyReplicaShowsRepliesInStepAndStopsThem(t *testing.T) {
	t.Parallel()
	replicas := twoReplicas(t, storetest.NewPostgres(t), openVoting)
	quick, slow := replicas[0].deployStreaming("<think>Hmm.</think>Quick brown fox."), replicas[0].deployStreaming("Slow green turtle.")
	quick.pauseAfter(len(quick.text))
	_, abandoned := slow.pauseAfter(len("Slow green"))

	first := newBrowser(t, replicas[0].URL)
	page := first.say("character", "assistant", "message", "Who is faster?")
	second, id := first.at(replicas[1].URL), strings.TrimPrefix(page, "/chats/")
	second.awaitText(page, "<p>Quick br</p>")
	wantInOrder(t, second.body, "Who is faster?", "<p>Slow gre</p>")
	wantNone(t, second.body, "Hmm", "A is better")
	second.say("chat", id, "message", "Who is faster?") // as after a lost answer
	wantInOrder(t, second.body, "Writing…")
	second.say("chat", id, "message", "Another.")
	wantInOrder(t, second.body, "still waits")

	wantInOrder(t, second.request(http.MethodPost, page+"/stop", ""), "Who is faster?", "You stopped the replies")
	<-abandoned
	quick.behave()
	resume, _ := slow.pauseAfter(len("Slow green turtle"))
	first.say("chat", id, "again", "on")
	second.awaitText(page, "<p>Quick brown fox.</p>")
	resume()
	second.awaitText(page, "A is better")
	wantInOrder(t, second.submit("winner", "a"), "your pick")

	slow.pauseAfter(1)
	first.say("chat", id, "message", "And now?")
	replicas[0].stop()
	wantInOrder(t, second.open(page), "Who is faster?", "And now?", "The server stopped", "Try again")
}

func TestAChatIsItsVotersAloneAndFollowsThemIn(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		one, b := s.deploy("One.")[0], newBrowser(t, s.URL)
		b.open("/?character=basil")
		b.submit("message", "My secret.")
		page := b.Request.URL.Path
		s.deploy("Two.")
		b.submit("message", "Still mine.")
		wantInOrder(t, b.open("/?character=basil"), "My secret.", "One.", "Still mine.", "A is better")

		key := s.as("kim", account.Voter).Key
		for _, other := range []*browser{newBrowser(t, s.URL), browserOf(t, s.URL, key), browserOf(t, s.URL, s.Key)} {
			wantNone(t, other.open("/chats"), "My secret.")
			wantInOrder(t, other.open(page), "has been deleted, or is someone")
			wantInOrder(t, other.request(http.MethodGet, page, "", "HX-Trigger", "poll"), "has been deleted, or is someone")
			for _, path := range []string{page + "/vote", page + "/stop", page + "/delete", "/chats"} {
				form := fields("chat", strings.TrimPrefix(page, "/chats/"), "character", "basil", "message", "Mine now.", "winner", "a")
				if other.request(http.MethodPost, path, form); other.StatusCode != http.StatusNotFound {
					t.Errorf("%s answered a stranger with %s", path, other.Status)
				}
			}
		}

		b.request(http.MethodPost, "/login", fields("key", key, "next", page))
		wantInOrder(t, b.submit("winner", "tie"), "My secret.", "Your vote is in")
		if r := s.record(one.id); r.NumBattles != 1 {
			t.Errorf("the ballot from before signing in counted %d times", r.NumBattles)
		}
		b.request(http.MethodPost, "/logout", "")
		wantNone(t, b.open("/chats")+b.open(page), "My secret.")
		phone := browserOf(t, s.URL, key)
		wantInOrder(t, phone.open("/chats"), "My secret.")
		wantInOrder(t, phone.submit(), "No chats yet") // its first form deletes
	}, openVoting)
}

func TestAVisitorsCookieCannotPassForAPerson(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	b, at := newBrowser(t, s.URL), must(url.Parse(s.URL))
	b.http.Jar.SetCookies(at, []*http.Cookie{{Name: "gauntlet_voter_" + at.Port(), Value: "person-1"}})
	s.deploy("One.", "Two.")
	b.open("/")
	b.submit("message", "Hello!")
	b.submit("winner", "a")
	if voters := must(s.Voters(t.Context(), "")); len(voters) != 1 || !strings.HasPrefix(voters[0].Name, "browser-") {
		t.Errorf("got the voters %v, want one browser", voters)
	}
}

func TestChatsAreBoundedForgottenAndExpired(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, one := t.Context(), s.deploy("One.", "Two.")[0]
		db, _ := s.readers()
		age := func(ctx context.Context, table, column string) {
			must(db.Pool().ExecContext(ctx, fmt.Sprintf("update %s set %s = %[2]s - $1", table, column), (31 * 24 * time.Hour).Milliseconds()))
		}
		b := newBrowser(t, s.URL)
		b.open("/")
		long := strings.Repeat("é", chat.MaxMessage+1)
		wantInOrder(t, b.submit("message", long), "50,001 characters", long+"</textarea>")

		b.submit("message", "Forget this.")
		b.submit("winner", "a")
		must(s.Forget(ctx, arena.Voter{App: account.VisitorsApp, Name: must(s.Voters(ctx, ""))[0].Name}))
		if wantInOrder(t, b.open("/chats"), "No chats yet"); stored(s.data, "Forget this.") {
			t.Error("a forgotten chat is still on the disk")
		}

		b.open("/")
		b.submit("message", "A bygone word.")
		age(ctx, "votes", "created_at")
		eventually(t, "the ballot expires", func() bool {
			var open int
			must(0, db.Pool().QueryRowContext(ctx, "select count(*) from votes where winner = ''").Scan(&open))
			return open == 0
		})
		if wantInOrder(t, b.submit("winner", "b"), "did not count", "your pick"); s.record(one.id).NumBattles != 1 {
			t.Error("a vote on an expired ballot counted")
		}

		age(ctx, "chats", "updated_at")
		b.open("/")
		b.submit("message", "A recent word.")
		eventually(t, "the old chat is gone, from the disk too", func() bool {
			return !strings.Contains(b.open("/chats"), "bygone") && !stored(s.data, "bygone")
		})
		wantInOrder(t, b.body, "A recent word.")
	}, openVoting, func(s *settings.Settings) { s.Arena.Retention.Duration = 30 * 24 * time.Hour })
}
