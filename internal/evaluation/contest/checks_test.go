package contest

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"testing"
	"unicode/utf8"

	"gauntlet/internal/testenv"
)

func TestFlawedJudgesAreCaught(t *testing.T) {
	for seed := range uint64(10 * *scale) {
		wantFlawsCaught(t, seed)
	}
}

func wantFlawsCaught(t *testing.T, seed uint64) {
	type reply struct {
		good   bool
		length int
	}
	var r *rand.Rand
	fair := func(a, b reply) float64 { return (1 + oneIf(a.good) - oneIf(b.good)) / 2 }
	byLength := func(a, b reply) float64 { return oneIf(a.length > b.length) }
	for name, c := range map[string]struct {
		judge func(first, second reply) float64
		extra int // characters in the better model's replies
		want  Flaw
	}{
		"fair":                        {fair, 0, ""},
		"fair, to a longer model":     {fair, 200, ""},
		"always A":                    {func(_, _ reply) float64 { return 1 }, 0, Positional},
		"a coin":                      {func(_, _ reply) float64 { return float64(r.IntN(2)) }, 0, Flips},
		"by length":                   {byLength, 100, LengthAlone},
		"by length, with no overlap":  {byLength, 1000, LengthAlone},
		"the opposite of what people": {func(a, b reply) float64 { return fair(b, a) }, 0, AtOdds},
	} {
		r = rand.New(rand.NewPCG(seed, 1))
		var checks Checks
		var judged, people []Vote
		for prompt := range 300 {
			a, b := reply{r.IntN(10) < 4, 100 + r.IntN(400)}, reply{r.IntN(10) < 8, 100 + c.extra + r.IntN(400)}
			first, second := c.judge(a, b), 1-c.judge(b, a)
			v := Vote{Match: Match{prompt, 0, 1}, Score: 0.5, LengthA: a.length, LengthB: b.length}
			if first == second {
				v.Score = first
			}
			checks.Add(v, first, second)
			judged, people = append(judged, v), append(people, Vote{Match: v.Match, Score: fair(a, b)})
		}
		if c.want != LengthAlone {
			checks.AddPeople(judged, people)
		}
		s := Field{Models: 2, Votes: judged}.Standings()
		if got := checks.Flaw(s); got != c.want {
			t.Errorf("%s: got %q, want %q, from %+v", name, got, c.want, s.Pairs)
		}
	}
}

func TestAWorseModelThatIsLevelByItsLengthIsNotCalledNoWorse(t *testing.T) {
	r, f := rand.New(rand.NewPCG(1, 1)), Field{Models: 2}
	for prompt := range 2000 {
		a, b := 100+r.IntN(400), 200+r.IntN(600)
		f.Votes = append(f.Votes, Vote{Match: Match{prompt, 0, 1}, Score: draw(r, sigmoid(0.9+4*longer(a, b)), 0), LengthA: a, LengthB: b})
	}
	if s := f.Standings(); s.Verdicts[1] != NoWorse || (Checks{}).Verdict(s, 1) != Unknown {
		t.Errorf("got %s from %+v", s.Verdicts[1], s.Pairs)
	}
}

type recordedPair struct {
	Prompt, Left, Right, GPT4, GPT3 string
	Crowd                           []struct{ Voter, Winner string }
}

// recorded returns a judge's checks. The data has one order only, which stands for both.
func recorded(pairs []recordedPair, verdict func(recordedPair) string) (c Checks, left Share) {
	scores, prompts := map[string]float64{"left": 1, "tie": 0.5, "right": 0}, map[string]int{}
	var judged, people []Vote
	for i, p := range pairs {
		score, has := scores[verdict(p)]
		if !has {
			continue
		}
		if prompts[p.Prompt] == 0 {
			prompts[p.Prompt] = len(prompts) + 1
		}
		v := Vote{Match: Match{prompts[p.Prompt], 0, i + 1}, Score: score, LengthA: utf8.RuneCountInString(p.Left), LengthB: utf8.RuneCountInString(p.Right)}
		c.Add(v, score, score)
		left.add(score)
		judged = append(judged, v)
		for _, vote := range p.Crowd {
			people = append(people, Vote{Match: v.Match, Voter: vote.Voter, Score: scores[vote.Winner]})
		}
	}
	c.AddPeople(judged, people)
	return c, left
}

func TestRealJudgesPassAndTheirOppositesDoNot(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "data", "judges", "llmfao.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var pairs []recordedPair
	for line := range bytes.Lines(data) {
		var p recordedPair
		if err := json.Unmarshal(line, &p); err != nil {
			t.Fatal(err)
		}
		pairs = append(pairs, p)
	}
	r, open := rand.New(rand.NewPCG(1, 1)), Standings{Running: []int{0, 1}}
	for _, c := range []struct {
		name        string
		verdict     func(recordedPair) string
		want        Flaw
		least, most float64 // of samples that are refused
	}{
		{"GPT-4", func(p recordedPair) string { return p.GPT4 }, "", 0, 0.05},
		{"GPT-3.5", func(p recordedPair) string { return p.GPT3 }, "", 0, 0.1},
		{"GPT-4 reversed", func(p recordedPair) string { return map[string]string{"left": "right", "right": "left"}[p.GPT4] }, AtOdds, 0.95, 1},
		{"a coin", func(recordedPair) string { return []string{"left", "right"}[r.IntN(2)] }, AtOdds, 0.4, 1},
	} {
		checks, left := recorded(pairs, c.verdict)
		t.Logf("%s: %.0f pairs, people %+.3f, longer %.3f, left %.3f", c.name, left.Of, []float64{checks.People.WinRate, checks.People.Lower, checks.People.Upper}, *checks.LongerWins.Value(), *left.Value())
		if got := checks.Flaw(open); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		wantShare(t, c.name+", refused on 50 pairs", 50, c.least, c.most, func(r *rand.Rand) bool {
			var some []recordedPair
			for _, i := range r.Perm(len(pairs))[:50] {
				some = append(some, pairs[i])
			}
			checks, _ := recorded(some, c.verdict)
			return checks.Flaw(open) != ""
		})
	}
}
