package pairing_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"gauntlet/internal/evaluation/pairing"
)

// shares returns how often each pair is drawn, by left and right.
func shares(field []pairing.Contestant, draws int) map[[2]int]float64 {
	r := rand.New(rand.NewPCG(1, 2))
	drawn := map[[2]int]float64{}
	for range draws {
		a, b := pairing.Draw(r, field)
		drawn[[2]int{a, b}] += 1 / float64(draws)
	}
	return drawn
}

func TestOpenTrialsShareMostBattlesOnRandomSides(t *testing.T) {
	drawn := shares([]pairing.Contestant{{OnTrial: true}, {}, {Champion: true}, {OnTrial: true, Battles: 9000}}, 50_000)
	for _, pair := range [][2]int{{0, 2}, {2, 0}, {3, 2}, {2, 3}} {
		if math.Abs(drawn[pair]-0.95/4) > 0.01 {
			t.Errorf("%v has %.3f of the battles", pair, drawn[pair])
		}
	}
}

func TestWithNoTrialTheLeastSeenBattleMost(t *testing.T) {
	drawn := shares([]pairing.Contestant{{Champion: true, Battles: 5000}, {Battles: 5000}, {}}, 10_000)
	if veterans := drawn[[2]int{0, 1}] + drawn[[2]int{1, 0}]; veterans == 0 || veterans > 0.05 {
		t.Errorf("the two veterans have %.3f of the battles", veterans)
	}
}

func TestAnyFieldIsConnectedAndNobodyMeetsThemselves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		field := make([]pairing.Contestant, rapid.IntRange(2, 6).Draw(t, "size"))
		champion := rapid.IntRange(-1, len(field)-1).Draw(t, "champion")
		for i := range field {
			field[i] = pairing.Contestant{Champion: i == champion, OnTrial: rapid.Bool().Draw(t, "on trial"), Battles: rapid.Int64Range(0, 500).Draw(t, "battles")}
		}
		drawn, reached := shares(field, 3000), map[int]bool{0: true}
		for range field {
			for pair := range drawn {
				if pair[0] == pair[1] {
					t.Fatalf("drew %v", pair)
				}
				if reached[pair[0]] || reached[pair[1]] {
					reached[pair[0]], reached[pair[1]] = true, true
				}
			}
		}
		if len(reached) != len(field) {
			t.Errorf("battles link only %v", reached)
		}
	})
}
