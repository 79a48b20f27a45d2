package contest

import (
	"cmp"
	"math"
	"slices"
)

// Field is the votes of one source on some models. Model 0 is the baseline.
type Field struct {
	Models, Prompts int
	Votes           []Vote
	// People may stop at any time, and Votes has every settled match beside the sample that they read.
	People  bool
	Dropped map[int]bool // by the race
}

// Pair is how A did against B.
type Pair struct {
	A, B               int
	Rate, Controlled   Rate
	Wins, Ties, Losses int
}

// Standings are what a field's votes show.
type Standings struct {
	Pairs    []Pair
	Running  []int     // the leader, and then those that it is not shown to beat
	Verdicts []Verdict // by model
	Even     bool      // the leader is shown to be no worse than any of those, and leads none by more than the Margin
	More     int       // about how many more prompts, or people's votes, would settle it

	duels duels
	test  test
}

// Winner returns the model that is shown to beat every other, if there is one.
func (s Standings) Winner() (int, bool) { return s.Running[0], len(s.Running) == 1 }

// Beaten reports whether another model is shown to beat this one.
func (s Standings) Beaten(m int) bool {
	for rival := range s.Verdicts {
		if s.test.beats(s.duels.between(rival, m).plain) {
			return true
		}
	}
	return false
}

// A duel is the votes on one pair, from the view of its first model.
type duel struct {
	votes             []observation
	plain, controlled tally
	lean              float64
}

type duels map[pair]duel

// between returns the duel from a's view, without its votes if those are from b's.
func (all duels) between(a, b int) duel {
	if a < b {
		return all[pair{a, b}]
	}
	d := all[pair{b, a}]
	return duel{plain: d.plain.mirror(), controlled: d.controlled.mirror(), lean: d.lean}
}

// observe weighs the matches that were settled so that, among people's votes, they have their share of the prompts.
func (f Field) observe(votes []Vote) []observation {
	all, settled := make([]observation, len(votes)), 0
	for i, v := range votes {
		all[i] = observation{v.Prompt, v.Voter, v.Score, 1, longer(v.LengthA, v.LengthB), v.Settled}
		if v.Settled {
			settled++
		}
	}
	for i := range all {
		if f.People && all[i].settled && settled < f.Prompts {
			all[i].weight = float64(len(all)-settled) / float64(f.Prompts-settled)
		}
	}
	return all
}

func (f Field) test(claims int) test { return test{falseClaims / float64(max(2, claims)), f.People} }

// Standings tests each claim at 5% over the number of models, since any of them might have come first by luck.
func (f Field) Standings() Standings {
	s, byPair := Standings{duels: duels{}, test: f.test(f.Models), Verdicts: make([]Verdict, f.Models)}, map[pair][]Vote{}
	for _, v := range f.Votes {
		byPair[pair{v.A, v.B}] = append(byPair[pair{v.A, v.B}], v)
	}
	for _, p := range pairsOf(f.Models) {
		d := duel{votes: f.observe(byPair[p])}
		if d.plain = tallyOf(d.votes); d.plain.n > 0 {
			d.controlled, d.lean = controlled(d.votes, d.plain)
			s.duels[p], s.Pairs = d, append(s.Pairs, d.summary(p))
		}
	}
	e := evidence{f, s.duels, newFit(f.Models, f.counted(s.duels)), s.test}
	s.Running, s.Even = e.running(), true
	for _, rival := range s.Running[1:] {
		t := s.duels.between(s.Running[0], rival).plain
		s.Even = s.Even && e.test.noWorse(t) && t.mean() <= 0.5+Margin
		if more := e.more(s.Running[0], rival); f.People {
			s.More += more
		} else {
			s.More = max(s.More, more)
		}
	}
	s.More = roundUp(s.More)
	if len(f.Dropped) > 0 { // a model stays in a race by its luck too
		e.test = f.test(3 * f.Models)
	}
	for m := 1; m < f.Models; m++ {
		s.Verdicts[m] = e.verdict(m)
	}
	if winner, is := s.Winner(); is && winner > 0 {
		s.Verdicts[winner] = Better
	}
	return s
}

func (d duel) summary(p pair) Pair {
	s := Pair{A: p.a, B: p.b, Rate: d.plain.rate(), Controlled: d.controlled.rate()}
	for _, o := range d.votes {
		switch o.score {
		case 1:
			s.Wins++
		case 0:
			s.Losses++
		default:
			s.Ties++
		}
	}
	return s
}

// counted returns votes to rank the models by. People's are given each pair's rate, so that forfeits keep their weight.
func (f Field) counted(all duels) (votes []Vote) {
	if !f.People {
		return f.Votes
	}
	for _, p := range pairsOf(f.Models) {
		for range int(math.Ceil(all[p].plain.n)) {
			votes = append(votes, Vote{Match: Match{A: p.a, B: p.b}, Score: all[p].plain.mean()})
		}
	}
	return votes
}

type evidence struct {
	Field
	duels duels
	fit   *fit
	test  test
}

// beats goes by their own matches. A model that was dropped has few of those, so its matches with others count too.
func (e evidence) beats(a, b int) bool {
	t := e.duels.between(a, b).plain
	return e.test.beats(t) || e.Dropped[b] && !e.Dropped[a] && !e.Field.test(2).beats(t.mirror()) && e.fit.z(a, b) > e.test.critical(0)
}

func (e evidence) running() []int {
	models, defeats := make([]int, e.Models), make([]int, e.Models)
	for m := range models {
		models[m] = m
		for rival := range models {
			if rival != m && (e.Dropped[m] || e.test.beats(e.duels.between(rival, m).plain)) {
				defeats[m]++
			}
		}
	}
	slices.SortStableFunc(models, func(a, b int) int {
		return cmp.Or(defeats[a]-defeats[b], cmp.Compare(e.fit.strength[b], e.fit.strength[a]))
	})
	leader := models[0]
	return slices.DeleteFunc(models, func(m int) bool { return m != leader && e.beats(leader, m) })
}

func (e evidence) verdict(m int) Verdict {
	switch {
	case e.beats(m, 0):
		return Better
	case e.beats(0, m):
		return Worse
	case e.test.noWorse(e.duels.between(m, 0).plain):
		return NoWorse
	}
	return Unknown
}

func (e evidence) more(leader, rival int) int {
	d, has := e.duels[pair{min(leader, rival), max(leader, rival)}], 0
	for _, o := range d.votes {
		if !e.People || !o.settled {
			has++
		}
	}
	if has == 0 {
		d.plain = tally{n: 100, win: 0.65, loss: 0.35} // a clear lead, for want of any vote
		return int(d.plain.n * e.test.needs(d.plain))
	}
	return max(5, int(float64(has)*(e.test.needs(d.plain)-1)))
}

// roundUp keeps two digits.
func roundUp(n int) int {
	unit := 1
	for n > 100*unit {
		unit *= 10
	}
	return (n + unit - 1) / unit * unit
}

// Slice is how a model did against the baseline on the prompts with one tag.
type Slice struct {
	Tag        string
	Model      int
	Rate       Rate
	Regression bool
}

// ByTag takes each prompt's tags. It returns regressions first, and then goes from the lowest win rate.
func (f Field) ByTag(tags [][]string) (all []Slice) {
	prompts, votes := map[string]int{}, map[Slice][]Vote{}
	for _, ofPrompt := range tags {
		for _, tag := range ofPrompt {
			prompts[tag]++
		}
	}
	for _, v := range f.Votes {
		for _, tag := range tags[v.Prompt] {
			if key := (Slice{Tag: tag, Model: v.B}); v.A == 0 {
				votes[key] = append(votes[key], v)
			}
		}
	}
	for s, some := range votes {
		if t := tallyOf(Field{Prompts: prompts[s.Tag], People: f.People}.observe(some)); t.n > 0 {
			s.Rate, s.Regression = t.mirror().rate(), f.test(len(votes)).beats(t)
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b Slice) int {
		if a.Regression != b.Regression {
			return int(oneIf(b.Regression) - oneIf(a.Regression))
		}
		return cmp.Or(cmp.Compare(a.Rate.WinRate, b.Rate.WinRate), cmp.Compare(a.Tag, b.Tag), a.Model-b.Model)
	})
	return all
}
