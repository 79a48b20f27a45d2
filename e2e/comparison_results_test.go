package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/evaluation/promptset"
	"gauntlet/internal/platform/account"
)

// starred is a model of ready replies, all of one length, with so many stars for each prompt. With none it gives no reply.
func starred(name string, prompts int, stars func(prompt int) int) comparison.ModelSpec {
	m := comparison.ModelSpec{Name: name}
	for i := range prompts {
		reply := promptset.Reply{ID: fmt.Sprint(i + 1)}
		if n := stars(i); n > 0 {
			reply.Text = strings.Repeat("★", n) + strings.Repeat(".", 20-n)
		}
		m.Replies = append(m.Replies, reply)
	}
	return m
}

func (r remote) reportOn(spec comparison.Spec) comparison.Report {
	r.t.Helper()
	return must(r.ComparisonReport(r.t.Context(), r.compare(spec).ID))
}

func TestAReportNamesTheWinnerWithItsRegressionsAndFigures(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		p, spec := newHostedAPI(t), comparing(40, "mm", "s")
		s.restart(p.endpoints)
		spec.Models = append(spec.Models, starred("tuned", 40, func(i int) int { return 5 * min(1, i/8) }))
		for i := range spec.Prompts {
			spec.Prompts[i].Tags = []string{[]string{"code", "chat"}[min(1, i/8)]}
		}
		r := s.reportOn(spec)
		wantInOrder(t, r.Headline, "Ship tuned: it beats every other model", "80% (95% interval 65 to 90%, by the judge on 40 prompts)")
		base, tuned := r.Models[0], r.Models[2]
		if r.Models[1].Verdict != contest.Worse || tuned.Verdict != contest.Better || tuned.Failures != 8 || tuned.MeanLength != 20 || tuned.Cost != nil {
			t.Errorf("got %s", asJSON(r.Models))
		}
		if *base.Cost != 0.008 || base.LatencyP95 == nil || gjson.GetBytes(base.Recipe, "endpoint.model").Str != "mm" || strings.Contains(asJSON(r), p.URL) {
			t.Errorf("got %s", asJSON(base))
		}
		if i := slices.IndexFunc(r.Tags, func(tag comparison.TagResult) bool { return tag.Model == "tuned" }); r.Tags[i].Tag != "code" || !r.Tags[i].Regression {
			t.Errorf("got %+v", r.Tags)
		}
		if e := r.Examples[len(r.Examples)-1]; !e.Won || e.Model != "tuned" || len(e.Reasons) != 2 || e.Reasons[0].Chose != "tuned" || e.Reasons[1].Chose != "tuned" {
			t.Errorf("got %+v", e)
		}
		if got := gjson.Get(asJSON(r), "[winner,pairs.1.b,pairs.1.prompts,judge.order_agreement,judge.failures,judge.answers,people]").Raw; got != `["tuned","tuned",40,1,0,208,null]` {
			t.Errorf("got %s", got)
		}
		wantProblem(t, errOf(s.as("other", account.Developer).ComparisonReport(t.Context(), r.ID)), http.StatusNotFound, "comparison_not_found")
	})
}

func TestAnUnreliableJudgeNamesNoWinner(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	s := start(t, p.endpoints)
	for flaw, answer := range map[contest.Flaw]string{contest.Positional: `{"reason": "First.", "winner": "A"}`, contest.Unreadable: "Both are fine."} {
		p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, model, asked string) bool {
			if model != "judge" || strings.Contains(asked, "question 1") { // on 11 prompts it judges well
				return false
			}
			answerWith(w, r, fmt.Appendf(nil, `{"stream": %t}`, strings.Contains(r.Header.Get("Accept"), "event-stream")), answer)
			return true
		}))
		spec := comparing(60, "s", "mm")
		spec.Rubric = string(flaw) // so that no judgment is reused
		r := s.reportOn(spec)
		if r.Winner != nil || r.Judge.Flaw != flaw || r.Models[1].Verdict != contest.Unknown || r.Pairs[0].Losses != 11 || (r.Judge.Failures == 98) != (flaw == contest.Unreadable) {
			t.Errorf("got %s with %s", r.Headline, asJSON(r.Judge))
		}
		wantInOrder(t, r.Headline, "Keep ", r.Judge.Problem, "another judge")
	}
}

func TestARaceDropsLosersAndFindsTheWinnerWithinItsBudget(t *testing.T) {
	t.Parallel()
	spec := comparing(50)
	for stars := 1; stars <= 8; stars++ {
		spec.Models = append(spec.Models, starred(fmt.Sprint("m", stars), 50, func(int) int { return stars }))
	}
	spec.Budget = 320
	r := start(t, newHostedAPI(t).endpoints).reportOn(spec)
	if r.Winner == nil || *r.Winner != "m8" || r.Judge.Answers > 2*spec.Budget || !r.Models[1].Dropped || r.Models[6].Dropped || r.Models[7].Rate.Prompts < 20 {
		t.Errorf("got %s with %s", r.Headline, asJSON(r.Models))
	}
}

// voteForFewerStars casts so many votes.
func (r remote) voteForFewerStars(id comparison.ID, votes int) comparison.Report {
	r.t.Helper()
	ballot := must(r.Ballot(r.t.Context(), id))
	for range votes {
		choice := comparison.Choice{Token: ballot.Pair.Token, Winner: arena.WinnerA, Reason: "Too showy."}
		if strings.Count(ballot.Pair.A.Text, "★") > strings.Count(ballot.Pair.B.Text, "★") {
			choice.Winner = arena.WinnerB
		}
		ballot = must(r.VoteOnComparison(r.t.Context(), id, choice))
	}
	return must(r.ComparisonReport(r.t.Context(), id))
}

func TestPeopleOverruleTheJudgeOnceTheySuffice(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.restart(newHostedAPI(t).endpoints)
		spec := comparing(50)
		// The plain model fails on 2 prompts, and gives the other's reply on 3.
		spec.Models = []comparison.ModelSpec{starred("showy", 50, func(int) int { return 5 }), starred("plain", 50, func(i int) int { return []int{0, 0, 5, 5, 5, 1}[min(i, 5)] })}
		id := s.compare(spec).ID
		if r := s.voteForFewerStars(id, 1); r.DecidedBy != comparison.FromJudge || r.People.Votes != 1 {
			t.Errorf("after one vote: %s", r.Headline)
		}
		r := s.voteForFewerStars(id, 29)
		wantInOrder(t, r.Headline, "Ship plain: it beats showy with a win rate of 93%", "by 1 voter")
		if r.Judge.Flaw != contest.AtOdds || r.Judge.PeopleAgreement.WinRate != 0 || r.Judge.Pairs[0].Wins != 47 || r.Models[1].Verdict != contest.Better {
			t.Errorf("got %s", asJSON(r.Judge))
		}
		if reasons := r.Examples[len(r.Examples)-1].Reasons; reasons[len(reasons)-1].Text != "Too showy." || reasons[len(reasons)-1].Chose != "plain" {
			t.Errorf("got %+v", reasons)
		}
	})
}

func TestModelsThatAllFailAreNotCalledLevel(t *testing.T) {
	t.Parallel()
	s, spec := start(t, newHostedAPI(t).endpoints), comparing(100)
	spec.Models = []comparison.ModelSpec{readyModel("base", "", 100), readyModel("tune", "", 100)}
	r := s.reportOn(spec)
	wantInOrder(t, r.Headline, "No result", "every model failed", "blank")
	if got := r.Gate(contest.NoWorse); got != contest.Unknown {
		t.Errorf("the gate gives %s, want unknown", got)
	}
}

func TestTheJudgeSeesACustomToolsInputAndNoReadyReplysThinking(t *testing.T) {
	t.Parallel()
	p, spec, questions := newHostedAPI(t), comparing(1, "s"), make(chan string, 2)
	s := start(t, p.endpoints)
	p.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, model, asked string) bool {
		if model == "s" {
			fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"c1","type":"custom","custom":{"name":"sql","input":"select 1"}}]},"finish_reason":"tool_calls"}]}`)
		} else {
			questions <- asked
		}
		return model == "s"
	}))
	spec.Models = append(spec.Models, comparison.ModelSpec{Replies: []promptset.Reply{{ID: "1", Text: "<think>A secret.</think>One."}}})
	s.compare(spec)
	question := <-questions
	wantInOrder(t, question, "sql with select 1")
	wantInOrder(t, question, "\nOne.\n")
	wantNone(t, question, "secret")
}
