package console

import (
	"fmt"
	"math"
	"slices"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/console/plot"
)

// tradeoffChart plots a board, best first, against a cost, and names those that are cheaper than all above them.
func tradeoffChart(b board, t tradeoff) plot.Chart {
	x := t.axis
	chart := plot.Chart{Summary: "Rating against: " + x.Title, X: x, Y: plot.Axis{Title: "Rating", Scale: plot.Whole}}
	cheapest := math.Inf(1)
	for _, r := range b.Records {
		rating, cost := ratingOf(r, b.View.Controlled), t.of(r)
		if rating == nil || cost == nil || *cost <= 0 && x.Scale == plot.Log {
			continue
		}
		dot := plot.Dot{
			Point: plot.Point{X: *cost, Y: rating.Value}, Low: rating.Lower, High: rating.Upper, Link: modelURL(r.SubmissionID),
			Title: fmt.Sprintf("%s: %s at %s", r.DisplayName, points(rating.Value), x.Label(*cost)),
		}
		if rating.Provisional {
			dot.Tone, dot.Low, dot.High = plot.Hollow, rating.Value, rating.Value // its interval would squash the others
		} else if *cost < cheapest {
			dot.Tone, cheapest = plot.Good, *cost
		}
		if dot.Tone == plot.Good || len(b.Records) <= sideBoardRows {
			dot.Name = fmt.Sprintf("%.24s", r.DisplayName)
		}
		chart.Dots = append(chart.Dots, dot)
	}
	return chart
}

func latencyChart(s lease.Stress) plot.Chart {
	chart := plot.Chart{
		Summary: fmt.Sprintf("%d requests, with a median of %s", s.Requests, seconds(s.Percentile(50))),
		X:       plot.Axis{Title: "Requests, in order", Scale: plot.Whole, FromZero: true},
		Y:       plot.Axis{Title: "Seconds", FromZero: true},
	}
	for i, took := range s.Latencies {
		chart.Dots = append(chart.Dots, plot.Dot{Point: plot.Point{X: float64(i + 1), Y: took}, Title: seconds(took)})
	}
	level := func(p int) []plot.Point {
		return []plot.Point{{Y: s.Percentile(p)}, {X: float64(len(s.Latencies)), Y: s.Percentile(p)}}
	}
	chart.Lines = []plot.Line{{Points: level(50), Tone: plot.Muted, Name: "median"}}
	if s.Percentile(95) > 1.3*s.Percentile(50) { // or their names would overlap
		chart.Lines = append(chart.Lines, plot.Line{Points: level(95), Tone: plot.Muted, Name: "p95"})
	}
	return chart
}

// trialChart shows the lead between the bounds that would decide the trial, which widen as votes come.
func trialChart(path []arena.TrialPoint) plot.Chart {
	now := path[len(path)-1]
	var lead, better, worse []plot.Point
	for _, p := range path {
		x := float64(p.Votes)
		lead, better, worse = append(lead, plot.Point{X: x, Y: float64(p.Lead)}), append(better, plot.Point{X: x, Y: p.Bound}), append(worse, plot.Point{X: x, Y: -p.Bound})
	}
	chart := plot.Chart{
		Summary: fmt.Sprintf("A lead of %d after %d votes", now.Lead, now.Votes),
		X:       plot.Axis{Title: "Counted votes", Scale: plot.Whole, FromZero: true},
		Y:       plot.Axis{Title: "Wins less losses", Scale: plot.Whole},
		Lines:   []plot.Line{{Points: better, Tone: plot.Muted}, {Points: lead}},
	}
	chart.Dots = []plot.Dot{{Point: lead[len(lead)-1], Title: chart.Summary}}
	if now.Bound > 0 {
		chart.Lines = []plot.Line{{Points: better, Tone: plot.Good, Name: "better"}, {Points: worse, Tone: plot.Bad, Name: "worse"}, {Points: lead}}
	}
	return chart
}

func ratingChart(history []leaderboard.RatingPoint) plot.Chart {
	var values, upper, lower []plot.Point
	for _, p := range history {
		at := float64(p.At.UnixMilli()) / 1000
		values, upper, lower = append(values, plot.Point{X: at, Y: p.Value}), append(upper, plot.Point{X: at, Y: p.Upper}), append(lower, plot.Point{X: at, Y: p.Lower})
	}
	slices.Reverse(lower)
	first, last := history[0], history[len(history)-1]
	return plot.Chart{
		Summary: fmt.Sprintf("From %s to %s", points(first.Value), points(last.Value)),
		X:       plot.Axis{Title: "Time, in UTC", Scale: plot.Time},
		Y:       plot.Axis{Title: "Rating, with its 95% interval", Scale: plot.Whole},
		Area:    append(upper, lower...),
		Lines:   []plot.Line{{Points: values}},
		Dots:    []plot.Dot{{Point: values[len(values)-1], Title: points(last.Value)}},
	}
}
