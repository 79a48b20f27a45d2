package simulation

import (
	"slices"

	"gauntlet/internal/evaluation/trial"
)

// Report is what became of a scenario's challengers.
type Report struct {
	Rows    []Row   `json:"rows"`
	Overall Summary `json:"overall"`
}

// Row is one challenger, over all runs.
type Row struct {
	WinRate float64 `json:"win_rate"`
	Summary
}

// Summary describes many trials.
type Summary struct {
	// The share of each verdict.
	Better  float64 `json:"better"`
	NoWorse float64 `json:"no_worse"`
	Even    float64 `json:"even"`
	Worse   float64 `json:"worse"`
	// Wrong is the share of verdicts that were untrue, against the champion of the time: better or
	// worse for a challenger that was not, or even for one that was off by the margin or more.
	// Under the goal no_worse: that verdict for one that was behind by the margin, or even for one that was not behind.
	Wrong float64 `json:"wrong"`

	// Votes is the mean over every battle that a challenger was in: ties, votes
	// that did not count and those in flight at the verdict too.
	Votes    float64 `json:"mean_votes"`
	VotesP90 int64   `json:"p90_votes"`
	// Decisive is Votes without the ties.
	Decisive float64 `json:"mean_decisive_votes"`
	// Days is the mean wait for a verdict, while the other battles take their share of votes.
	Days float64 `json:"mean_days"`
	// Saving is Chaiverse's fixed budget divided by Votes.
	Saving float64 `json:"saving"`
}

func (s Scenario) report(runs [][]fate) Report {
	report := Report{Overall: s.summarize(slices.Concat(runs...))}
	for i, rate := range s.WinRates {
		fates := make([]fate, len(runs))
		for run := range runs {
			fates[run] = runs[run][i]
		}
		report.Rows = append(report.Rows, Row{WinRate: rate, Summary: s.summarize(fates)})
	}
	return report
}

func (s Scenario) summarize(fates []fate) Summary {
	var total fate
	var wrong int64
	verdicts := map[trial.Verdict]int64{}
	votes := make([]int64, len(fates))
	for i, f := range fates {
		verdicts[f.verdict]++
		if f.wrong {
			wrong++
		}
		votes[i] = f.votes
		total.votes += f.votes
		total.decisive += f.decisive
		total.waited += f.waited
	}
	slices.Sort(votes)
	mean := func(sum int64) float64 { return float64(sum) / float64(len(fates)) }
	return Summary{
		Better:   mean(verdicts[trial.Better]),
		NoWorse:  mean(verdicts[trial.NoWorse]),
		Even:     mean(verdicts[trial.Even]),
		Worse:    mean(verdicts[trial.Worse]),
		Wrong:    mean(wrong),
		Votes:    mean(total.votes),
		VotesP90: votes[len(votes)*9/10],
		Decisive: mean(total.decisive),
		Days:     mean(total.waited) / float64(s.VotesPerDay),
		Saving:   trial.ChaiverseBudget / mean(total.votes),
	}
}
