package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/live"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// priced names a hosted model whose every request counts 9 tokens in and 5 out, and so costs 0.059 a thousand.
func priced(t *testing.T, name string) (*assistant, option) {
	a := &assistant{text: name}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	return a, func(s *settings.Settings) {
		if s.Endpoints == nil {
			s.Endpoints = map[string]settings.Endpoint{}
		}
		s.Endpoints[name] = settings.Endpoint{URL: server.URL, Model: name, Dialect: "openai", InputPrice: 1, OutputPrice: 10}
	}
}

func (r remote) deployRecipe(recipe string) submission.ID {
	return r.await(r.submit(recipe), lease.Deployed).SubmissionID
}

// awaitMeasured returns a submission's figures once they are of so many replies.
func (r remote) awaitMeasured(t *testing.T, id submission.ID, replies int64) (f live.Figures) {
	t.Helper()
	eventually(t, fmt.Sprint(id, " has ", replies, " measured replies"), func() bool {
		f = *r.record(id).Live
		return f.Replies == replies
	})
	return f
}

func TestLiveFiguresAddUpOverReplicasAndRestarts(t *testing.T) {
	t.Parallel()
	_, hosted := priced(t, "hosted")
	both := twoReplicas(t, storetest.NewPostgres(t), hosted)
	s := both[0]
	one, three := s.deployRecipe(`{endpoint: hosted}`), s.deployRecipe(`{endpoint: hosted, generation_params: {best_of: 3}}`)
	free := s.deploy("Free.")[0]
	if f := *s.record(one).Live; f != (live.Figures{}) {
		t.Errorf("got %s before any user has asked", asJSON(f))
	}
	for _, replica := range both {
		for _, id := range []submission.ID{one, three, free.id} {
			chatWith(t, replica.Client, id, greeting+`,"stream":true`)
		}
	}
	chatWith(t, s.as("dev", account.Developer), "champion", greeting)
	must(s.Chat(t.Context(), one, hello))
	free.fail()
	chatWith(t, s.Client, free.id, greeting)
	both[1].stop()
	s.restart()

	for id, cost := range map[submission.ID]float64{one: 0.059, three: 0.177} {
		f := s.awaitMeasured(t, id, 2)
		if *f.CostPerThousand != cost || *f.FailureRate != 0 || *f.FirstTokenP50 > *f.LatencyP50 || *f.LatencyP50 > *f.LatencyP95 {
			t.Errorf("%s has %s, want a cost of %v", id, asJSON(f), cost)
		}
	}
	if f := s.awaitMeasured(t, free.id, 2); f.CostPerThousand != nil || *f.FailureRate != 0.333 {
		t.Errorf("got %s, want no cost, and one failure in three", asJSON(f))
	}
	wantInOrder(t, browserOf(t, s.URL, s.Key).open("/leaderboard.csv"), "failure_rate,cost_per_1000_replies", ",0,0.059")
}

func TestTheFirstTokenIsTimedApartFromTheRest(t *testing.T) {
	t.Parallel()
	s, model := start(t), enginetest.New(t, engine.OpenAI)
	id := s.deployRecipe(fmt.Sprintf(`{endpoint: {url: %q, model: m, dialect: openai}}`, model.URL))
	const pause = 100 * time.Millisecond
	heard := make(chan struct{})
	model.SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Between: sync.OnceFunc(func() {
			<-heard
			time.Sleep(pause)
		})}
	})
	request := must(http.NewRequest(http.MethodPost, s.URL+"/v1/chat/completions", strings.NewReader(`{"model":"champion","stream":true,`+greeting+`}`)))
	request.Header.Set("Authorization", "Bearer "+s.Key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	close(heard)
	must(io.ReadAll(response.Body))
	// Each figure is within 3%.
	if f := s.awaitMeasured(t, id, 1); *f.LatencyP50*1.03-*f.FirstTokenP50*0.97 < pause.Seconds() {
		t.Errorf("got %s, though the rest came %s later", asJSON(f), pause)
	}
}

func TestRecipesOnOneEnginePayForTheSlotsThatTheyHold(t *testing.T) {
	t.Parallel()
	const price, slots = 3600, 4 // so a slot costs 0.25 a second
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Runtime.GPUHourPrice, s.Runtime.Slots = price, slots })
	var ids []submission.ID
	for _, bestOf := range []float64{1, 4} {
		id := s.deployRecipe(fmt.Sprintf(`{model_repo: %s, formatter: ChatML, generation_params: {max_input_tokens: 256, max_output_tokens: 64, best_of: %v}}`, tinyRepo, bestOf))
		chatWith(t, s.Client, id, greeting)
		f := s.awaitMeasured(t, id, 1)
		t.Log(asJSON(f))
		ids = append(ids, id)
		if held := *f.CostPerThousand / 1000 / 0.25 / bestOf; held <= 0 || held > *f.LatencyP50*1.03 {
			t.Errorf("best of %v pays for %v s of each slot, and took %v s", bestOf, held, *f.LatencyP50)
		}
	}
	eventually(t, "a short reply's first token is timed in a battle", func() bool {
		voteOnce(t, s.Client, func(api.Battle) api.Vote { return api.Vote{Winner: arena.Tie} })
		return s.record(ids[0]).Live.FirstTokenP50 != nil
	})
}

func TestNoFigureTellsWhoWroteAReplyThatAwaitsItsVote(t *testing.T) {
	cut, first := priced(t, "cut")
	_, second := priced(t, "whole")
	eachDatabase(t, func(t *testing.T, s *server) {
		ids := []submission.ID{s.deployRecipe(`{endpoint: cut}`), s.deployRecipe(`{endpoint: whole}`)}
		cut.finish.Store("length")
		voted, _ := battleFor(t, s.Client, "ada"), battleFor(t, s.Client, "bo")
		s.restart() // which saves all that was counted
		for _, id := range ids {
			if r := s.record(id); asJSON(r.Live) != asJSON(live.Figures{FailureRate: new(0.0)}) || r.CutOffShare != nil {
				t.Errorf("%s shows %s before a vote", id, asJSON(r.Live))
			}
		}

		for range 2 {
			must(s.Vote(t.Context(), *voted.ID, api.Vote{Winner: arena.Tie}))
		}
		s.restart()
		if f := *s.record(ids[0]).Live; f.Replies != 1 || *f.CutOffShare != 1 || *f.CostPerThousand != 0.059 || f.FirstTokenP50 == nil {
			t.Errorf("got %s, want the reply that had its vote", asJSON(f))
		}

		s.restart(func(s *settings.Settings) { s.Arena.BattleLife.Duration = 1 })
		if s.awaitMeasured(t, ids[1], 2); *s.record(ids[0]).CutOffShare != 1 || *s.record(ids[1]).CutOffShare != 0 {
			t.Error("want every reply of the one cut off, and none of the other")
		}
		must(s.Deactivate(t.Context(), ids[1]))
		for _, r := range must(client.Client{URL: s.URL}.Leaderboard(t.Context(), nil)) {
			if shown := r.Live != nil || r.CutOffShare != nil; shown == (r.Status == lease.Deployed) {
				t.Errorf("a visitor gets %s of one that is %s", asJSON(r.Live), r.Status)
			}
		}
	}, first, second, openVoting)
}

func TestASwipeIsMeasuredOnlyOnceItsChatHasGoneOn(t *testing.T) {
	t.Parallel()
	_, first := priced(t, "one")
	_, second := priced(t, "two")
	s := start(t, first, second)
	ids := map[string]submission.ID{"one": s.deployRecipe(`{endpoint: one}`), "two": s.deployRecipe(`{endpoint: two}`)}
	const opening = `"user":"ada","messages":[{"role":"user","content":"Hi."}`
	author, _, _, _ := firstChoice(chatWith(t, s.Client, "arena:swipe", opening+`]`))
	s.restart() // which saves all that was counted
	if one, two := s.record(ids["one"]).Live, s.record(ids["two"]).Live; asJSON(one) != asJSON(two) || one.FailureRate == nil {
		t.Errorf("got %s and %s, want the request counted for both alike", asJSON(one), asJSON(two))
	}
	chatWith(t, s.Client, "arena:swipe", opening+fmt.Sprintf(`,{"role":"assistant","content":%q},{"role":"user","content":"And?"}]`, author))
	if f := s.awaitMeasured(t, ids[author], 1); *f.CostPerThousand != 0.059 {
		t.Errorf("got %s", asJSON(f))
	}
}

func TestAnEndpointsNewPricesAreNotChargedForItsFormerModel(t *testing.T) {
	t.Parallel()
	_, hosted := priced(t, "hosted")
	s := start(t, hosted)
	former := s.deployRecipe(`{endpoint: hosted}`)
	chatWith(t, s.Client, former, greeting)
	s.restart(func(s *settings.Settings) {
		cheaper := s.Endpoints["hosted"]
		cheaper.Model, cheaper.InputPrice, cheaper.OutputPrice = "mini", 0.1, 1
		s.Endpoints["hosted"] = cheaper
	})
	mini := s.deployRecipe(`{endpoint: hosted}`)
	chatWith(t, s.Client, former, greeting)
	chatWith(t, s.Client, mini, greeting)
	if old, now := *s.awaitMeasured(t, former, 2).CostPerThousand, *s.awaitMeasured(t, mini, 1).CostPerThousand; old != 0.059 || now != 0.0059 {
		t.Errorf("got the costs %v and %v, want the second a tenth of the first", old, now)
	}
}
