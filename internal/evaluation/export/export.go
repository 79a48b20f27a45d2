// Package export reads an arena's votes out: in LMArena's layout, as a table, or as
// pairs to train on. It goes through them a page at a time, so its memory is flat
// and it keeps no writer waiting, however many there are and however slow its reader is.
package export

import (
	"context"
	"encoding/json"
	"io"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// Format is the layout of an export.
type Format string

// The formats.
const (
	FormatVotes Format = "votes" // JSON Lines, as LMArena publishes them
	FormatCSV   Format = "csv"   // the same, without text
	FormatPairs Format = "pairs" // JSON Lines, for TRL's trainers
)

// MediaType returns the format's Content-Type.
func (f Format) MediaType() string {
	if f == FormatCSV {
		return "text/csv"
	}
	return "application/jsonl"
}

// BrokenOff ends an export that could not be finished, so that what came before it is not
// taken for the whole. Its open quote makes it neither JSON nor CSV.
const BrokenOff = "\n\"the export broke off here\n"

// Request says what to export, and how.
type Request struct {
	Filter
	Format     Format
	NameVoters bool // instead of giving pseudonyms
	Counts     bool // an imported row that stands for several votes stays one row
}

// Export is a request that has been checked, and is ready to be written.
type Export struct {
	request    Request
	db         *store.DB
	pseudonyms account.Pseudonyms
}

// Prepare checks a request, so that a mistake in it is found before anything is written.
func Prepare(ctx context.Context, db *store.DB, r Request) (e Export, err error) {
	if err := r.check(ctx, db); err != nil {
		return e, err
	}
	e = Export{request: r, db: db}
	if !r.NameVoters {
		e.pseudonyms, err = account.PseudonymsOf(ctx, db)
		e.pseudonyms = e.pseudonyms.In(r.Arena)
	}
	return e, err
}

func (r Request) check(ctx context.Context, db *store.DB) error {
	switch {
	case !r.Since.IsZero() && !r.Until.IsZero() && !r.Since.Before(r.Until):
		return fault.New(fault.Invalid, "invalid_date", "since is not before until, so no vote can match").WithHint("swap them")
	case r.Submission != "" && r.Submission == r.Against:
		return fault.New(fault.Invalid, "invalid_filter", "%s has no battle against itself", r.Against).WithHint("name its opponent in against")
	}
	for _, id := range []submission.ID{r.Submission, r.Against} {
		if id == "" {
			continue
		}
		if _, err := submission.GetIn(ctx, db.Queries, r.Arena, id); err != nil {
			return err
		}
	}
	return nil
}

// Write streams the export to w, which should be buffered.
func (e Export) Write(ctx context.Context, w io.Writer) error {
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	switch e.request.Format {
	case FormatCSV:
		return e.writeCSV(ctx, w)
	case FormatPairs:
		return e.writePairs(ctx, lines)
	default:
		return e.eachBallot(ctx, true, func(b ballot) error { return lines.Encode(b) })
	}
}
