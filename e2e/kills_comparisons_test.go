package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/judge"
)

const comparedPrompts = 30

// A comparer keeps one comparison under way, and remembers those that the server acknowledged.
type comparer struct {
	t      *testing.T
	hosted *hostedAPI

	started []comparison.ID
	resumed int // the starts of a server that found the latest running
}

// newComparer has a hosted API that is slow enough for kills to fall between a call and its answer.
func newComparer(t *testing.T) *comparer {
	c := &comparer{t: t, hosted: newHostedAPI(t)}
	c.hosted.intercept.Store(new(func(http.ResponseWriter, *http.Request, string, string) bool {
		time.Sleep(rand.N(40 * time.Millisecond))
		return false
	}))
	return c
}

func (c *comparer) String() string {
	return fmt.Sprintf("%d comparisons acknowledged, resumed %d times, with %d calls for replies and %d to the judge",
		len(c.started), c.resumed, c.hosted.count("s")+c.hosted.count("mm"), c.hosted.count("judge"))
}

// nthComparison shares no prompt with another, so that it has nothing to reuse. The better model changes places.
func nthComparison(n int) (_ comparison.Spec, models []string) {
	models = [][]string{{"s", "mm"}, {"mm", "s"}}[n%2]
	spec := comparing(comparedPrompts, models...)
	for i := range spec.Prompts {
		spec.Prompts[i].Text += fmt.Sprintf(" Round %d.", n)
	}
	return spec, models
}

// keepOneRunning starts the next comparison if the latest has ended. A request that got no answer is thus sent again.
func (c *comparer) keepOneRunning(ctx context.Context, server client.Client) (wasRunning bool, err error) {
	if len(c.started) > 0 {
		latest, err := server.Comparison(ctx, c.started[len(c.started)-1])
		if err != nil || latest.State == comparison.Running {
			return err == nil, err
		}
	}
	spec, _ := nthComparison(len(c.started))
	next, err := server.Compare(ctx, spec)
	if err == nil {
		c.started = append(c.started, next.ID)
	}
	return false, err
}

// resume leaves a server that has just started with a comparison under way.
func (c *comparer) resume(server client.Client) {
	if must(c.keepOneRunning(c.t.Context(), server)) {
		c.resumed++
	}
}

func (c *comparer) wantAllFinished(server remote, b books) {
	for n, id := range c.started {
		server.awaitComparison(id, comparison.Done)
		spec, models := nthComparison(n)
		report := must(server.ComparisonReport(c.t.Context(), id))
		better := slices.Index(models, "mm")
		if pair := report.Pairs[0]; report.Winner == nil || *report.Winner != report.Models[better].Name || []int{pair.Wins, pair.Losses}[better] != comparedPrompts {
			c.t.Errorf("%s says %q of %+v, want mm to win every prompt", id, report.Headline, pair)
		}
		var replies, judgments []string
		for number, p := range spec.Prompts {
			for place, model := range models {
				replies = append(replies, fmt.Sprintf("%d %d (%s) to %s", number, place, strings.Repeat("★", len(model)), p.Text))
			}
			judgments = append(judgments, fmt.Sprintf("%d %d %s", number, better, judge.A), fmt.Sprintf("%d %d %s", number, 1-better, judge.B))
		}
		b.wantExactly(replies, "select prompt || ' ' || place || ' ' || text from comparison_replies where comparison_id = $1", id)
		b.wantExactly(judgments, "select prompt || ' ' || first || ' ' || winner from judgments where comparison_id = $1", id)
	}
}
