package simulation_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gauntlet/internal/evaluation/pairing"
	"gauntlet/internal/evaluation/trial"
)

// A swiper is a kind of user of arena:swipe. Both fields are log odds between equal models.
type swiper struct {
	regenerates float64 // after the first reply
	keepsLater  float64 // having seen both
}

var (
	ordinary = swiper{regenerates: -1, keepsLater: 3} // 27% of the time, and then 95%
	never    = swiper{regenerates: math.Inf(-1)}
	always   = swiper{regenerates: math.Inf(1), keepsLater: math.Inf(1)}
)

// chances returns how likely a regenerate is, and then that the later reply is kept, if the first model leads by so much in log odds.
func (s swiper) chances(lead float64) (regenerates, keepsLater float64) {
	return 1 / (1 + math.Exp(lead/2-s.regenerates)), 1 / (1 + math.Exp(lead-s.keepsLater))
}

// winRate is the challenger's share of the votes, when each user casts as many.
func winRate(users []swiper, lead float64) float64 {
	var sum, voters float64
	for _, user := range users {
		whenFirst, losesFirst := user.chances(lead)
		whenSecond, winsSecond := user.chances(-lead)
		if user != never {
			sum, voters = sum+(whenFirst*(1-losesFirst)+whenSecond*winsSecond)/(whenFirst+whenSecond), voters+1
		}
	}
	return sum / voters
}

// A swipeTrial is one app's users, who come in turn and each leave after so many votes, or 20 times as many turns.
type swipeTrial struct {
	rule  trial.Rule
	users []swiper
	votes int
	first func(*rand.Rand) (isChallenger bool)
}

func asDrawn(r *rand.Rand) bool {
	first, _ := pairing.Draw(r, []pairing.Contestant{{Champion: true}, {OnTrial: true}})
	return first == 1
}

// verdicts returns each verdict's share of the runs, and their mean number of turns.
func (s swipeTrial) verdicts(lead float64, runs int) (shares map[trial.Verdict]float64, turns float64) {
	r, judge, shares := rand.New(rand.NewPCG(17, 1)), s.rule.Judge(), map[trial.Verdict]float64{}
	for range runs {
		var tally trial.Tally
		verdict := trial.Open
		for person := 0; verdict == trial.Open && person < 5000; person++ {
			var regenerates, keepsLater [2]float64 // with the champion first, and with the challenger
			regenerates[0], keepsLater[0] = s.users[person%len(s.users)].chances(-lead)
			regenerates[1], keepsLater[1] = s.users[person%len(s.users)].chances(lead)
			tally.Voter = trial.Voter{}
			for turn := 0; verdict == trial.Open && turn < 20*s.votes && tally.Voter.Total() < int64(s.votes); turn++ {
				order := 0
				if turns++; s.first(r) {
					order = 1
				}
				if r.Float64() >= regenerates[order] {
					continue
				}
				later := r.Float64() < keepsLater[order]
				vote := trial.Vote{Outcome: trial.Loss, Left: !later, Swipe: true}
				if later == (order == 0) {
					vote.Outcome = trial.Win
				}
				tally, _ = s.rule.Add(tally, vote)
				verdict = judge.Verdict(tally.Trial)
			}
		}
		shares[verdict] += 1 / float64(runs)
	}
	return shares, turns / float64(runs)
}

func TestSwipesKeepTheErrorRatesHoweverMuchPeopleFavourTheLaterReply(t *testing.T) {
	const runs = 2000
	crowd, _ := trial.Preset("default")
	personal, _ := trial.Preset("personal")
	crowd.Margin = 0.05
	most := crowd.ErrorRate + 3*math.Sqrt(crowd.ErrorRate/runs)
	for name, s := range map[string]swipeTrial{
		"ordinary users":                   {crowd, []swiper{ordinary}, 10, asDrawn},
		"a third never and a third always": {crowd, []swiper{ordinary, never, always}, 10, asDrawn},
		"one ordinary user, by personal":   {personal, []swiper{ordinary}, 300, asDrawn},
		"one who always does, by personal": {personal, []swiper{always}, 300, asDrawn},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal, turns := s.verdicts(0, runs)
			t.Logf("an equal is better %.2f%% and worse %.2f%% of the time, after %.0f turns", 100*equal[trial.Better], 100*equal[trial.Worse], turns)
			if equal[trial.Better] > most || equal[trial.Worse] > most || equal[trial.Open] > 0 {
				t.Errorf("an equal's verdicts are %v", equal)
			}
			if s.users[0] == always { // no lead moves their votes
				return
			}
			lead := 0.0
			for winRate(s.users, lead) < 0.5+s.rule.Margin {
				lead += 0.0001
			}
			ahead, turns := s.verdicts(lead, runs)
			t.Logf("one at the margin is missed %.2f%% of the time, after %.0f turns", 100*(1-ahead[trial.Better]), turns)
			if 1-ahead[trial.Better] > most {
				t.Errorf("at the margin the verdicts are %v", ahead)
			}
		})
	}
}

func TestSwipesNeedARegenerateAndARandomOrder(t *testing.T) {
	rule, _ := trial.Preset("default")
	if got, _ := (swipeTrial{rule, []swiper{never}, 10, asDrawn}).verdicts(2, 1); got[trial.Open] != 1 {
		t.Errorf("users who never regenerate gave the verdicts %v", got)
	}
	championFirst := func(*rand.Rand) bool { return false }
	if got, _ := (swipeTrial{rule, []swiper{ordinary}, 10, championFirst}).verdicts(0, 100); got[trial.Better] < 0.99 {
		t.Errorf("an equal that always comes second got the verdicts %v, so these users prove nothing", got)
	}
}

func TestSwipesNeitherHideOneSidedBallotsNorWaitForThem(t *testing.T) {
	rule, _ := trial.Preset("personal")
	tally, _ := rule.Add(trial.Tally{}, trial.Vote{Outcome: trial.Win, Left: true})
	for range 40 {
		tally, _ = rule.Add(tally, trial.Vote{Outcome: trial.Win, Swipe: true})
	}
	if got := rule.Verdict(tally.Trial); got != trial.Better {
		t.Errorf("one ballot and 40 swipes gave the verdict %q", got)
	}
	for range 19 {
		tally, _ = rule.Add(tally, trial.Vote{Outcome: trial.Win, Left: true})
	}
	if tally.Trial.SetAside == 0 {
		t.Errorf("20 ballots for the left gave %+v", tally.Trial)
	}
}
