package e2e

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

func withLab(lab *contestant) option {
	return func(s *settings.Settings) {
		s.Endpoints = map[string]settings.Endpoint{"lab": {URL: lab.URL, Model: enginetest.Model, Dialect: "vllm"}}
	}
}

// find returns what a pattern's group matches on the page.
func (b *browser) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(b.body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func (b *browser) problem(name string) string {
	return b.find(`id="problem-` + name + `"[^>]*>([^<]*)`)
}

func (b *browser) input(name, attribute string) string {
	return b.find(`id="input-` + name + `"[^>]* ` + attribute + `="([^"]*)"`)
}

func TestEveryRefusalOfTheSubmitFormStandsBesideItsField(t *testing.T) {
	t.Parallel()
	s := start(t, withLab(newContestant(t, "Hi.")))
	b := browserOf(t, s.URL, s.as("ada", account.Developer).Key)
	for _, tc := range []struct{ name, value, want string }{
		{"best_of", "32", "16 samples"},
		{"max_input_tokens", "8192", "holds 8192"},
		{"endpoint", "shop", "use one of lab"},
		{"endpoint", "http://127.0.0.1:1/v1", "only an admin"},
		{"cluster", "amd", "no cluster named"},
		{"model_repo", "/srv/model", "only an admin"},
		{"base_repo", "s3://bucket/base", "may not read"},
		{"reward_model", "learned:7", "7"},
		{"reward_model", "endpoint:shop", "use one of lab"},
	} {
		for _, path := range []string{"/submit/preview", "/submit"} {
			b.request(http.MethodPost, path, fields("model_repo", "test/none", "best_of", "2", tc.name, tc.value))
			if got := b.problem(tc.name); !strings.Contains(got, tc.want) || strings.Contains(got, "`") {
				t.Errorf("%s with %s=%s: beside it stands %q, want %q", path, tc.name, tc.value, got, tc.want)
			}
		}
	}
	b.request(http.MethodPost, "/submit", fields("submissions", "a_v1, b_v1"))
	wantInOrder(t, b.problem("submissions"), "a_v1", "the Submissions page")
	b.request(http.MethodPost, "/submit", fields("model_repo", "test/none", "top_p", "7", "best_of", "32"))
	wantInOrder(t, b.body, "Fix “Top p” and “Best of”")

	b.request(http.MethodPost, "/submit/fill", fields("sampling", "As on Chaiverse", "min_p", "0.3", "best_of", "3", "reward_model", "a/reward"))
	if got := fmt.Sprintf("%q", []string{b.input("min_p", "value"), b.input("top_k", "value"), b.input("best_of", "value"), b.input("reward_model", "value")}); got != `["" "40" "3" "a/reward"]` {
		t.Errorf("a preset leaves %s", got)
	}
	b.request(http.MethodPost, "/submit/fill", fields("read", "", "pasted", "{generation_params: {top_k: 9}}", "model_name", "mine", "best_of", "3"))
	if got := b.input("model_name", "value") + b.input("top_k", "value") + b.input("best_of", "value") + b.input("model_repo", "value"); got != "mine93" {
		t.Errorf("pasted samplers leave %s", got)
	}
}

func TestTheSubmitFormShowsWhatWillRunAndOutlivesItsEndpoint(t *testing.T) {
	t.Parallel()
	lab := newContestant(t, "Hi.")
	s := start(t, withLab(lab))
	s.deploy("Champion.")
	b := browserOf(t, s.URL, s.Key)
	var id submission.ID
	for _, form := range []string{fields("model_repo", "lab"), fields("endpoint", "lab", "reward_model", "likelihood"), fields("endpoint", "lab", "defaults", "chaiverse")} {
		b.request(http.MethodPost, "/submit/fill", form)
		bestOf, template, preset := b.input("best_of", "placeholder"), b.input("user_template", "placeholder"), b.find(`it gets the preset (\w+)`)
		b.request(http.MethodPost, "/submit", form)
		id = submission.ID(strings.TrimPrefix(b.Request.URL.Path, "/models/"))
		s.await(id, lease.Deployed)
		ran, want := s.record(id), "the model's own "
		if ran.Formatter != nil {
			want = strings.ReplaceAll(ran.Formatter.UserTemplate, "\n", `\n`) + " " + *ran.Preset
		}
		if bestOf != fmt.Sprint(ran.BestOf) || template+" "+preset != want {
			t.Errorf("%s: the form showed %s and %q, and %d and %q ran", form, bestOf, template+" "+preset, ran.BestOf, want)
		}
	}

	page := "/models/" + string(id)
	must(s.Deactivate(t.Context(), id))
	wantInOrder(t, b.open(page), "Promote")
	s.restart(func(s *settings.Settings) { s.Endpoints = nil })
	b = browserOf(t, s.URL, s.Key)
	wantNone(t, b.open(page), "Promote")
	b.open("/submit?from=" + string(id))
	wantInOrder(t, b.input("endpoint", "value")+" "+b.input("best_of", "value")+" "+b.problem("endpoint"), "lab 8", "no endpoint named")
}

func TestATeardownKeepsWhyASubmissionFailedForItsOwner(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	broken := newContestant(t, "")
	broken.fail()
	id := s.submit(broken.recipe())
	s.await(id, lease.Failed)
	page := "/models/" + string(id)
	owner := browserOf(t, s.URL, s.Key)
	owner.request(http.MethodPost, page+"/teardown", "")
	wantInOrder(t, owner.find(`(?s)(Torn down by.*?)</div>`), "before that", "CUDA out of memory")
	wantNone(t, newBrowser(t, s.URL).open(page), "CUDA")
}

func TestFormsInABrowserLoseNoTextAndSendNothingTwice(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting, withLab(newContestant(t, "Hi.")))
	p := newTab(t, chromium(t), s.URL)
	value := func(name, want string) {
		t.Helper()
		p.until(`document.querySelector(%s)?.value === %s`, "[name="+name+"]", want)
	}
	run := func(script string) { t.Helper(); must(chromedp.Run(p.ctx, chromedp.Evaluate[bool](script+"; true"))) }
	at := func(address string) { t.Helper(); p.until(`location.pathname + location.search == %s`, address) }
	signInAgain := func() { t.Helper(); p.fill("key", s.Key+kb.Enter); p.see("Sign out") }
	unfold := func() { run(`document.querySelectorAll("details").forEach(d => d.open = true)`) }
	endSession := func() { execute(s.data, "DELETE FROM sessions") }

	p.open("/leaderboard?sort=wins")
	p.reach("Sign in")
	signInAgain()
	at("/leaderboard?sort=wins")

	p.open("/submit")
	p.fill("reward_model", "likelihood")
	p.fill("model_repo", "lab")
	p.until(`document.querySelector("[name=best_of]").placeholder == "8" && !document.querySelector(".problem:not(:empty)")`)
	unfold()
	p.fill("pasted", "{model_repo: test/gated, model_name: pasted, hf_token: hf_secret}")
	p.reach("Fill in the form")
	p.see("The Hub token in this text")
	unfold()
	p.fill("hf_token", "typed-secret")
	p.open("/models")
	wantNone(t, must(evaluate[string](p, `JSON.stringify({...sessionStorage})`)), "secret")
	run("history.back()")
	value("model_name", "pasted")

	endSession()
	p.fill("temperature", "0.4") // its preview finds the session ended
	signInAgain()
	at("/submit")
	value("model_name", "pasted")
	p.until(`document.querySelector("[name=temperature]").value.startsWith("0")`)
	unfold()
	p.fill("pasted", "{model_repo: test/gated, hf_token: "+hubtest.ExpiredToken+"}")
	p.reach("Fill in the form")
	p.see("The Hub token in this text")
	p.fill("model_name", "sent"+kb.Enter)
	p.see("It failed in", "has expired", "give it as the Hub token") // so the pasted one reached the Hub
	run("history.back()")
	value("model_name", "sent")
	p.open("/submit")
	p.has("#clear")
	run(`document.getElementById("clear").click()`)
	value("model_name", "")

	p.open("/operator")
	p.fill("owner", "two words"+kb.Enter)
	p.see("must be 1 to 128 letters")
	at("/operator")
	p.do(chromedp.Reload())
	p.until(`performance.getEntriesByType("navigation")[0].responseStatus == 200`) // a refusal, if it were posted again
	p.fill("owner", "grace")
	endSession()
	p.press(kb.Enter)
	signInAgain()
	value("owner", "grace")
	if twice := must(evaluate[bool](p, `(form => {
		let sent = 0;
		addEventListener("submit", event => { sent += !event.defaultPrevented });
		form.requestSubmit(); form.requestSubmit();
		return sent != 1;
	})(document.querySelector("[name=owner]").form)`)); twice {
		t.Error("the form was not sent exactly once")
	}
	p.has(".secret")
	value("owner", "")
	p.open("/models")
	run("history.back()")
	p.until(`document.querySelector("[name=owner]") && !document.querySelector(".secret")`)

	p.fill("owner", "private")
	run(`document.querySelector("[action='/logout']").requestSubmit()`)
	p.until(`document.querySelector("[data-sign-in]") && !JSON.stringify({...sessionStorage}).includes("private")`)
}
