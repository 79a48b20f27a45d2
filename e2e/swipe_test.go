package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// A swiper is a person at a chat client whose model is arena:swipe.
type swiper struct {
	t        *testing.T
	app      client.Client
	user     string
	messages []prompt.ChatMessage
	last     answer
}

func newSwiper(t *testing.T, app client.Client, user string) *swiper {
	return &swiper{t: t, app: app, user: user, messages: []prompt.ChatMessage{{Role: prompt.System, Content: "You are Ada."}, {Role: prompt.User, Content: "Hello!"}}}
}

func (s *swiper) fields() string {
	return fmt.Sprintf(`"stream":true,"user":%q,"messages":%s`, s.user, asJSON(s.messages))
}

// reply asks for a reply to the newest message, or regenerates it.
func (s *swiper) reply(headers ...string) string {
	s.last = chatWith(s.t, s.app, "arena:swipe", s.fields(), headers...)
	text, _, _, _ := firstChoice(s.last)
	return text
}

// keep goes on from a reply, and returns the next.
func (s *swiper) keep(text string) string {
	return s.say(text, fmt.Sprint("And then? ", len(s.messages)))
}

// say sends a message after a reply.
func (s *swiper) say(reply, message string, headers ...string) string {
	s.messages = append(s.messages,
		prompt.ChatMessage{Role: prompt.Assistant, Content: prompt.Content(reply)},
		prompt.ChatMessage{Role: prompt.User, Content: prompt.Content(message)})
	return s.reply(headers...)
}

// firstFrom starts new chats until one's first reply is this text.
func firstFrom(t *testing.T, app client.Client, text string) (s *swiper) {
	eventually(t, text+" comes first", func() bool {
		s = newSwiper(t, app, fmt.Sprint(time.Now().UnixNano()))
		return s.reply() == text
	})
	return s
}

func (r remote) wantScore(c *contestant, wins, battles int64, why string) {
	r.t.Helper()
	if got := r.record(c.id); got.NumWins != wins || got.NumBattles != battles {
		r.t.Fatalf("after %s, %s has %d wins in %d battles, want %d in %d", why, c.text, got.NumWins, got.NumBattles, wins, battles)
	}
}

func TestTheReplyThatAChatGoesOnFromWins(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, app := s.deploy("Champion.", "Challenger."), s.as("chat-app", account.App)
		const turns = 60
		kim, firsts := newSwiper(t, app, "kim"), map[string]int{}
		for first := kim.reply(); len(kim.messages) <= 2*turns; first = kim.keep("Challenger.") {
			firsts[first]++
			kim.messages[0].Content += prompt.Content(strings.Repeat("!", min(1, len(kim.messages)-2))) // past the opening, as with a clock in it
			if len(kim.messages) == 4 {
				s.restart()
				kim.app.URL = s.URL
			}
			if second := kim.reply(); first == second || second == "" {
				t.Fatalf("got %q, and then %s", first, kim.last.body)
			}
		}
		s.wantScore(all[1], turns, turns, "keeping the challenger's")
		if firsts["Champion."] < 7 || firsts["Challenger."] < 7 { // a fair coin does so once in ten billion runs
			t.Errorf("the first replies were %v", firsts)
		}
		if score := s.record(all[1].id).Trial; score.Wins != 10 {
			t.Errorf("the trial is %+v, want this voter's first ten votes", score)
		}
		eventually(t, "the regenerates are counted", func() bool {
			rate := s.record(all[1].id).RegenerateRate
			return rate != nil && rate.Value == 1 && rate.Lower < 1 && rate.Replies == int64(firsts["Challenger."])
		})
		exported := func(format, source string) string {
			return string(must(io.ReadAll(must(s.Export(t.Context(), url.Values{"format": {format}, "source": {source}, "limit": {"1"}})))))
		}
		wantInOrder(t, exported("votes", "swipe"), "Hello!", `"source":"swipe"`)
		wantInOrder(t, exported("pairs", "swipe"), "Hello!", "chosen", "Challenger.", "rejected", "Champion.")
		wantNone(t, exported("votes", "ballot"), "Hello!")
	})
}

func TestAStopLosesNoCountOfSwipes(t *testing.T) {
	t.Parallel()
	s := start(t)
	challenger := s.deploy("Champion.", "Challenger.")[1]
	firstFrom(t, s.Client, "Challenger.").keep("Challenger.")
	s.restart()
	if r := s.record(challenger.id); r.RegenerateRate == nil || r.RegenerateRate.Replies != 1 || r.Trial.Battles != 1 {
		t.Errorf("got the rate %+v and the trial %+v, want one reply in each", r.RegenerateRate, r.Trial)
	}
}

func TestUsersWhoAlwaysKeepTheLaterReplyAreNotSetAside(t *testing.T) {
	t.Parallel()
	s := start(t, endlessTrials)
	all, app := s.deploy("Champion.", "Challenger."), s.as("chat-app", account.App)
	for user := range 25 {
		u := newSwiper(t, app, fmt.Sprint(user))
		u.reply()
		u.keep(u.reply())
	}
	if trial := s.record(all[1].id).Trial; trial.Wins+trial.Losses != 25 || trial.Stalled {
		t.Errorf("the trial is %+v", trial)
	}
}

func TestASwipeGoesOnAtAnotherReplica(t *testing.T) {
	t.Parallel()
	servers := twoReplicas(t, storetest.NewPostgres(t))
	all := servers[0].deploy("Champion.", "Challenger.")
	kim := firstFrom(t, servers[0].as("chat-app", account.App), "Challenger.")
	kim.app.URL = servers[1].URL
	second := kim.reply()
	kim.app.URL = servers[0].URL
	kim.keep(second)
	servers[1].wantScore(all[0], 1, 1, "a regenerate at the other replica")
}

func TestOnlyAChoiceBetweenTwoWholeRepliesIsAVote(t *testing.T) {
	t.Parallel()
	s := start(t)
	all, app := s.deploy("Champion.", "Challenger."), s.as("chat-app", account.App)
	challenger := all[1]
	for why, chat := range map[string]func(*swiper){
		"no regenerate": func(u *swiper) { u.keep("Champion.") },
		"an edit":       func(u *swiper) { u.keep(u.reply() + " Or not.") },
		"a third reply": func(u *swiper) { u.reply(); u.keep(u.reply()) },
		"a new chat with the same opening": func(u *swiper) {
			u.user += ", in a new chat"
			u.reply("X-OpenWebUI-Chat-Id", "one")
			second := u.reply("X-OpenWebUI-Chat-Id", "two")
			u.say(second, "Oh.", "X-OpenWebUI-Chat-Id", "two")
		},
		"a guided regenerate": func(u *swiper) { u.say(u.reply(), "More Concise") },
		"a client's retry":    func(u *swiper) { u.keep(u.reply("X-Stainless-Retry-Count", "1")) },
		"another's messages":  func(u *swiper) { u.user += "'s friend"; u.keep(u.reply()) },
		"another app":         func(u *swiper) { u.app = s.as("other-app", account.App); u.keep(u.reply()) },
		"another character":   func(u *swiper) { u.messages[0].Content = "You are Bo."; u.keep(u.reply()) },
		"two strangers' same opening": func(u *swiper) {
			u.user = ""
			if first, second := u.reply(), u.reply(); first != second {
				u.keep(first)
				return
			}
			t.Error("the rival did not answer")
		},
		"a stand-in": func(u *swiper) {
			challenger.fail()
			defer challenger.behave()
			if second := u.reply(); second != "Champion." || s.record(challenger.id).Trial.Failures != 1 {
				t.Errorf("got %s, and the trial %+v", u.last.body, s.record(challenger.id).Trial)
			}
			u.keep("Champion.")
		},
		"a cancelled reply, and its retry": func(u *swiper) {
			ctx, cancel := context.WithCancel(t.Context())
			challenger.SetReply(func(call enginetest.Call) enginetest.Answer {
				cancel()
				return untilAbandoned(call)
			})
			req := must(http.NewRequestWithContext(ctx, http.MethodPost, app.URL+"/v1/chat/completions", strings.NewReader(`{"model":"arena:swipe",`+u.fields()+"}")))
			req.Header.Set("Authorization", "Bearer "+app.Key)
			if resp, err := http.DefaultClient.Do(req); err == nil {
				t.Errorf("the request ended with %s (%v)", resp.Status, resp.Body.Close())
			}
			challenger.behave()
			u.keep(u.reply())
		},
		"a repeated Idempotency-Key": func(u *swiper) {
			u.keep("Champion.")
			u.messages[len(u.messages)-1].Content = "Once?"
			if first, second := u.reply("Idempotency-Key", "once"), u.reply("Idempotency-Key", "once"); first != second {
				t.Errorf("got %q, and then %q", first, second)
			}
			u.keep("Champion.")
		},
		"being forgotten": func(u *swiper) {
			second := u.reply()
			must(s.Forget(t.Context(), arena.Voter{App: "chat-app", Name: u.user}))
			u.keep(second)
		},
	} {
		chat(firstFrom(t, app, "Champion."))
		s.wantScore(challenger, 0, 0, why)
	}

	u := firstFrom(t, app, "Champion.")
	sideRequests := func(shown prompt.Content) {
		for _, messages := range [][]prompt.ChatMessage{
			{{Role: prompt.User, Content: "### Task:\nGive a title.\nUSER: Hello!\nASSISTANT: " + shown}},
			{{Role: prompt.User, Content: "Tag this: " + shown}},
			slices.Concat(u.messages, []prompt.ChatMessage{{Role: prompt.Assistant, Content: shown}, {Role: prompt.System, Content: "Sum up the chat."}}),
		} {
			(&swiper{t: t, app: app, user: u.user, messages: messages}).reply()
		}
	}
	sideRequests("Champion.")
	sideRequests(prompt.Content(u.reply()))
	s.wantScore(challenger, 0, 0, "side requests")
	u.keep("Champion.")
	s.wantScore(all[0], 1, 1, "going back to the first reply")

	u.user, u.messages[len(u.messages)-1].Content = "", "Who am I?" // the strangers may have left their next message open
	u.reply()
	u.reply()
	u.keep("Challenger.")
	s.wantScore(challenger, 1, 2, "a later turn with no user")
}

func TestSwipesKeepToTheBattleShareAndExpire(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Arena.BattleShare = 0 })
	all, kim := s.deploy("Champion.", "Challenger."), newSwiper(t, s.Client, "kim")
	for turn := range 8 {
		if got := kim.keep("Champion."); got != "Champion." || turn < 2 && kim.reply() != got {
			t.Fatalf("with no share for battles, got %s", kim.last.body)
		}
	}
	counted := func(replies int64, rate float64) func() bool {
		return func() bool {
			got := s.record(all[0].id).RegenerateRate
			return got != nil && got.Replies == replies && got.Value == rate
		}
	}
	eventually(t, "all but the open turn are counted", counted(7, 0.2857))
	s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = time.Millisecond })
	eventually(t, "the open turn has expired", counted(8, 0.25))

	s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = 0 })
	bo := newSwiper(t, s.Client, "bo")
	bo.keep(bo.say(bo.reply(), "Add Details"))
	eventually(t, "a guided regenerate counts as one, and its answer as no first reply", counted(9, 0.3333))
}

func TestASwipeIsBlindAndNeitherThinkingNorToolCallsDecide(t *testing.T) {
	t.Parallel()
	s := start(t)
	one, other := s.deployAssistant(engine.VLLM, "Same.", ""), s.deployAssistant(engine.OpenAI, "Same.", "")
	w := &witness{seen: map[string]bool{}}
	for user := range 8 {
		u := newSwiper(t, s.Client, fmt.Sprint(user))
		for range 2 {
			u.reply()
			w.see(u.last)
			wantNone(t, u.last.body, thought, string(one.id), string(other.id))
		}
		u.keep("Same.")
	}
	w.wantAlike(t, "the swipes", "200 OK", "Same.")

	rain := `"user":"ann","n":1,"tools":` + weather + `,"messages":[{"role":"user","content":"Rain?"}`
	for range 2 {
		wantNone(t, chatWith(t, s.Client, "arena", rain+"]").body, "toolu_1", `"index":1`)
	}
	chatWith(t, s.Client, "arena", rain+`,{"role":"assistant","content":"Same."},{"role":"user","content":"Oh."}]`)
	if n := s.record(one.id).NumBattles; n != 0 {
		t.Errorf("equal replies and tool calls gave %d votes", n)
	}
}

func TestAChatClientGetsOneReplyFromAStreamedArena(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.deploy("Yes, come in.", "No, go away.")
	for _, n := range []string{"1", "null"} {
		got := chatWith(t, s.Client, "arena", greeting+`,"stream":true,"n":`+n)
		if text, _, _, finish := firstChoice(got); text != "Yes, come in." && text != "No, go away." || finish != "stop" {
			t.Errorf("with n of %s, got %s", n, got.body)
		}
		if both := strings.Contains(got.body, "Yes") && strings.Contains(got.body, "No, go"); both != (n == "null") {
			t.Errorf("with n of %s, got %s", n, got.body)
		}
	}
	got := chatWith(t, s.Client, "arena", greeting+`,"stream":true,"user":"sam"`)
	if text, _, _, _ := firstChoice(got); !strings.Contains(text, "Yes, come in.") || !strings.Contains(text, "No, go away.") {
		t.Errorf("an app that names its voter must get a chunk for each choice, but got %s", got.body)
	}
}

func TestAThumbOnASingleReplyReachesItsAuthorOnceItsTurnIsClosed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		all, app := s.deploy("Champion.", "Challenger."), s.as("chat-app", account.App)
		thumb := func(c client.Client, reply answer, voter string, up bool) answer {
			id := gjson.Get(strings.TrimPrefix(reply.body, "data: "), "id").Str
			body := fmt.Sprintf(`{"voter":%q,"thumbs_up":%v,"text":"Hm."}`, voter, up)
			return call(t, c, http.MethodPost, "/api/v1/replies/"+cmp.Or(id, "none")+"/feedback", body, "Content-Type", "application/json")
		}
		want := func(c *contestant, thumbs string) {
			t.Helper()
			wantJSON(t, gjson.Get(call(t, s.Client, http.MethodGet, "/api/v1/submissions/"+string(c.id)+"/feedback", "").body, "[thumbs_up,thumbs_down,rows.#]").Raw, thumbs)
		}
		plain := chatWith(t, app, "champion", greeting)
		wantRefusal(t, thumb(app, plain, "kim", true), http.StatusNotFound, "reply_not_found")
		wantRefusal(t, thumb(s.as("other-app", account.App), plain, "", true), http.StatusNotFound, "reply_not_found")
		thumb(app, plain, "", false)
		thumb(app, plain, "", true)
		want(all[0], "[1,0,1]")

		u := firstFrom(t, app, "Challenger.")
		thumb(app, u.last, u.user, false)
		second := u.reply()
		later := u.last
		want(all[1], "[0,0,0]")
		u.keep(second)
		want(all[1], "[0,1,1]")
		thumb(app, later, u.user, true)
		want(all[0], "[2,0,2]")
		must(s.Forget(t.Context(), arena.Voter{App: "chat-app", Name: u.user}))
		want(all[0], "[1,0,1]")
	})
}

func TestASwipeStaysInItsKeysArena(t *testing.T) {
	t.Parallel()
	s := start(t, twoWords(t))
	must(s.storedArenas().Create(t.Context(), anOperator, "other", arena.Settings{}))
	other, ours := s.adminIn("other"), s.deploy("Champion.", "Challenger.")
	theirs := other.deployNamed("one")
	other.deployNamed("two")
	u := firstFrom(t, s.as("chat-app", account.App), "Champion.")
	u.reply()
	namesake := newSwiper(t, other.as("chat-app", account.App), u.user)
	if got := namesake.reply(); got != "one" && got != "two" {
		t.Errorf("the other arena answered %s", namesake.last.body)
	}
	namesake.keep(namesake.reply())
	s.wantScore(ours[1], 0, 0, "a vote in another arena")
	u.keep("Challenger.")
	s.wantScore(ours[1], 1, 1, "a vote in its own")
	if n := other.record(theirs).NumBattles; n != 1 {
		t.Errorf("the other arena has %d votes, want its one", n)
	}
}

func TestTheRealEngineStreamsASwipe(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t))
	var id submission.ID
	for seed := range 2 {
		id = s.submit(fmt.Sprintf(`{model_repo: test/tiny, generation_params: {max_input_tokens: 256, max_output_tokens: 24, seed: %d}}`, seed+1))
		s.await(id, lease.Deployed)
	}
	kim := newSwiper(t, s.Client, "kim")
	first, second := kim.reply(), kim.reply()
	if chunks := strings.Count(kim.last.body, `"delta"`); first == second || chunks < 3 {
		t.Fatalf("got %q, and then %q in %d chunks", first, second, chunks)
	}
	kim.keep(second)
	if n := s.record(id).NumBattles; n != 1 {
		t.Errorf("got %d votes, want 1", n)
	}
}
