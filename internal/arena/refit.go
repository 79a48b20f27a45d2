package arena

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"math"
	"sync"
	"time"

	"gauntlet/internal/arena/rating"
	"gauntlet/internal/store"
	"gauntlet/internal/store/query"
	"gauntlet/internal/submission"
)

// refits joins any number of requests for a fit into one.
type refits struct {
	wanted chan struct{}
	mu     sync.Mutex
	next   chan struct{} // closed when the next fit to start has ended
}

func newRefits() *refits {
	return &refits{wanted: make(chan struct{}, 1), next: make(chan struct{})}
}

func (r *refits) request() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.wanted <- struct{}{}:
	default:
	}
	return r.next
}

func (r *refits) begin() (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	this := r.next
	r.next = make(chan struct{})
	return func() { close(this) }
}

// Rated returns a channel that closes once the ratings hold every vote cast so far.
func (a *Arena) Rated() <-chan struct{} { return a.refits.request() }

// KeepRatings refits after votes until ctx ends. It rests four times as long as
// each fit took, so fitting never takes more than a fifth of a core.
func (a *Arena) KeepRatings(ctx context.Context) error {
	a.refits.request() // the last server may have died between a vote and its fit
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-a.refits.wanted:
		}
		started, end := time.Now(), a.refits.begin()
		rest := 50 * time.Millisecond
		if err := a.refit(ctx); err != nil && ctx.Err() == nil {
			a.log.Error("cannot fit the ratings", "err", err)
			a.refits.request()
			rest = 5 * time.Second
		}
		end()
		select {
		case <-ctx.Done():
		case <-time.After(max(rest, 4*time.Since(started))):
		}
	}
}

func (a *Arena) refit(ctx context.Context) error {
	var stored []query.ListRatingsRow
	var table rating.Table
	err := a.db.Snapshot(ctx, func(q *query.Queries) (err error) {
		if stored, err = q.ListRatings(ctx); err != nil || len(stored) == 0 {
			return err
		}
		// The oldest rated submission is the anchor, so the scale holds still as others come and go.
		table, err = fit(ctx, q, rating.Options{Prior: rating.DefaultPrior, Anchor: stored[0].SubmissionID})
		return err
	})
	if err != nil {
		return err
	}
	return a.publish(ctx, stored, table)
}

func fit(ctx context.Context, q *query.Queries, options rating.Options) (rating.Table, error) {
	rows, err := q.ListTallies(ctx)
	if err != nil {
		return rating.Table{}, err
	}
	tallies := make([]rating.Tally, len(rows))
	for i, t := range rows {
		tallies[i] = rating.Tally{A: t.A, B: t.B, AWins: t.AWins, BWins: t.BWins, Ties: t.Ties, Bucket: int(t.LengthBucket)}
	}
	var readErr error
	options.Voters = voters(ctx, q, &readErr)
	table, err := rating.Fit(tallies, options)
	if readErr != nil {
		return rating.Table{}, readErr
	}
	return table, err
}

// voters yields each voter's tallies, a page of rows at a time.
func voters(ctx context.Context, q *query.Queries, failed *error) iter.Seq[[]rating.Tally] {
	return func(yield func([]rating.Tally) bool) {
		var current []rating.Tally
		last := query.ListVoterTalliesParams{RowLimit: 5000}
		for {
			rows, err := q.ListVoterTallies(ctx, last)
			if *failed = err; len(rows) == 0 {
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
				current = append(current, rating.Tally{A: t.A, B: t.B, AWins: t.AWins, BWins: t.BWins, Ties: t.Ties})
				last.App, last.Voter, last.A, last.B = t.App, t.Voter, t.A, t.B
			}
		}
	}
}

// publish stores the ratings that have changed.
func (a *Arena) publish(ctx context.Context, stored []query.ListRatingsRow, table rating.Table) error {
	fresh := map[string]query.SetRatingParams{}
	for _, row := range table.Ratings {
		r := submission.Rating{
			Value: cents(row.Rating), Lower: cents(row.Lower), Upper: cents(row.Upper),
			Rank: row.Rank, BestRank: row.BestRank, WorstRank: row.WorstRank, Provisional: row.Provisional, Why: row.Why,
		}
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		fresh[row.Model] = query.SetRatingParams{Celo: sql.NullFloat64{Float64: r.Value, Valid: true}, Rating: string(encoded)}
	}
	return a.db.Write(ctx, func(tx store.Tx) error {
		for _, old := range stored {
			update := fresh[old.SubmissionID]
			if update.SubmissionID = old.SubmissionID; update.Rating == old.Rating {
				continue
			}
			if err := tx.SetRating(ctx, update); err != nil {
				return err
			}
		}
		return nil
	})
}

func cents(points float64) float64 { return math.Round(points*100) / 100 }
