package live_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gauntlet/internal/evaluation/live"
)

// stored returns a tally as another replica would read it.
func stored(t *testing.T, tally live.Tally) (read live.Tally) {
	encoded, err := json.Marshal(tally)
	if err == nil {
		err = json.Unmarshal(encoded, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestQuantilesOfMergedTalliesAreWithinThreePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sum live.Tally
	var all []float64
	for replica := range 20 {
		var part live.Tally
		for range 100 {
			seconds := math.Exp(random.NormFloat64() + float64(replica%3))
			all = append(all, seconds)
			part.AddReply(live.Reply{Seconds: seconds, FirstToken: new(seconds / 100)})
		}
		sum = stored(t, sum)
		sum.Merge(part)
	}
	slices.Sort(all)
	f := sum.Figures()
	for got, want := range map[*float64]float64{f.LatencyP50: all[999], f.LatencyP95: all[1899], f.FirstTokenP50: all[999] / 100, f.FirstTokenP95: all[1899] / 100} {
		if math.Abs(*got/want-1) > 0.03 {
			t.Errorf("got %v, want %v", *got, want)
		}
	}
}

func TestWhatWasNotMeasuredIsNullAndDilutesNothing(t *testing.T) {
	var tally live.Tally
	if f := tally.Figures(); f != (live.Figures{}) {
		t.Errorf("got %+v of nothing", f)
	}
	tally.AddReply(live.Reply{Seconds: 1, CutOff: true})
	if f := tally.Figures(); f.FirstTokenP50 != nil || f.CostPerThousand != nil || f.FailureRate != nil || *f.LatencyP95 != 1 {
		t.Errorf("got %+v, want only a latency", f)
	}
	tally.AddReply(live.Reply{Seconds: 1, Cost: new(0.002)})
	tally.AddRequest(true, 1)
	tally.AddRequest(false, 1.5)
	if f := tally.Figures(); *f.CostPerThousand != 2 || *f.CutOffShare != 0.5 || *f.FailureRate != 0.4 {
		t.Errorf("got a cost of %v, %v cut off and %v failed", *f.CostPerThousand, *f.CutOffShare, *f.FailureRate)
	}
}

func TestOldRepliesFade(t *testing.T) {
	var sum live.Tally
	serve := func(thousands int, seconds, cost float64) {
		var part live.Tally
		for range 1000 {
			part.AddReply(live.Reply{Seconds: seconds, Cost: &cost})
		}
		for range thousands {
			sum.Merge(part)
		}
	}
	serve(1000, 30, 0.01)
	serve(80, 1, 0.001)
	if f := sum.Figures(); f.Replies != 1_080_000 || *f.LatencyP95 != 1 || *f.CostPerThousand != 1 {
		t.Errorf("got %d replies, a p95 of %v and a cost of %v; want the figures of the latest", f.Replies, *f.LatencyP95, *f.CostPerThousand)
	}
}

func TestTheRegenerateRateHasWilsonsInterval(t *testing.T) {
	var sum, part live.Tally
	if rate := sum.Summary().RegenerateRate; rate != nil {
		t.Errorf("got %+v of no reply", rate)
	}
	for i := range 10 {
		part.AddFirstReply(i < 2)
	}
	for range 10 {
		sum.Merge(part)
	}
	if got, want := *sum.Summary().RegenerateRate, (live.RegenerateRate{Value: 0.2, Lower: 0.1334, Upper: 0.2888, Replies: 100}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
