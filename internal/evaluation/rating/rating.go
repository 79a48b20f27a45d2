// Package rating fits Bradley-Terry ratings, with intervals and rank spreads, to
// tallies of votes. It is pure, and its cost depends on the number of models and
// of pairs that have met, not on the number of votes. docs/trials.md has the method.
package rating

import (
	"iter"
	"math"

	"gauntlet/internal/platform/fault"
)

// DefaultPrior keeps a one-sided record finite, and moves a rating that rests on
// a hundred votes by a few points at most.
const DefaultPrior = 1.0

const (
	baseRating     = 1000
	pointsPerLogit = 400 / math.Ln10
	z95            = 1.959963984540054
	maxPrior       = 1e6
)

// Options steer a fit. The zero value is the plain fit, with a mean of 1000.
type Options struct {
	// Prior is how many even votes each model is taken to have had, shared among its
	// opponents. A one-sided record gets at least [DefaultPrior], or it would be infinite.
	Prior float64
	// Anchor is the model rated 1000, which holds the scale still as others come and
	// go. If it has no votes, the mean rating is 1000. It changes no interval's width.
	Anchor string
	// Voters yields each voter's share of the tallies, so that intervals allow for
	// voters who vote often and have tastes. It is read at most once, and a slice may be
	// reused between voters. Votes that it leaves out count as cast by one voter each.
	Voters iter.Seq[[]Tally]
	// Clustering, from an earlier fit, stands in for Voters when they are too many to read each time.
	Clustering Clustering
	// Controlled rates models as if both replies had the same length and side.
	Controlled bool
}

// Table is the result of a fit.
type Table struct {
	// Ratings has every model that has a vote, by rank and then by name.
	Ratings []Rating `json:"models"`
	// Effects is nil unless the fit is controlled and has something to measure.
	Effects *Effects `json:"effects,omitempty"`
	// Clustering is what [Options.Voters] did to the intervals.
	Clustering Clustering `json:"-"`
}

// Rating is one model's row. A lead of 400 points means odds of ten to one.
type Rating struct {
	Model  string  `json:"model"`
	Rating float64 `json:"rating"`
	// SE, and the 95% interval from Lower to Upper, are for the model's distance
	// from the mean of the settled models whose votes went both ways.
	SE    float64 `json:"se"`
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
	// Rank starts at 1, and equal ratings share one. BestRank and WorstRank are its spread.
	Rank        int   `json:"rank"`
	BestRank    int   `json:"best_rank"`
	WorstRank   int   `json:"worst_rank"`
	Votes       int64 `json:"votes"`
	Provisional bool  `json:"provisional"`
	// Why says why the rating is provisional.
	Why string `json:"why,omitempty"`
}

// Effects are what sways voters apart from the model.
type Effects struct {
	// Side is the worth of being shown on the left.
	Side Effect `json:"side"`
	// Length is the worth of a reply twice as long as its opponent's.
	Length Effect `json:"length"`
}

// Effect is an advantage in rating points, with its standard error.
type Effect struct {
	Points float64 `json:"points"`
	SE     float64 `json:"se"`
}

// Fit rates every model in tallies. Their order changes nothing, and a pair may
// have any number of them.
func Fit(tallies []Tally, opts Options) (Table, error) {
	if !(0 <= opts.Prior && opts.Prior <= maxPrior) {
		return Table{}, fault.New(fault.Invalid, "invalid_prior", "the prior %g is not from 0 to %.0f", opts.Prior, maxPrior).
			WithHint("use %g, or 0 for the plain fit", DefaultPrior)
	}
	all, err := newField(tallies, opts.Controlled)
	if err != nil {
		return Table{}, err
	}
	table := Table{Ratings: []Rating{}}
	components, main := all.components()
	for i, component := range components {
		part, err := component.rate(opts, i == main)
		if err != nil {
			return Table{}, err
		}
		table.Ratings = append(table.Ratings, part.Ratings...)
		if i == main {
			table.Effects, table.Clustering = part.Effects, part.Clustering
		}
	}
	Rank(table.Ratings)
	return table, nil
}

// rate fits one connected field.
func (f *field) rate(opts Options, isMain bool) (Table, error) {
	records := f.records()
	f.addPrior(opts.Prior, records)
	fit, err := f.maximize()
	if err != nil {
		return Table{}, err
	}
	table := Table{Clustering: opts.Clustering}
	byVoter := func(variance float64, i int, _ []float64) float64 {
		return opts.Clustering.apply(f.parameter(i), variance)
	}
	if isMain && opts.Voters != nil {
		repeats, err := f.readVoters(opts, fit.estimate)
		if err != nil {
			return Table{}, err
		}
		table.Clustering = Clustering{}
		byVoter = func(variance float64, i int, x []float64) float64 {
			return table.Clustering.note(f.parameter(i), variance, repeats.adjust(variance, i, x))
		}
	}
	variances := f.variances(fit, records, byVoter)

	strengths, effects := split(fit.estimate)
	origin := f.origin(strengths, opts.Anchor)
	table.Ratings = make([]Rating, len(f.models))
	for i, model := range f.models {
		r := Rating{Model: model, Votes: int64(records[i].votes()), Why: records[i].doubt()}
		r.Rating = baseRating + pointsPerLogit*(strengths[i]-origin)
		r.SE = pointsPerLogit * math.Sqrt(variances[i])
		if !isMain {
			r.Why, r.SE = whyDisconnected, math.Hypot(r.SE, unknownSE)
		}
		r.Lower, r.Upper, r.Provisional = r.Rating-z95*r.SE, r.Rating+z95*r.SE, r.Why != ""
		table.Ratings[i] = r
	}

	_, effectVariances := split(variances)
	effect := func(k int, at float64) Effect {
		return Effect{pointsPerLogit * at * effects[k], pointsPerLogit * at * math.Sqrt(effectVariances[k])}
	}
	if opts.Controlled {
		table.Effects = &Effects{Side: effect(sideEffect, 1), Length: effect(lengthEffect, twiceAsLong)}
	}
	return table, nil
}

// origin is the strength that is rated 1000.
func (f *field) origin(strengths []float64, anchor string) float64 {
	var sum float64
	for i, model := range f.models {
		if model == anchor {
			return strengths[i]
		}
		sum += strengths[i]
	}
	return sum / float64(len(f.models))
}
