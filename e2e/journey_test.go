package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

// The journeys take turns in one browser, since each needs its keyboard's focus.
func TestJourneysInABrowser(t *testing.T) {
	t.Parallel()
	chrome := chromium(t)
	t.Run("a visitor chats, votes and goes on from the winner", func(t *testing.T) { visitorsJourney(t, chrome) })
	t.Run("a chat keeps what is typed, whatever happens", func(t *testing.T) { chattersJourney(t, chrome) })
	t.Run("a developer submits, watches, tries and retires", func(t *testing.T) { developersJourney(t, chrome) })
	t.Run("an operator makes keys and imports a card", func(t *testing.T) { operatorsJourney(t, chrome) })
	t.Run("every page fits a phone and runs nothing that it was sent", func(t *testing.T) { everyPage(t, chrome) })
}

func visitorsJourney(t *testing.T, chrome context.Context) {
	s := start(t, openVoting)
	p := newTab(t, chrome, s.URL)
	p.open("/")
	p.reach("Basil")
	p.see("No model is ready yet", "Welcome to my kitchen")
	p.fill("message", "Anyone there?"+kb.Enter)
	p.see("No submission is ready")

	one := s.deploy("One.")[0]
	p.reach("Try again")
	p.see("Anyone there?", "One.", "nothing to vote on")

	two, release := s.deploy("Two.")[0], make(chan struct{})
	two.SetReply(func(enginetest.Call) enginetest.Answer {
		<-release
		return enginetest.Answer{Texts: []string{two.text}}
	})
	p.press("And then?" + kb.Enter)
	p.has(".writing")
	p.see("And then?")
	close(release)
	p.see("A is better")
	wantNone(t, must(evaluate[string](p, `document.getElementById("turn").outerHTML`)), string(one.id), string(two.id))

	p.do(chromedp.Reload())
	p.see("A is better")
	p.press(kb.Escape + map[bool]string{true: "1", false: "2"}[strings.HasPrefix(p.text(".reply .markdown"), two.text)])
	p.see("your pick")
	wantInOrder(t, p.text(".reply.won"), two.text, string(two.id))
	if wins := s.record(two.id).NumWins; wins != 1 {
		t.Errorf("the pick has %d wins, want 1", wins)
	}

	p.press("More!" + kb.Enter)
	p.see("A is better")
	wantInOrder(t, p.text(".bubble"), "Anyone there?", "One.", "And then?", "Two.", "More!")
	p.press(kb.Escape + "4")
	p.reach("ask for two new replies")
	p.see("A is better")
	p.press(kb.Escape + "3")
	p.see("A tie.")
	if r := s.record(two.id); r.NumBattles != 3 || r.NumTies != 2 || strings.Count(p.text(".bubble"), "More!") != 1 {
		t.Errorf("got %d battles and %d ties, after:\n%s", r.NumBattles, r.NumTies, p.text(".bubble"))
	}

	stranger := newTab(t, chrome, "")
	stranger.open(must(evaluate[string](p, `location.href`)))
	stranger.see("someone else's")

	p.open("/leaderboard")
	p.see("Provisional", string(one.id))
	p.fill("search", string(two.id))
	p.until(`document.querySelectorAll(".board .name").length == 1 && document.getElementById("csv").search.includes("search=")`)

	p.open("/")
	s.stop()
	p.fill("message", "Hello?"+kb.Enter)
	p.see("The server does not answer")
	wantInOrder(t, p.text("textarea"), "Hello?")
}

func developersJourney(t *testing.T, chrome context.Context) {
	lab, release := newContestant(t, "Hi."), make(chan struct{})
	lab.SetReply(func(enginetest.Call) enginetest.Answer {
		<-release
		return enginetest.Answer{Texts: []string{"Unlikely.", "Likely."}, Logprobs: []float64{-3, -1}}
	})
	s := start(t, func(s *settings.Settings) {
		s.Endpoints = map[string]settings.Endpoint{"lab": {URL: lab.URL, Model: enginetest.Model, Dialect: "vllm"}}
		s.Trial.Preset = "personal"
	})
	p := newTab(t, chrome, s.URL)
	p.signIn(s.as("ada", account.Developer).Key)

	p.reach("Submit a model")
	p.fill("temperature", "11")
	p.until(`document.getElementById("problem-temperature").innerText.includes("10")`)
	p.press(kb.Enter)
	p.see("It was not submitted", "is required")
	p.reach("Steady")
	p.until(`document.querySelector("[name=temperature]").value == "0.6"`)
	p.fill("formatter", "V")
	p.until(`document.querySelector("[name=user_template]").placeholder.length && !document.querySelector(".prompt").innerText.includes("im_start")`)
	p.fill("response_template", "### {bot_name} says:")
	p.see("### Wren says:")
	p.fill("best_of", "2")
	p.reach("Private repos, endpoints, adapters and blends")
	p.fill("endpoint", "lab"+kb.Enter)

	p.until(`document.querySelector(".timeline .running")?.innerText.includes("Stress check")`)
	close(release)
	p.see("champion", "status is now deployed", "at the median") // with no reload
	first := submission.ID(strings.Fields(p.text("h1"))[0])

	p.reach("Chat")
	p.fill("message", "Hello!"+kb.Enter)
	p.see("Unlikely.", "-3.000", "-1.000", "### Wren says:")
	wantInOrder(t, p.text(".picked"), "Likely.")

	p.reach("Resubmit")
	p.until(`document.querySelector("[name=response_template]")?.value == "### {bot_name} says:"`)
	p.fill("temperature", "0.9"+kb.Enter)
	p.see("Trial against "+string(first), "more votes")
	p.reach("Compare")
	p.see("How their recipes differ")
	if got := strings.Join(strings.Fields(p.text(".pair.code tbody tr")), " "); got != "temperature 0.9 0.6" {
		t.Errorf("the recipes differ in %q", got)
	}

	p.open("/models/" + string(first))
	for _, step := range []struct{ verb, then string }{{"Deactivate", "inactive"}, {"Redeploy", "deployed"}, {"Teardown", "torndown"}} {
		p.reach(step.verb)
		p.has(":popover-open")
		p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift))) // back from Cancel
		p.press(kb.Enter)
		p.has("h1 ." + step.then)
	}

	p.open("/submit")
	p.fill("model_repo", "test/missing"+kb.Enter)
	p.see("It failed in LlamaCppUploader", "test/missing")
}

func operatorsJourney(t *testing.T, chrome context.Context) {
	s := start(t, realEngine(t))
	id := s.submit(tinyRecipe)
	p := newTab(t, chrome, s.URL)
	p.signIn(s.Key)
	p.reach("Operator")
	p.until(`["ready", %s, %s].every(text => document.getElementById("engines")?.innerText.includes(text))`, tinyRepo, id)
	p.see("There was no champion.", "held by 1", "Nothing is waiting.")

	p.fill("owner", "two words"+kb.Enter)
	p.see("must be 1 to 128 letters")
	p.fill("owner", "grace"+kb.Enter)
	p.see("Copy grace's key now")
	grace := newTab(t, chrome, s.URL)
	grace.signIn(p.text(".secret"))
	grace.open("/operator")
	grace.see("may not do this")

	p.open("/operator")
	p.reach("Revoke")
	p.has(":popover-open")
	p.do(chromedp.Click(chromedp.CSS(":popover-open .primary")))
	p.until(`!document.getElementById("keys").innerText.includes("grace")`)
	grace.open("/models")
	grace.has("[name=key]")

	p.open("/characters")
	for _, card := range []struct{ file, then string }{
		{"not a card", "card"},
		{`{"spec": "chara_card_v2", "data": {"name": "Juno", "description": "{{char}} flies.", "first_mes": "I am {{char}}, {{user}}."}}`, "Juno is here"},
	} {
		path := filepath.Join(t.TempDir(), "card.json")
		if err := os.WriteFile(path, []byte(card.file), 0o600); err != nil {
			t.Fatal(err)
		}
		p.do(chromedp.SetUploadFiles(chromedp.CSS("[name=card]"), []string{path}))
		p.reach("Import")
		p.until(`document.querySelector("main > .notice")?.innerText.includes(%s)`, card.then)
	}
	p.reach("Start a chat")
	p.see("I am Juno, You.")
	p.fill("name", "Sam"+kb.Enter)
	p.see("I am Juno, Sam.")

	p.open("/characters")
	p.fill("greeting", "Halt, {{user}}!")
	p.fill("persona", "A guard.")
	p.fill("name", "Brick"+kb.Enter)
	p.see("Halt, You!")
}

func everyPage(t *testing.T, chrome context.Context) {
	const markup = `"'><img src=x id=injected><script>throw 1</script>` + "an_unbroken_name_that_is_wider_than_a_phone_is"
	quoted := string(must(json.Marshal(markup)))
	s := start(t)
	s.deploy("Hi.")
	rival := newContestant(t, markup)
	id := s.submit(strings.Replace(rival.recipe(), "{", "{model_name: "+quoted+", ", 1))
	s.await(id, lease.Deployed)
	if made := call(t, s.Client, http.MethodPost, "/api/v1/characters", `{"name": `+quoted+`, "description": `+quoted+`}`); made.StatusCode != http.StatusOK {
		t.Fatal(made.body)
	}

	p := newTab(t, chrome, s.URL)
	p.signIn(s.Key)
	p.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile))
	check := func() {
		t.Helper()
		problem := must(evaluate[string](p, `
			document.getElementById("injected") ? "markup was injected" :
			document.documentElement.scrollWidth > 360 ? "it is wider than the screen" :
			performance.getEntriesByType("resource").find(r => !r.name.startsWith(location.origin))?.name ??
			[...document.querySelectorAll("input:not([type=hidden], [hidden]), select, textarea")].find(e => !e.labels.length && !e.ariaLabel)?.outerHTML ??
			(performance.getEntriesByType("navigation")[0].responseStatus == 200 ? "" : "it was refused")`))
		if problem != "" {
			t.Errorf("%s: %s", must(evaluate[string](p, `location.href`)), problem)
		}
	}
	p.fill("message", markup+kb.Enter)
	p.see("A is better")
	check()
	p.press(kb.Escape + "1")
	p.see("your pick", markup)
	check()
	eventually(t, "it is rated", func() bool { return s.record(id).Rating != nil })
	for _, path := range []string{
		"/leaderboard", "/leaderboard/matrix", "/leaderboard/tradeoffs", "/compare", "/characters", "/models", "/operator",
		"/models/ID", "/models/ID/battles", "/models/ID/chat", "/submit?from=ID",
	} {
		p.open(strings.Replace(path, "ID", string(id), 1))
		check()
	}
}
