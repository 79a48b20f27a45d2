package console

import (
	"math"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/console/plot"
)

// A tradeoff is a figure that a rating is weighed against. Less of it is better.
type tradeoff struct {
	title  string
	of     func(submission.Record) *float64
	axis   plot.Axis
	absent string // what to say when no rated submission has it
}

const notYet = "No rated submission has this figure yet."

var tradeoffs = []tradeoff{
	{
		"cost", func(r submission.Record) *float64 { return r.LiveFigures().CostPerThousand },
		plot.Axis{Title: "Cost of 1,000 replies", Scale: plot.Log, Label: money},
		notYet + " It needs an endpoint's input_price and output_price, or a gpu_hour_price, in the settings.",
	},
	{
		"first token", func(r submission.Record) *float64 { return r.LiveFigures().FirstTokenP50 },
		plot.Axis{Title: "Median time to the first token", Scale: plot.Log, Label: seconds},
		notYet,
	},
	{
		"slow first tokens", func(r submission.Record) *float64 { return r.LiveFigures().FirstTokenP95 },
		plot.Axis{Title: "Time to the first token, at p95", Scale: plot.Log, Label: seconds},
		notYet,
	},
	{
		"latency", func(r submission.Record) *float64 { return r.LiveFigures().LatencyP50 },
		plot.Axis{Title: "Median time for a whole reply", Scale: plot.Log, Label: seconds},
		notYet,
	},
	{
		"slow replies", func(r submission.Record) *float64 { return r.LiveFigures().LatencyP95 },
		plot.Axis{Title: "Time for a whole reply, at p95", Scale: plot.Log, Label: seconds},
		notYet,
	},
	{
		"failures", func(r submission.Record) *float64 { return r.LiveFigures().FailureRate },
		plot.Axis{Title: "Requests that got no reply", FromZero: true, Label: finePercent},
		notYet,
	},
	{"regenerating", regenerateRate, plot.Axis{Title: "Replies that users asked for again", FromZero: true, Label: finePercent}, notYet + " It comes from the model arena:swipe."},
	{"the stress check", medianLatency, plot.Axis{Title: "Median time for a reply, on the same prompts", Scale: plot.Log, Label: seconds}, notYet},
	{"size", size, plot.Axis{Title: "Parameters", Scale: plot.Log, Label: parameters}, notYet},
}

func (c *Console) tradeoffs(_ http.ResponseWriter, r *http.Request, caller account.Caller) (templ.Component, error) {
	b, err := c.best(r, caller, tradeoffRows)
	return tradeoffsPage(b), err
}

func regenerateRate(r submission.Record) *float64 {
	if r.RegenerateRate == nil {
		return nil
	}
	return &r.RegenerateRate.Value
}

// money names no currency, since the settings do not.
func money(amount float64) string { return significant(amount, 3) }

func finePercent(share float64) string { return significant(100*share, 2) + "%" }

// significant writes so many digits of a number, and no exponent.
func significant(n float64, digits int) string {
	if n >= math.Pow10(digits) {
		return count(int64(math.Round(n)))
	}
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', digits, 64), 64) // it reads what it wrote
	return strconv.FormatFloat(n, 'f', -1, 64)
}
