package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

func (r *result) requests() float64 { return float64(len(r.latencies)) }
func (r *result) rate() float64     { return r.requests() / r.elapsed.Seconds() }
func (r *result) calls() float64    { return float64(r.tokenizeCalls) / r.requests() }

// milliseconds returns a percentile of the latencies.
func (r *result) milliseconds(percent int) float64 {
	slices.Sort(r.latencies)
	return r.latencies[len(r.latencies)*percent/100].Seconds() * 1000
}

func (r *result) microsecondsEach(total time.Duration) float64 {
	return float64(total.Microseconds()) / r.requests()
}

func (s scenario) print(results map[sideName]*result) {
	pace := fmt.Sprintf("%d at once", clients)
	if s.rate > 0 {
		pace = fmt.Sprintf("%d a second", s.rate)
	}
	fmt.Printf("\n%s: requests of %.1f kB, %s\n", s.name, float64(s.chats.meanBytes())/1000, pace)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\trequests\ta second\tp50 ms\tp99 ms\tits CPU µs\tothers' CPU µs\t/tokenize\t")
	for _, name := range []sideName{direct, bareProxy, gauntlet, liteLLM, champion, arenaSwipe} {
		if r := results[name]; r != nil {
			fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f\t%.2f\t%.0f\t%.0f\t%.4f\t\n", name, r.requests(), r.rate(),
				r.milliseconds(50), r.milliseconds(99), r.microsecondsEach(r.cpu), r.microsecondsEach(r.otherCPU), r.calls())
		}
	}
	_ = table.Flush()
}

// A verdict is one of Gauntlet's figures beside its target.
type verdict struct {
	met  bool
	text string
}

func (s scenario) judge(results map[sideName]*result) (verdicts []verdict) {
	g := results[gauntlet]
	add := func(met bool, format string, figure float64) {
		verdicts = append(verdicts, verdict{met, s.name + ": " + fmt.Sprintf(format, figure)})
	}
	if s.rate > 0 {
		added := g.milliseconds(99) - results[direct].milliseconds(99)
		add(added < 2, "adds %.2f ms at p99 (under 2)", added)
		return verdicts
	}
	if s.name == native {
		add(2*g.rate() >= results[bareProxy].rate(), "%.2f of the bare proxy's rate (at least half)", g.rate()/results[bareProxy].rate())
		return verdicts
	}
	if peer, least := results[liteLLM], map[string]float64{"fitting": 15, "truncated": 10}[s.name]; peer != nil {
		add(g.rate() >= least*peer.rate(), "%.1f times LiteLLM's rate"+fmt.Sprintf(" (at least %.0f)", least), g.rate()/peer.rate())
	}
	add(3*g.rate() >= results[bareProxy].rate(), "%.2f of the bare proxy's rate (at least a third)", g.rate()/results[bareProxy].rate())
	add(g.calls() <= 1, "%.4f calls to /tokenize a reply (at most 1)", g.calls())
	return verdicts
}

func printVerdicts(verdicts []verdict) {
	fmt.Println()
	for _, v := range verdicts {
		fmt.Println(map[bool]string{true: "met   ", false: "MISSED"}[v.met], v.text)
	}
}
