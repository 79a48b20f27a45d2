package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
)

// readyModel gives one reply to each of so many prompts.
func readyModel(name, reply string, prompts int) comparison.ModelSpec {
	m := comparison.ModelSpec{Name: name}
	for i := range prompts {
		m.Replies = append(m.Replies, promptset.Reply{ID: fmt.Sprint(i + 1), Text: reply})
	}
	return m
}

func TestTheReportIsPrivateKeepsTextAsTextAndRefersToNothing(t *testing.T) {
	t.Parallel()
	p, ctx := newHostedAPI(t), t.Context()
	s := start(t, p.endpoints)
	ann, bob := remote{Client: s.as("ann", account.Developer), t: t}, s.as("bob", account.Developer)
	spec := comparing(30)
	spec.Rubric = "rubric " + typed
	for i := range spec.Prompts {
		spec.Prompts[i].Text, spec.Prompts[i].Tags = fmt.Sprint("prompt ", typed, i), []string{"tag " + typed}
	}
	spec.Models = []comparison.ModelSpec{
		readyModel("base "+typed, "★ ![cat](http://127.0.0.1:1/cat.png) [link](http://127.0.0.1:1/) <img src=cat.png>", 30),
		readyModel("tune "+typed, "★★ **bold** reply "+typed, 30),
	}
	id := ann.compare(spec).ID

	file, path := string(must(ann.ComparisonPage(ctx, id))), "/comparisons/"+string(id)
	for _, page := range []string{file, browserOf(t, s.URL, ann.Key).open(path)} {
		wantNone(t, page, "<x-typed", "<img src=cat")
		wantInOrder(t, page, "<h1>", "tune =1+1&lt;x-typed", "Win rates", "100%", "Checks on the judge", "tag =1+1&lt;x-typed", "prompt =1+1&lt;x-typed",
			"<strong>bold</strong> reply =1+1&lt;x-typed", "![cat](http", "It has more stars.", "rubric =1+1&lt;x-typed")
	}
	if found := regexp.MustCompile(`<(script|link|img|a|iframe|object|form)\b|<[^>]*\s(src|href|style)=|url\(|@import`).FindString(file); found != "" {
		t.Errorf("the file has %q", found)
	}

	for _, err := range []error{errOf(bob.ComparisonPage(ctx, id)), errOf(bob.ComparisonPairs(ctx, id, "")), errOf(bob.SubmitWinner(ctx, id, ""))} {
		wantProblem(t, err, http.StatusNotFound, "comparison_not_found")
	}
	for _, page := range []string{"/comparisons", path, path + "/report.html"} {
		wantNone(t, browserOf(t, s.URL, bob.Key).open(page)+newBrowser(t, s.URL).open(page), "x-typed")
	}
	wantProblem(t, errOf(ann.SubmitWinner(ctx, id, "")), http.StatusConflict, "winner_has_no_recipe")
}

func TestOnlyAWinnerIsSubmittedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	p, ctx := newHostedAPI(t), t.Context()
	s := start(t, p.endpoints)
	wantProblem(t, errOf(s.SubmitWinner(ctx, s.compare(comparing(30, "mm", "mm")).ID, "")), http.StatusConflict, "no_winner")

	id := s.compare(comparing(30, "s", "lll")).ID
	first := must(s.SubmitWinner(ctx, id, "")).SubmissionID
	again := must(s.SubmitWinner(ctx, id, "")).SubmissionID
	s.await(first, lease.Deployed)
	fromAnother := must(s.SubmitWinner(ctx, s.compare(comparing(30, "lll", "mm")).ID, "")).SubmissionID
	if all := must(s.List(ctx, "")); len(all) != 1 || first != "lll_v1" || again != first || fromAnother != first {
		t.Errorf("got %s, %s and %s, of %d submissions; want lll_v1 alone", first, again, fromAnother, len(all))
	}
}

func TestTheWinnerIsSubmittedAsItWasMeasured(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t), newHostedAPI(t).endpoints), t.Context()
	winning := func(repo string) comparison.ID {
		spec := comparing(30, fmt.Sprintf(`{"model_repo": %q, "generation_params": {"max_output_tokens": 6}}`, repo))
		spec.Models = append(spec.Models, readyModel("silent", "", 30))
		return s.compare(spec).ID
	}
	s.hub.AddRepo("test/tune", modeltest.Llama{Seed: 1}.Write(t))
	id := winning("test/tune")
	s.hub.AddRepo("test/tune", modeltest.Llama{Seed: 2}.Write(t))
	must(runWith(s.Client, "comparisons", "submit", string(id)))
	measured, live := s.record(lease.ID(id+"-1")), must(s.List(ctx, ""))[0]
	if *live.Commit != *measured.Commit || *live.Quantization != *measured.Quantization {
		t.Errorf("measured %s as %s, and submitted %s as %s", *measured.Commit, *measured.Quantization, *live.Commit, *live.Quantization)
	}

	recipes := must(s.ComparisonReport(ctx, id)).Models[0].Recipe
	db, _ := s.readers()
	submitted := must(lease.Get(ctx, db.Queries, live.SubmissionID)).Recipe
	if got := gjson.GetBytes(recipes, "quantization").Str; got != *measured.Quantization || submitted.Quantization != got {
		t.Errorf("the report says %s and the submission %s, want %s in place of auto", got, submitted.Quantization, *measured.Quantization)
	}

	folder := modeltest.Llama{Seed: 3}.Write(t)
	id = winning(folder)
	byPeople := comparing(1, fmt.Sprintf(`{"model_repo": %q, "generation_params": {"max_output_tokens": 6}}`, folder), "s")
	byPeople.Judge = comparison.People
	voting := s.compare(byPeople).ID
	if s.compare(byPeople).ID != voting {
		t.Error("the same request started another comparison")
	}
	retrained := must(os.ReadFile(filepath.Join(modeltest.Llama{Seed: 4}.Write(t), "model.safetensors")))
	must(0, os.WriteFile(filepath.Join(folder, "model.safetensors"), retrained, 0o600))
	wantProblem(t, errOf(s.SubmitWinner(ctx, id, "")), http.StatusConflict, "model_changed")
	if s.compare(byPeople).ID == voting {
		t.Error("people would vote on the replies of the folder's old weights")
	}
}

func (r remote) preferences(id comparison.ID, flags ...string) (rows []comparison.Preference) {
	file := filepath.Join(r.t.TempDir(), "pairs.jsonl")
	must(runWith(r.Client, append([]string{"comparisons", "export", string(id), "-o", file}, flags...)...))
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		var row comparison.Preference
		must(0, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

func TestPairsToTrainOnLeaveOutTiesAndFailures(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.restart(newHostedAPI(t).endpoints)
		spec := comparing(4)
		spec.Models = []comparison.ModelSpec{readyModel("base", "★★ base", 4), readyModel("tune", "", 4)}
		for i, reply := range []string{"★★★ wins", "★ loses", "★★ ties"} {
			spec.Models[1].Replies[i].Text = reply
		}
		id := s.compare(spec).ID
		pair := must(s.Ballot(t.Context(), id)).Pair
		must(s.VoteOnComparison(t.Context(), id, comparison.Choice{Token: pair.Token, Winner: "b", Reason: "Kinder."}))
		var got []string
		for _, row := range s.preferences(id, "--source", "judge") {
			got = append(got, fmt.Sprintf("%s %s: %s of %s over %s", row.Source, row.Prompt[0].Content, row.Chosen[0].Content, row.ChosenModel, row.Rejected[0].Content))
		}
		if want := "judge question 1.: ★★★ wins of tune over ★★ base|judge question 2.: ★★ base of base over ★ loses"; strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
		rows := s.preferences(id, "--source", "people")
		if len(rows) != 1 || string(rows[0].Chosen[0].Content) != pair.B.Text || rows[0].Source != "people" || rows[0].Reason != "Kinder." || len(s.preferences(id)) != 3 {
			t.Errorf("got %+v, want one vote for %q beside the judge's two", rows, pair.B.Text)
		}
	})
}

func TestAnUnreliableJudgesPairsAreExportedOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, model, asked string) bool {
		picksFirst := model == "judge" && !strings.Contains(asked, "question 1.")
		if picksFirst {
			answerWith(w, r, nil, `{"reason": "It came first.", "winner": "A"}`)
		}
		return picksFirst
	}))
	s := start(t, p.endpoints)
	id := s.compare(comparing(5, "s", "mm")).ID
	if usual, asked := s.preferences(id), s.preferences(id, "--source", "judge"); len(usual) != 0 || len(asked) != 1 {
		t.Errorf("got %d pairs, and %d when asked for the judge's; want 0 and 1", len(usual), len(asked))
	}
}

func TestInABrowserAComparisonIsWatchedSubmittedAndDeleted(t *testing.T) {
	t.Parallel()
	chrome, hosted, release := chromium(t), newHostedAPI(t), make(chan struct{})
	hosted.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _, asked string) bool {
		if asked == "question 30." {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	}))
	s := start(t, hosted.endpoints)
	id := must(s.Compare(t.Context(), comparing(30, "s", "mm"))).ID
	p := newTab(t, chrome, s.URL)
	p.signIn(s.Key)
	p.reach("Comparisons")
	p.reach("s vs mm")
	p.see("29 of at most", "The report appears here")
	close(release)
	p.see("Win rates against s", "It has more stars.")
	p.do(chromedp.EmulateViewport(360, 740))
	p.until(`document.documentElement.scrollWidth <= innerWidth`)

	confirm := func(verb, id string) {
		p.reach(verb)
		p.until(`(e => { e.focus(); return e == document.activeElement })(document.querySelector(%s))`, "#"+id+" .primary")
		p.press("\r")
	}
	confirm("Submit the winner", "submit")
	p.until(`location.pathname == "/models/mm_v1"`)
	p.open("/comparisons/" + string(id))
	file := written(t, must(s.ComparisonPage(t.Context(), id)))
	confirm("Delete", "delete")
	p.see("Nothing here yet")

	// The file's own policy lets its style sheet through.
	must(0, os.Rename(file, file+".html"))
	p.do(chromedp.Navigate("file://" + file + ".html"))
	p.until(`getComputedStyle(document.querySelector(".rate")).display == "grid"`)
}
