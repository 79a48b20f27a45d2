package e2e

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web"
)

// beatenChampion deploys two versions of one name, and has the second win its trial.
func beatenChampion(s *server) (champion, winner *contestant) {
	champion, winner = newContestant(s.t, "Old."), newContestant(s.t, "New.")
	for _, c := range []*contestant{champion, winner} {
		c.id = s.await(s.submit(`{model_name: tune, `+c.recipe()[1:]), lease.Deployed).SubmissionID
	}
	s.decide(winner, liking(winner))
	return champion, winner
}

func TestTheAdviceFollowsTheVerdictsWhateverTheFilters(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		champion, winner := beatenChampion(s)
		want := "Ship tune (" + string(winner.id) + "): it beat the champion, tune (" + string(champion.id) + ")."
		if got := must(s.Advice(ctx)); got.Sentence != want || got.Basis != leaderboard.OnVerdict || got.Ship[0].SubmissionID != winner.id {
			t.Errorf("got %+v, want %q", got, want)
		}
		wantInOrder(t, s.everythingSaid("leaderboard", "--search", "nothing"), want, "RANK")

		must(s.Promote(ctx, winner.id, false))
		wantInOrder(t, must(s.Advice(ctx)).Sentence, "Keep tune ("+string(winner.id), "won its trial")
		must(s.Promote(ctx, champion.id, false))
		wantInOrder(t, asJSON(must(s.Advice(ctx))), "nothing that beat it can be shipped", "is no longer deployed")
	}, quickTrials)
}

func leaderboardJourney(t *testing.T, chrome context.Context) {
	s := start(t, quickTrials, openVoting)
	champion, _ := beatenChampion(s)
	must(s.Import(t.Context(), battle.Batch{Source: "test", Votes: []battle.ImportedVote{
		{A: "famous", B: string(champion.id), Winner: arena.WinnerA, Count: 400},
		{A: "famous", B: string(champion.id), Winner: arena.Tie, Count: 1},
		{A: "level", B: "famous", Winner: arena.Tie, Count: 40},
		{A: "famous", B: "weak", Winner: arena.WinnerA, Count: 30},
		{A: "famous", B: "weak", Winner: arena.WinnerB, Count: 30},
	}}))
	_, reads := s.readers()
	must(0, reads.AwaitRatings(t.Context(), account.DefaultArena))

	p := newTab(t, chrome, s.URL)
	p.open("/leaderboard?controlled=false&sort=latency")
	p.see("Ship tune (", "The champion is at rank", "tune v1", "tune v2")
	p.until(`!document.querySelector("[name=controlled]").checked && document.querySelector("[aria-sort=ascending]").innerText == "Latency"`)
	wantInOrder(t, p.text(".ship .name"), "tune v2", "better")
	wantNone(t, p.text(".board"), "torndown")
	for status, rows := range map[string]int{"imported": 3, "deployed": 2, "torndown": 0} {
		p.open("/leaderboard?status=" + status)
		p.until(`document.querySelectorAll(".board .name").length == %s && document.querySelector("[name=status] :checked").text == %s`, rows, status)
		if got := strings.Count(p.text(".board .tag"), status); got != rows {
			t.Errorf("%d rows are tagged %s, want %d", got, status, rows)
		}
	}

	p.open("/leaderboard?search=level")
	wantInOrder(t, p.text(`[data-label="Win share"]`), "50%")
	p.open("/leaderboard?roll_up=developer&sort=battles")
	group := must(s.Leaderboard(t.Context(), url.Values{"roll_up": {"developer"}}))[0]
	if got := strings.ReplaceAll(p.text("[data-label=Battles]"), ",", ""); got != asJSON(group.RollUp.NumBattles) {
		t.Errorf("a group of %d battles shows %s", group.RollUp.NumBattles, got)
	}
}

func charactersJourney(t *testing.T, chrome context.Context) {
	lab := newContestant(t, "Hi.")
	s := start(t, func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"lab": {URL: lab.URL}} })
	ada, p := s.as("ada", account.Developer), newTab(t, chrome, s.URL)
	p.signIn(ada.Key)
	upload := func(file string) {
		path := filepath.Join(t.TempDir(), "card.json")
		must(0, os.WriteFile(path, []byte(file), 0o600))
		p.do(chromedp.SetUploadFiles(chromedp.CSS("[name=card]"), []string{path}), chromedp.Click(chromedp.CSS("#import button")))
	}
	paste := func(field string, length int) {
		p.fill(field, "")
		p.until(`document.execCommand("insertText", false, "é".repeat(%s))`, length)
	}

	p.open("/characters")
	upload(`{"name": "left-pad", "version": "1.0.0", "description": "Pads a string."}`)
	p.see("is not a character card")
	upload(strings.Repeat(" ", card.MaxSize+2<<20))
	p.see("The card is over the limit of 20 MiB", "Write one")
	upload(`{"name": "Émile", "description": "A lighthouse keeper.", "first_mes": "Mind the stairs."}`)
	p.see("Émile is here", "Submit a model")
	wantNone(t, p.text("main"), "Start a chat")

	s.await(must(ada.Submit(t.Context(), []byte(`{endpoint: lab}`), "")).SubmissionID, lease.Deployed)
	p.do(chromedp.Reload())
	p.reach("Start a chat")
	p.see("Mind the stairs.")
	p.until(`history.back(), true`)
	p.see("Émile is here")

	p.fill("search", "LIGHTHOUSE émi")
	p.until(`document.querySelectorAll(".gallery article").length == 1 && document.querySelector(".gallery b").innerText == "Émile"`)

	paste("persona", 5000)
	paste("tagline", 5000)
	p.fill("name", "Long"+kb.Enter)
	p.see("has 5000 characters; the limit is 140")
	p.until(`document.querySelector("[name=persona]").value.length == 5000`)

	tooLong := browserOf(t, s.URL, ada.Key).request(http.MethodPost, "/characters", "persona="+strings.Repeat("a", web.MaxBody), "Accept", "text/html")
	wantInOrder(t, tooLong, "<main", "over the limit of 4 MiB")
}

// The journeys take turns in one browser, since each needs its keyboard's focus.
func TestReadingTheLeaderboardAndAddingCharactersInABrowser(t *testing.T) {
	t.Parallel()
	chrome := chromium(t)
	t.Run("the leaderboard says which to ship, and shows what it sorts by", func(t *testing.T) { leaderboardJourney(t, chrome) })
	t.Run("a developer imports, finds and tries a character", func(t *testing.T) { charactersJourney(t, chrome) })
}
