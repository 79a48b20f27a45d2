package submission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

const codeNotFound fault.Code = "submission_not_found"

func notFound(id ID) error {
	return fault.New(fault.NotFound, codeNotFound, "there is no submission %.80q", id).WithHint("`gauntlet list` shows the ids")
}

// GetIn reads one of an arena's submissions. Another arena's is not found.
func GetIn(ctx context.Context, q *query.Queries, in account.Arena, id ID) (Submission, error) {
	s, err := Get(ctx, q, id)
	if err == nil && s.Arena != in {
		return Submission{}, notFound(id)
	}
	return s, err
}

// ArenaOf tells an operator which arena a submission is in. It is empty for anyone else, and if the submission cannot be read.
func ArenaOf(ctx context.Context, q *query.Queries, viewer account.Caller, id ID) account.Arena {
	if !viewer.Operator() {
		return ""
	}
	s, _ := Get(ctx, q, id)
	return s.Arena
}

// Get reads a submission of any arena, so id must be one that the server has stored. For an id that a caller sent, use [GetIn].
func Get(ctx context.Context, q *query.Queries, id ID) (Submission, error) {
	row, err := q.GetSubmission(ctx, string(id))
	if store.Absent(err) {
		return getImported(ctx, q, id)
	}
	if err != nil {
		return Submission{}, err
	}
	l, err := lease.FromRow(row.Lease)
	if err != nil {
		return Submission{}, err
	}
	entry, err := entryOf(ctx, q, row.Entry, row.Standing)
	return Submission{l, entry}, err
}

// getImported reads an entry that has no lease. Nothing runs for it, so its record says torndown.
func getImported(ctx context.Context, q *query.Queries, id ID) (Submission, error) {
	row, err := q.GetImported(ctx, string(id))
	if store.Absent(err) {
		return Submission{}, notFound(id)
	}
	if err != nil {
		return Submission{}, err
	}
	entry, err := entryOf(ctx, q, row.Entry, row.Standing)
	entry.Import = &Import{Name: row.Import.Name, Fingerprint: row.Import.Fingerprint}
	none := lease.Lease{ID: id, Seq: row.Entry.Seq, Status: lease.Torndown, Reason: row.Import.Reason, ChangedAt: time.UnixMilli(row.Import.ImportedAt).UTC()}
	return Submission{none, entry}, err
}

// Describe is [GetIn] for showing a record or a log. An operator may also read those of a scorer's lease, which has no entry.
func Describe(ctx context.Context, q *query.Queries, viewer account.Caller, id ID) (Submission, error) {
	s, err := GetOrLease(ctx, q, id)
	if err == nil && s.Arena != viewer.Arena && (s.Arena != "" || !viewer.Operator()) {
		return Submission{}, notFound(id)
	}
	return s, err
}

// GetOrLease is [Get], but also describes a lease that has no entry, and so no arena.
func GetOrLease(ctx context.Context, q *query.Queries, id ID) (Submission, error) {
	s, err := Get(ctx, q, id)
	if !fault.Is(err, codeNotFound) {
		return s, err
	}
	l, leaseErr := lease.Get(ctx, q, id)
	if errors.Is(leaseErr, lease.ErrNotFound) {
		return s, err
	}
	return Submission{l, Entry{Kind: Kind(l.Purpose), Owner: "(server)", Internal: true, CreatedAt: l.ChangedAt}}, leaseErr
}

// Lock is [lease.LockAll], and then [Get].
func Lock(ctx context.Context, tx store.Tx, id ID) (Submission, error) {
	if err := lease.LockAll(ctx, tx); err != nil {
		return Submission{}, err
	}
	return Get(ctx, tx.Queries, id)
}

// Filter chooses among an arena's submissions. Any other zero field chooses all.
type Filter struct {
	Arena    account.Arena
	Owner    string
	Status   lease.Status
	Imported *bool // only the names that files of votes brought, or only the rest
	Before   int64 // only those with a lower Seq
	Limit    int
}

// ManagedBy narrows f to the caller's arena, and to their own submissions unless they are an admin.
func (f Filter) ManagedBy(c account.Caller) Filter {
	if f.Arena = c.Arena; c.Role != account.Admin {
		f.Owner = c.Owner
	}
	return f
}

// List reads submissions, newest first.
func List(ctx context.Context, q *query.Queries, f Filter) ([]Submission, error) {
	ids, err := q.ListSubmissions(ctx, query.ListSubmissionsParams{
		Arena: string(f.Arena), Owner: f.Owner, Status: string(f.Status),
		Imported: f.Imported == nil || *f.Imported, Submitted: f.Imported == nil || !*f.Imported,
		Before: cmp.Or(f.Before, math.MaxInt64), RowLimit: int32(cmp.Or(f.Limit, math.MaxInt32)),
	})
	if err != nil {
		return nil, err
	}
	return getAll(ctx, q, ids)
}

// InAllArenas reads the server's submissions with a status, newest first, for what concerns the engines that arenas share.
func InAllArenas(ctx context.Context, q *query.Queries, status lease.Status) ([]Submission, error) {
	ids, err := q.SubmissionsInAllArenas(ctx, string(status))
	if err != nil {
		return nil, err
	}
	return getAll(ctx, q, ids)
}

func getAll(ctx context.Context, q *query.Queries, ids []string) (_ []Submission, err error) {
	subs := make([]Submission, len(ids))
	for i, id := range ids {
		if subs[i], err = Get(ctx, q, ID(id)); err != nil {
			return nil, err
		}
	}
	return subs, nil
}

// Contestants reads an arena's submissions that are in battles, newest first.
func Contestants(ctx context.Context, q *query.Queries, in account.Arena) ([]Submission, error) {
	deployed, err := List(ctx, q, Filter{Arena: in, Status: lease.Deployed})
	return slices.DeleteFunc(deployed, func(s Submission) bool { return s.Withheld || s.Status != lease.Deployed }), err
}

func entryOf(ctx context.Context, q *query.Queries, row query.Entry, standing query.Standing) (Entry, error) {
	e := Entry{
		Arena: account.Arena(row.Arena), Kind: Kind(row.Kind), ModelName: row.Name, Owner: row.Owner, Internal: row.Internal, Sent: []byte(row.RecipeSent),
		CreatedAt: time.UnixMilli(row.CreatedAt).UTC(), Withheld: row.Withheld, Champion: row.Champion,
		Standing: Standing{Battles: standing.Battles, Wins: standing.Wins, Ties: standing.Ties, Failures: standing.Failures},
	}
	err := errors.Join(
		store.Decode(row.Safety, &e.Safety),
		store.Decode(standing.Live, &e.Standing.Live),
		store.Decode(standing.Rating, &e.Standing.Rating),
		store.Decode(standing.Controlled, &e.Standing.Controlled),
	)
	if err == nil && row.TrialID != 0 {
		e.Trial, err = GetTrial(ctx, q, TrialID(row.TrialID))
	}
	if err != nil {
		return Entry{}, fmt.Errorf("read the entry %s: %w", row.ID, err)
	}
	return e, nil
}
