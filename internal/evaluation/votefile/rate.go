package votefile

import (
	"errors"
	"slices"

	"gauntlet/internal/evaluation/rating"
)

// Ratings is the outcome of rating a file.
type Ratings struct {
	Models  []ModelRating `json:"models"`
	Votes   int64         `json:"votes"`
	Effects *Effects      `json:"effects,omitempty"`
	LeftOut LeftOut       `json:"left_out,omitempty"`
}

// ModelRating has both standard errors. Its interval and spread are by voter, if that one is known.
type ModelRating struct {
	rating.Rating
	SEByVoter *float64 `json:"se_by_voter"`
}

// Effects is what the side and the length of a reply are worth.
type Effects struct {
	Side   rating.Effect  `json:"side"`
	Length *rating.Effect `json:"length"` // nil if no lengths differ
}

// Rate fits once with votes taken as independent, and again by voter if there are voters.
func (tallies Tallies) Rate(opts rating.Options) (Ratings, error) {
	table, err := rating.Fit(tallies.All, opts)
	if err != nil {
		return Ratings{}, err
	}
	if len(table.Ratings) == 0 {
		return Ratings{}, errors.New("every vote sets a model against itself: give votes between different models")
	}
	independent := map[string]float64{}
	for _, r := range table.Ratings {
		independent[r.Model] = r.SE
	}
	if opts.Voters = tallies.Voters; opts.Voters != nil {
		if table, err = rating.Fit(tallies.All, opts); err != nil {
			return Ratings{}, err
		}
	}

	result := Ratings{LeftOut: tallies.LeftOut}
	for _, r := range table.Ratings {
		model := ModelRating{Rating: r}
		if opts.Voters != nil {
			model.SE, model.SEByVoter = independent[r.Model], &r.SE
		}
		result.Models, result.Votes = append(result.Models, model), result.Votes+r.Votes
	}
	result.Votes /= 2 // each has two models
	if table.Effects != nil {
		result.Effects = &Effects{Side: table.Effects.Side}
		if slices.ContainsFunc(tallies.All, func(t rating.Tally) bool { return t.Bucket != 0 }) {
			result.Effects.Length = &table.Effects.Length
		}
	}
	return result, nil
}
