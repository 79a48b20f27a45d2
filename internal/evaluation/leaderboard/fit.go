package leaderboard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"

	"gauntlet/internal/evaluation/rating"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// pageRows is how many tallies are read at once. Reading them all would hold each name as many times as it has rows.
const pageRows = 5000

// clustering is what a [voterFit] finds.
type clustering struct{ plain, controlled rating.Clustering }

// refit rates an arena's submissions, plainly and controlled, from a snapshot of the tallies that is at
// least as new as the revision. If no clustering is known, it reads the voters to find it.
func (b *Board) refit(ctx context.Context, in account.Arena, revision int64, known *clustering) (clustering, error) {
	var rated []query.RatedSubmissionsRow
	var tallies []rating.Tally
	var last query.GetFitRow
	err := b.db.Snapshot(ctx, func(q *query.Queries) error {
		var ratedErr, talliesErr, fitErr error
		rated, ratedErr = q.RatedSubmissions(ctx, string(in))
		tallies, talliesErr = readTallies(ctx, q, in)
		last, fitErr = q.GetFit(ctx, string(in))
		return errors.Join(ratedErr, talliesErr, fitErr)
	})
	if err != nil || len(rated) == 0 {
		return clustering{}, err
	}

	anchor := chooseAnchor(rated, last.Anchor)
	plainly := rating.Options{Prior: rating.DefaultPrior, Anchor: anchor}
	underControl := rating.Options{Prior: rating.DefaultPrior, Anchor: anchor, Controlled: true}
	var readErr error
	if known != nil {
		plainly.Clustering, underControl.Clustering = known.plain, known.controlled
	} else {
		// Not in the snapshot: SQLite's log would grow for as long as this takes, and a few newer votes do no harm.
		plainly.Voters = voters(ctx, b.db.Queries, in, &readErr)
		underControl.Voters = plainly.Voters
	}
	plain, plainErr := rating.Fit(tallies, plainly)
	controlled, controlledErr := rating.Fit(tallies, underControl)
	if err := errors.Join(plainErr, controlledErr, readErr); err != nil {
		return clustering{}, err
	}
	err = b.publish(ctx, rated, query.SetFitParams{Arena: string(in), Anchor: anchor, Revision: revision}, plain, controlled)
	return clustering{plain.Clustering, controlled.Clustering}, err
}

// chooseAnchor returns the submission that is rated 1000, which holds the scale still as others
// come and go. It is the most voted at the first fit, and changes only if all its votes are voided.
func chooseAnchor(oldestFirst []query.RatedSubmissionsRow, current string) string {
	if slices.ContainsFunc(oldestFirst, func(row query.RatedSubmissionsRow) bool {
		return row.Standing.SubmissionID == current && row.Standing.Battles > 0
	}) {
		return current
	}
	return slices.MaxFunc(oldestFirst, func(a, b query.RatedSubmissionsRow) int {
		return cmp.Compare(a.Standing.Battles, b.Standing.Battles)
	}).Standing.SubmissionID
}

func readTallies(ctx context.Context, q *query.Queries, in account.Arena) (tallies []rating.Tally, err error) {
	names := map[string]string{}
	once := func(name string) string {
		if _, seen := names[name]; !seen {
			names[name] = name
		}
		return names[name]
	}
	for last := (query.ListTalliesParams{Arena: string(in), RowLimit: pageRows}); ; {
		rows, err := q.ListTallies(ctx, last)
		for _, t := range rows {
			tallies = append(tallies, rating.Tally{A: once(t.A), B: once(t.B), AWins: t.AWins, BWins: t.BWins, Ties: t.Ties, Bucket: int(t.LengthBucket)})
			last.A, last.B, last.LengthBucket = t.A, t.B, t.LengthBucket
		}
		if len(rows) < pageRows {
			return tallies, err
		}
	}
}

// voters yields each voter's tallies, a page of rows at a time.
func voters(ctx context.Context, q *query.Queries, in account.Arena, failed *error) iter.Seq[[]rating.Tally] {
	return func(yield func([]rating.Tally) bool) {
		var current []rating.Tally
		last := query.ListVoterTalliesParams{Arena: string(in), RowLimit: pageRows}
		for {
			rows, err := q.ListVoterTallies(ctx, last)
			if *failed = cmp.Or(*failed, err); len(rows) == 0 {
				yield(current)
				return
			}
			for _, t := range rows {
				if (t.App != last.App || t.Voter != last.Voter) && len(current) > 0 {
					if !yield(current) {
						return
					}
					current = current[:0]
				}
				current = append(current, rating.Tally{A: t.A, B: t.B, AWins: t.AWins, BWins: t.BWins, Ties: t.Ties, Bucket: int(t.LengthBucket)})
				last.App, last.Voter, last.A, last.B, last.LengthBucket = t.App, t.Voter, t.A, t.B, t.LengthBucket
			}
		}
	}
}

// publish stores the ratings that have changed.
func (b *Board) publish(ctx context.Context, rated []query.RatedSubmissionsRow, fit query.SetFitParams, plain, controlled rating.Table) error {
	ineligible := map[string]bool{}
	for _, row := range rated {
		s := submission.Submission{Entry: submission.Entry{Kind: submission.Kind(row.Kind), Standing: submission.Standing{Battles: row.Standing.Battles}}}
		s.Status = lease.Status(row.Status)
		if err := store.Decode(row.Recipe, &s.Recipe); err != nil {
			return err
		}
		ineligible[row.Standing.SubmissionID] = b.eligibility.Reason(s) != ""
	}
	plainly, plainErr := placings(plain, ineligible)
	underControl, controlledErr := placings(controlled, ineligible)
	effects, effectsErr := json.Marshal(controlled.Effects)
	if err := errors.Join(plainErr, controlledErr, effectsErr); err != nil {
		return err
	}
	fit.Effects = string(effects)

	for some := range slices.Chunk(rated, 100) { // so that votes are never kept waiting long
		err := b.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
			for _, row := range some {
				if id := row.Standing.SubmissionID; err == nil {
					err = saveRatings(ctx, tx, row.Standing, plainly[id], underControl[id])
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return b.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error { return tx.SetFit(ctx, fit) })
}

func saveRatings(ctx context.Context, tx store.Tx, old query.Standing, plain, controlled placing) error {
	err := chartRating(ctx, tx, old, plain.rating)
	if err != nil || plain == (placing{old.Rating, old.Place, old.Settled}) && controlled == (placing{old.Controlled, old.ControlledPlace, old.Settled}) {
		return err
	}
	return tx.SetRatings(ctx, query.SetRatingsParams{
		SubmissionID: old.SubmissionID, Rating: plain.rating, Place: plain.place, Controlled: controlled.rating, ControlledPlace: controlled.place,
		Settled: plain.settled,
	})
}

// placing is a rating as it is stored, with its place on the leaderboard.
type placing struct {
	rating  string
	place   int64
	settled bool
}

// placings places every model, and ranks the eligible among themselves.
func placings(table rating.Table, ineligible map[string]bool) (map[string]placing, error) {
	eligible := slices.DeleteFunc(slices.Clone(table.Ratings), func(r rating.Rating) bool { return ineligible[r.Model] })
	rating.Rank(eligible)
	ranked := map[string]*rating.Rating{}
	for i := range eligible {
		ranked[eligible[i].Model] = &eligible[i]
	}

	all := map[string]placing{}
	for i, row := range table.Ratings {
		r := submission.Rating{Value: cents(row.Rating), Lower: cents(row.Lower), Upper: cents(row.Upper), Provisional: row.Provisional, Why: row.Why}
		if among := ranked[row.Model]; among != nil {
			r.Rank, r.BestRank, r.WorstRank = &among.Rank, &among.BestRank, &among.WorstRank
		}
		encoded, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		all[row.Model] = placing{string(encoded), int64(i + 1), !row.Provisional}
	}
	return all, nil
}

func cents(points float64) float64 { return math.Round(points*100) / 100 }
