package contest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// scored returns votes on models 0 and 1, each on a prompt of its own, that model 1 won, tied and lost.
func scored(wins, ties, losses int) (votes []Vote) {
	for prompt, score := range slices.Concat(make([]float64, wins), slices.Repeat([]float64{0.5}, ties), slices.Repeat([]float64{1}, losses)) {
		votes = append(votes, Vote{Match: Match{prompt, 0, 1}, Score: score})
	}
	return votes
}

func TestWithNoTiesAnIntervalIsWilsons(t *testing.T) {
	for _, c := range []struct {
		wins, losses int
		lower, upper float64
	}{{1, 0, 0.2065, 1}, {10, 0, 0.7225, 1}, {0, 10, 0, 0.2775}, {60, 40, 0.5020, 0.6906}} {
		p := Field{Models: 2, Votes: scored(c.wins, 0, c.losses)}.Standings().Pairs[0]
		for _, got := range []Rate{p.Rate.Mirror(), p.Controlled.Mirror()} {
			if !(math.Abs(got.Lower-c.lower) < 1e-3 && math.Abs(got.Upper-c.upper) < 1e-3) {
				t.Errorf("got %+v, want %+v", got, c)
			}
		}
	}
}

func TestVerdictsAgainstTheBaseline(t *testing.T) {
	for counts, want := range map[[3]int]Verdict{
		{0, 0, 0}: Unknown, {4, 0, 0}: Unknown, {5, 0, 0}: NoWorse, {6, 0, 0}: Better, {0, 0, 6}: Worse, {6, 94, 0}: Better,
		{0, 10, 0}: Unknown, {0, 50, 0}: NoWorse, {50, 0, 50}: Unknown, {250, 0, 250}: NoWorse,
	} {
		s := Field{Models: 2, Votes: scored(counts[0], counts[1], counts[2])}.Standings()
		if _, named := s.Winner(); s.Verdicts[1] != want || named != (want == Better || want == Worse) || named != (s.More == 0) {
			t.Errorf("%v: got %s with %v running and %d more, want %s", counts, s.Verdicts[1], s.Running, s.More, want)
		}
	}
}

func TestTheMorePromptsThatAreAskedForSettleIt(t *testing.T) {
	more := Field{Models: 2, Votes: scored(23, 10, 17)}.Standings().More
	times := (50 + more) / 50
	if s := (Field{Models: 2, Votes: scored(23*times, 10*times, 17*times)}).Standings(); s.Verdicts[1] != Better || more > 600 {
		t.Errorf("after %d more it is %s", more, s.Verdicts[1])
	}
}

func TestManyVotesOnFewPromptsOrByOneLoudVoterDecideNothing(t *testing.T) {
	fewPrompts, loud := scored(90, 0, 0), scored(100, 0, 40)
	for i := range fewPrompts {
		fewPrompts[i].Prompt, fewPrompts[i].Voter = i%3, string(rune('a'+i/3))
	}
	for i := range loud[100:] {
		loud[100+i].Voter = string(rune('a' + i/4))
	}
	for _, votes := range [][]Vote{fewPrompts, loud} {
		if s := (Field{Models: 2, Prompts: 200, Votes: votes, People: true}).Standings(); len(s.Running) != 2 {
			t.Errorf("got a winner from %+v", s.Pairs)
		}
	}
}

func TestOneOrTwoPeopleCanDecide(t *testing.T) {
	for _, voters := range []int{1, 2} {
		votes := scored(50, 0, 10)
		for i := range votes {
			votes[i].Voter = string(rune('a' + i%voters))
		}
		if s := (Field{Models: 2, Prompts: 100, Votes: votes, People: true}).Standings(); s.Verdicts[1] != Better {
			t.Errorf("%d voters: got %+v", voters, s.Pairs)
		}
	}
}

func TestForfeitsKeepTheirShareAmongPeoplesVotes(t *testing.T) {
	votes := scored(8, 0, 100)
	for i := range votes[8:] {
		votes[8+i].Settled = true
	}
	s := Field{Models: 2, Prompts: 500, Votes: votes, People: true}.Standings()
	if got := s.Pairs[0].Rate.Mirror().WinRate; math.Abs(got-0.8) > 1e-9 || s.Verdicts[1] != Unknown {
		t.Errorf("got %v and %s for a model that fails a fifth of the prompts and won 8 votes", got, s.Verdicts[1])
	}
}

func TestARegressionComesBeforeALowerRateThatMayBeChance(t *testing.T) {
	tags := slices.Concat(slices.Repeat([][]string{{"chat"}}, 40), slices.Repeat([][]string{{"code"}}, 22), [][]string{{"rare"}})
	got := Field{Models: 2, Votes: scored(42, 0, 21)}.ByTag(tags)
	if len(got) != 3 || got[0].Tag != "code" || !got[0].Regression || got[1].Tag != "rare" || got[1].Regression || got[2].Rate.WinRate != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestARaceKeepsToItsBudgetAndRepeatsNoMatch(t *testing.T) {
	for _, c := range []struct{ models, prompts, budget, least, most int }{
		{2, 5000, 0, 5000, 5000},
		{3, 1000, 0, 3000, 3000},
		{6, 10, 0, 150, 150},
		{2, 100, 7, 7, 7},
		{6, 2, 4, 4, 4},
		{3, 100, 1, 1, 1},
		{3, 100, 200, 190, 200},
		{16, 50, 0, 2000, 2400},
		{5, 10, 99, 60, 99},
		{64, 3, 500, 400, 500},
	} {
		f, seen := race(rand.New(rand.NewPCG(1, 1)), make([]float64, c.models), c.prompts, c.budget), map[Match]bool{}
		for _, v := range f.Votes {
			seen[v.Match] = true
		}
		if n := len(f.Votes); len(seen) != n || n < c.least || n > c.most || NewRace(c.models, c.prompts, c.budget).MaxMatches() != c.most {
			t.Errorf("%+v: got %d matches, %d of them different", c, n, len(seen))
		}
	}
}

func TestAVoterSeesEachMatchOnceAndTheLeadersFirst(t *testing.T) {
	r, strength := rand.New(rand.NewPCG(1, 1)), []float64{-3, -3, 0, 0}
	b, seen, leaders := Ballot{Models: 4, Prompts: 50, Skip: func(m Match) bool { return m.Prompt == 0 }}, map[Match]bool{}, 0
	for m, more := b.Next("ann"); more; m, more = b.Next("ann") {
		if seen[m] || m.Prompt == 0 {
			t.Fatalf("got %v", m)
		}
		if seen[m] = true; len(seen) <= 150 && m.A == 2 {
			leaders++
		}
		b.Votes = append(b.Votes, Vote{Match: m, Voter: "ann", Score: draw(r, sigmoid(strength[m.A]-strength[m.B]), 0)})
	}
	if _, more := b.Next("bob"); len(seen) != 6*49 || leaders < 40 || !more {
		t.Errorf("got %d matches, with %d of the first 150 between the leaders", len(seen), leaders)
	}
}
