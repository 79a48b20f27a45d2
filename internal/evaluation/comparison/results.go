package comparison

import (
	"context"
	"slices"

	"gauntlet/internal/evaluation/contest"
	"gauntlet/internal/platform/account"
)

// Report reads what a comparison that the caller owns shows so far. Of its text it reads only the examples.
func (cs *Comparisons) Report(ctx context.Context, caller account.Caller, id ID) (Report, error) {
	c, err := cs.Get(ctx, caller, id)
	if err != nil {
		return Report{}, err
	}
	o, err := readOutcomes(ctx, cs.DB.Queries, c)
	if err != nil {
		return Report{}, err
	}
	r, deciding := o.report()
	if err := o.explainFailures(ctx, cs.DB.Queries, &r); err != nil {
		return r, err
	}
	if err := o.addFigures(ctx, cs.DB.Queries, &r); err != nil {
		return r, err
	}
	r.Examples, err = o.examples(ctx, cs.DB.Queries, deciding)
	return r, err
}

// A reading is one source's votes, and what they show.
type reading struct {
	contest.Field
	contest.Standings
	results Results
}

func (o *outcomes) read(f contest.Field) reading {
	f.Models, f.Prompts = len(o.Models), o.Prompts
	s := f.Standings()
	results := Results{Running: o.names(s.Running), MorePrompts: s.More, Pairs: []PairResult{}, Tags: []TagResult{}}
	for _, p := range s.Pairs {
		results.Pairs = append(results.Pairs, PairResult{o.Models[p.A].Name, o.Models[p.B].Name, p.Rate, p.Controlled, p.Wins, p.Ties, p.Losses})
	}
	for _, t := range f.ByTag(o.tags) {
		results.Tags = append(results.Tags, TagResult{t.Tag, o.Models[t.Model].Name, t.Rate, t.Regression})
	}
	return reading{f, s, results}
}

func (o *outcomes) names(places []int) (names []string) {
	for _, place := range places {
		names = append(names, o.Models[place].Name)
	}
	return names
}

func (o *outcomes) complete() bool { return o.State == Done || o.State == Voting }

// report returns all but the figures and the examples, and the votes that decide.
func (o *outcomes) report() (Report, contest.Field) {
	r := Report{ID: o.ID, Comparison: o.Comparison, Baseline: o.Models[0].Name, Margin: contest.Margin, DecidedBy: FromJudge}
	var deciding, people reading
	if o.Judge != nil {
		deciding, r.Judge = o.readJudge()
	}
	if o.Judge == nil || len(o.votes) > 0 {
		people, r.People = o.readPeople()
		if o.Judge == nil || peopleDecide(people.Standings, deciding.Standings, r.Judge.Reliable) {
			deciding, r.DecidedBy = people, FromPeople
		}
	}
	believed := o.complete() && (r.DecidedBy == FromPeople || r.Judge.Reliable)
	if r.Results = deciding.results; !believed {
		r.Running, r.MorePrompts = nil, 0
		for _, m := range o.Models {
			r.Running = append(r.Running, m.Name)
		}
	} else if winner, is := deciding.Winner(); is {
		r.Winner = &o.Models[winner].Name
	}
	for place, m := range o.Models {
		model := ModelReport{Name: m.Name, Dropped: deciding.Dropped[place]}
		if place > 0 {
			model.Verdict = contest.Unknown
			if v := o.verdict(place, deciding, people); believed && (v != contest.NoWorse || !o.mostlyFailed(place)) {
				model.Verdict = v
			}
		}
		if i := slices.IndexFunc(deciding.Pairs, func(p contest.Pair) bool { return p.A == 0 && p.B == place }); i >= 0 {
			model.Rate, model.Controlled = new(deciding.Pairs[i].Rate.Mirror()), new(deciding.Pairs[i].Controlled.Mirror())
		}
		r.Models = append(r.Models, model)
	}
	r.Headline = headline(r, deciding.Standings)
	return r, deciding.Field
}

// peopleDecide reports whether people have named a winner, have shown that the judge's leader loses, or are all that can be believed.
func peopleDecide(people, judge contest.Standings, reliable bool) bool {
	_, named := people.Winner()
	if !reliable {
		return named || slices.ContainsFunc(people.Verdicts[1:], func(v contest.Verdict) bool { return v != contest.Unknown })
	}
	return named || people.Beaten(judge.Running[0])
}

// verdict prefers people's, where they have shown a difference.
func (o *outcomes) verdict(place int, deciding, people reading) contest.Verdict {
	switch {
	case deciding.People:
		return deciding.Verdicts[place]
	case people.People && (people.Verdicts[place] == contest.Better || people.Verdicts[place] == contest.Worse):
		return people.Verdicts[place]
	}
	return o.checks.Verdict(deciding.Standings, place)
}

func (o *outcomes) readJudge() (reading, *JudgeReport) {
	f := contest.Field{Votes: o.judged}
	if o.State == Done {
		f.Dropped = contest.NewRace(len(o.Models), o.Prompts, o.Budget).Dropped(o.judged)
	}
	got, c := o.read(f), o.checks
	flaw := c.Flaw(got.Standings)
	j := &JudgeReport{
		Name: o.Judge.Name, Reliable: flaw == "", Flaw: flaw, Answers: o.answers, Failures: o.unreadable, Results: got.results,
		OrderAgreement: c.OrderAgreement.Value(), FirstWins: c.FirstWins.Value(), LongerWins: c.LongerWins.Value(), PeopleAgreement: c.People,
	}
	j.Problem = problem(j)
	return got, j
}

func (o *outcomes) readPeople() (reading, *PeopleReport) {
	voters := map[string]bool{}
	for _, v := range o.votes {
		voters[v.Voter] = true
	}
	got := o.read(contest.Field{Votes: slices.Concat(o.votes, o.settled()), People: true})
	return got, &PeopleReport{Votes: len(o.votes), Voters: len(voters), Results: got.results}
}
