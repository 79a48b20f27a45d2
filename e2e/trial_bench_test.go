package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// recordedWinRates are those of five real Chaiverse submissions.
var recordedWinRates = []float64{0.406, 0.473, 0.516, 0.524, 0.548}

// BenchmarkTrial runs whole trials of the default rule through a server, with 32
// battles in flight and a new voter for each. It counts every vote that the
// challenger was in, those after its verdict too. Use -benchtime 100x.
func BenchmarkTrial(b *testing.B) {
	http.DefaultClient.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	s := start(b)
	s.deploy("Champion.")
	challenger := newContestant(b, "Challenger.")
	var votes, wrong int64
	for i := 0; b.Loop(); i++ {
		rate := recordedWinRates[i%len(recordedWinRates)]
		id := s.submit(fmt.Sprintf(`{endpoint: {url: %q, model: %q}, formatter: ChatML, generation_params: {best_of: 1}}`, challenger.URL, enginetest.Model))
		s.await(id, lease.Deployed)
		s.voteUntilDecided(id, rate)
		r := s.record(id)
		if votes += r.NumBattles; !trueOf(*r.Trial.Verdict, rate, r.Trial.Rule.Margin) {
			wrong++
		}
		must(s.Teardown(b.Context(), id))
	}
	b.ReportMetric(float64(votes)/float64(b.N), "votes/trial")
	b.ReportMetric(trial.ChaiverseBudget*float64(b.N)/float64(votes), "times-fewer")
	b.ReportMetric(float64(wrong), "wrong-verdicts")
}

func trueOf(v trial.Verdict, winRate, margin float64) bool {
	return v == trial.Better && winRate > 0.5 || v == trial.Worse && winRate < 0.5 || v == trial.Even && math.Abs(winRate-0.5) < margin
}

func (r remote) voteUntilDecided(challenger submission.ID, winRate float64) {
	choose := func(b api.Battle) api.Vote {
		if (rand.Float64() < winRate) == (b.A.Text == "Challenger.") {
			return api.Vote{Winner: arena.WinnerA}
		}
		return api.Vote{Winner: arena.WinnerB}
	}
	var decided atomic.Bool
	var voters sync.WaitGroup
	for range 32 {
		voters.Go(func() {
			for !decided.Load() {
				voteOnce(r.t, r.Client, choose)
			}
		})
	}
	eventually(r.t, "there is a verdict", func() bool { return r.record(challenger).Trial.Verdict != nil })
	decided.Store(true)
	voters.Wait()
}
