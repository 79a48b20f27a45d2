package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
)

// hostedAPI speaks OpenAI's protocol. Its model "judge" prefers a reply with more stars, and any other answers with as many as its name has letters.
type hostedAPI struct {
	URL string

	mu    sync.Mutex
	calls map[string]int // by model
	// intercept may answer a call itself, and then reports true.
	intercept atomic.Pointer[func(w http.ResponseWriter, r *http.Request, model, asked string) bool]
}

func newHostedAPI(t testing.TB) *hostedAPI {
	p := &hostedAPI{calls: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		model, asked := gjson.GetBytes(body, "model").Str, gjson.GetBytes(body, "messages.@reverse.0.content").Str
		if intercept := p.intercept.Load(); intercept != nil && (*intercept)(w, r, model, asked) {
			return
		}
		p.mu.Lock()
		p.calls[model]++
		p.mu.Unlock()
		text := fmt.Sprintf("(%s) to %s", strings.Repeat("★", len(model)), asked)
		if model == "judge" {
			text = asJSON(map[string]string{"reason": "It has more stars.", "winner": starrier(asked)})
		}
		answerWith(w, r, body, text)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

func answerWith(w http.ResponseWriter, _ *http.Request, request []byte, text string) {
	const usage = `"usage":{"prompt_tokens":100,"completion_tokens":10}`
	if gjson.GetBytes(request, "stream").Bool() {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%s},\"finish_reason\":\"stop\"}],%s}\n\ndata: [DONE]\n\n", asJSON(text), usage)
		return
	}
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%s},"finish_reason":"stop"}],%s}`, asJSON(text), usage)
}

func starrier(question string) string {
	runs := strings.FieldsFunc(question, func(r rune) bool { return r != '★' })
	switch {
	case len(runs) != 2 || len(runs[0]) == len(runs[1]):
		return "tie"
	case len(runs[0]) > len(runs[1]):
		return "A"
	}
	return "B"
}

func (p *hostedAPI) count(model string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[model]
}

var hostedModels = []string{"s", "mm", "lll", "xxxx", "judge"}

// endpoints gives the server one for each of its models, under its name.
func (p *hostedAPI) endpoints(s *settings.Settings) {
	s.Endpoints = map[string]settings.Endpoint{}
	for _, model := range hostedModels {
		s.Endpoints[model] = settings.Endpoint{URL: p.URL, Model: model, Dialect: "openai", InputPrice: 1, OutputPrice: 10}
	}
}

// environment is [hostedAPI.endpoints] for a process.
func (p *hostedAPI) environment() (env []string) {
	for _, model := range hostedModels {
		prefix := "GAUNTLET_ENDPOINTS_" + strings.ToUpper(model)
		env = append(env, prefix+"_URL="+p.URL, prefix+"_MODEL="+model, prefix+"_DIALECT=openai")
	}
	return env
}

// comparing asks for a comparison of endpoints, or of recipes in JSON, on so many prompts.
func comparing(prompts int, models ...string) comparison.Spec {
	spec := comparison.Spec{Judge: "endpoint:judge"}
	for _, model := range models {
		if !strings.HasPrefix(model, "{") {
			model = `{"endpoint": "` + model + `"}`
		}
		spec.Models = append(spec.Models, comparison.ModelSpec{Recipe: json.RawMessage(model)})
	}
	for i := range prompts {
		spec.Prompts = append(spec.Prompts, promptset.Prompt{Text: fmt.Sprintf("question %d.", i+1)})
	}
	return spec
}

func (r remote) awaitComparison(id comparison.ID, want comparison.State) (c comparison.Comparison) {
	r.t.Helper()
	eventually(r.t, "the comparison stops running", func() bool {
		c = must(r.Comparison(r.t.Context(), id))
		return c.State != comparison.Running
	})
	if c.State != want {
		r.t.Fatalf("it is %s (%s), want %s", c.State, c.Reason, want)
	}
	return c
}

func (r remote) compare(spec comparison.Spec) comparison.Comparison {
	r.t.Helper()
	want := comparison.Done
	if spec.Judge == comparison.People {
		want = comparison.Voting
	}
	return r.awaitComparison(must(r.Compare(r.t.Context(), spec)).ID, want)
}

func TestAnAddedModelPaysOnlyForItselfAndNothingLiveIsTouched(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		p := newHostedAPI(t)
		s.restart(p.endpoints)
		champion := s.deploy("Hi.")[0].id
		if plan := s.compare(comparing(10, "s", "mm")).Plan; plan.Replies != 20 || plan.Judgments != 20 || plan.Cost == nil || *plan.Cost <= 0 {
			t.Errorf("the first plan is %+v", plan)
		}
		if plan := s.compare(comparing(10, "s", "mm", "lll")).Plan; plan.Replies != 10 || plan.Reused != 20 {
			t.Errorf("the second plan is %+v", plan)
		}
		if p.count("s") != 10 || p.count("mm") != 10 || p.count("lll") != 10 || p.count("judge") != 60 {
			t.Errorf("got the calls %v, want each reply and each order of each pair once", p.calls)
		}
		if all := must(s.List(t.Context(), "")); len(all) != 1 || !all[0].IsChampion || all[0].SubmissionID != champion || all[0].NumBattles != 0 {
			t.Errorf("got %+v, want the champion alone and as it was", all)
		}

		other := remote{Client: s.as("other", account.Developer), t: t}
		other.compare(comparing(10, "s", "mm"))
		if p.count("s") != 20 {
			t.Errorf("another owner's comparison made %d calls, want its own ten", p.count("s")-10)
		}
	})
}

func TestAComparisonIsPrivateCountsInQuotasAndExpires(t *testing.T) {
	t.Parallel()
	p, ctx := newHostedAPI(t), t.Context()
	s := start(t, p.endpoints, func(s *settings.Settings) { s.Limits.SubmissionsPerDay = 1 })
	ann, bob := remote{Client: s.as("ann", account.Developer), t: t}, s.as("bob", account.Developer)
	id := ann.compare(comparing(3, "s", "mm")).ID
	wantProblem(t, errOf(ann.Compare(ctx, comparing(4, "s", "mm"))), http.StatusTooManyRequests, "daily_quota")
	for _, err := range []error{errOf(bob.Comparison(ctx, id)), errOf(bob.CancelComparison(ctx, id)), errOf(bob.DeleteComparison(ctx, id))} {
		wantProblem(t, err, http.StatusNotFound, "comparison_not_found")
	}
	if len(must(bob.Comparisons(ctx))) != 0 || len(must(s.Comparisons(ctx))) != 1 || !stored(s.data, "question 2.") {
		t.Error("want it stored, and listed for an admin but not for another developer")
	}

	s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = time.Millisecond })
	eventually(t, "its text is off the disk", func() bool {
		return must(s.Comparison(ctx, id)).Expired && !stored(s.data, "question 2.") && !stored(s.data, "more stars")
	})
	must(s.DeleteComparison(ctx, id))
	wantProblem(t, errOf(s.Comparison(ctx, id)), http.StatusNotFound, "comparison_not_found")
}

func TestAfterAKillTheSameComparisonGoesOnAndRepeatsNoFinishedCall(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		p, spec := newHostedAPI(t), comparing(30, "s", "mm")
		var hung atomic.Int64
		p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, model, asked string) bool {
			if model != "judge" || !strings.Contains(asked, "question 30.") {
				return false
			}
			hung.Add(1)
			<-r.Context().Done()
			return true
		}))
		env := p.environment()
		if strings.HasPrefix(location, "postgres") {
			env = append(env, "GAUNTLET_DATABASE_URL="+location)
		}
		first := launch(t, env, "serve")
		id := must(first.Compare(t.Context(), spec)).ID
		eventually(t, "all but the hung calls are stored", func() bool {
			progress := must(first.Comparison(t.Context(), id)).Progress
			return hung.Load() == 2 && progress != nil && progress.Done == progress.Total-2
		})
		first.signal(syscall.SIGKILL)
		p.intercept.Store(nil)

		first.run()
		if again := must(first.Compare(t.Context(), spec)); again.ID != id && again.Plan.Replies > 0 { // it may have ended already
			t.Errorf("got %+v, want the same comparison", again)
		}
		first.awaitComparison(id, comparison.Done)
		if p.count("s") != 30 || p.count("mm") != 30 || p.count("judge") != 60 {
			t.Errorf("got the calls %v", p.calls)
		}
	})
}

func TestAnOutageIsNoModelsLossAndTheSameRequestGoesOnAfterIt(t *testing.T) {
	t.Parallel()
	p, spec := newHostedAPI(t), comparing(5, "s", "mm")
	s := start(t, p.endpoints)
	p.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, model, _ string) bool {
		if model == "mm" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return model == "mm"
	}))
	failed := s.awaitComparison(must(s.Compare(t.Context(), spec)).ID, comparison.Failed)
	wantInOrder(t, failed.Reason, "mm: ", "HTTP 503")
	p.intercept.Store(nil)
	if done := s.compare(spec); done.ID != failed.ID || p.count("s") != 5 || p.count("mm") != 5 {
		t.Errorf("got %s after %s, with the calls %v", done.ID, failed.ID, p.calls)
	}
}

func TestABadComparisonIsRefusedBeforeAnythingIsSpent(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	s := start(t, p.endpoints)
	dev, theirs := s.as("dev", account.Developer), s.deploy("One.", "Two.")[1].id
	for want, spoil := range map[string]func(*comparison.Spec){
		"2 to 64 models":       func(c *comparison.Spec) { c.Models = c.Models[:1] },
		"prompt 2: ":           func(c *comparison.Spec) { c.Prompts[1].Text = "" },
		`both have the id "1"`: func(c *comparison.Spec) { c.Prompts[1].ID = "1" },
		"the judge: ":          func(c *comparison.Spec) { c.Judge = "endpoint:none" },
		"only an admin of the arena default may submit": func(c *comparison.Spec) { c.Judge = "/srv/judge.gguf" },
		"none of your submissions":                      func(c *comparison.Spec) { c.Models[1] = comparison.ModelSpec{Submission: string(theirs)} },
		`no reply to the prompt "2"`: func(c *comparison.Spec) {
			c.Models[1] = comparison.ModelSpec{Replies: []promptset.Reply{{ID: "1", Text: "Hi."}}}
		},
		"exactly one of recipe, subm": func(c *comparison.Spec) { c.Models[1].Submission = "champion" },
	} {
		spec := comparing(2, "s", "mm")
		spoil(&spec)
		if _, err := dev.Compare(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if len(p.calls) > 0 || len(must(s.Comparisons(t.Context()))) > 0 {
		t.Errorf("got the calls %v", p.calls)
	}
}

func TestModelsCompareOneAtATimeOnAMachineThatHoldsOne(t *testing.T) {
	t.Parallel()
	s := start(t, realEngine(t), func(s *settings.Settings) { s.Lifecycle.MaxEngines = 1 })
	var recipes []string
	for _, seed := range []uint64{1, 2, 1, 3, 4, 5} { // the first and the third share their weights
		repo := fmt.Sprint("test/seed", seed)
		s.hub.AddRepo(repo, modeltest.Llama{Seed: seed}.Write(t))
		recipes = append(recipes, fmt.Sprintf(`{"model_repo": %q, "generation_params": {"max_output_tokens": 6, "top_k": %d}}`, repo, 10+len(recipes)))
	}
	spec := comparing(2, recipes...)
	spec.Judge, spec.Budget = "test/seed1", 4
	done := s.compare(spec)
	s.awaitNoEngine()
	if got := s.record(lease.ID(done.ID + "-judge")); got.Status != lease.Torndown {
		t.Errorf("the judge is %s", got.Status)
	}
}

func TestAComparisonPricesEverySampleOfBestOfAndIsCountedInABackup(t *testing.T) {
	t.Parallel()
	h := home{data: t.TempDir()}
	s := start(t, h.settle, newHostedAPI(t).endpoints)
	c := s.compare(comparing(2, "s", `{"endpoint": "mm", "generation_params": {"best_of": 3}}`))
	models := must(s.ComparisonReport(t.Context(), c.ID)).Models
	const call = (100*1 + 10*10) / 1e6
	if one, three := *models[0].Cost, *models[1].Cost; math.Abs(one-2*call) > 1e-9 || math.Abs(three-6*call) > 1e-9 || *models[1].MeanTokens != 10 {
		t.Errorf("got the costs %v and %v, want those of 2 and of 6 calls", one, three)
	}
	file := filepath.Join(t.TempDir(), "arena.db.gz")
	must(h.command("backup", file))
	wantInOrder(t, must(h.command("restore", "--check", file)), "and 1 comparisons")
}
