package submission

import (
	"context"
	"fmt"
	"strings"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Resolve returns the id of the submission that someone typed: an id, or else the name that the leaderboard prints.
// Versions share a name, and Resolve never guesses between those that still matter.
func Resolve(ctx context.Context, q *query.Queries, viewer account.Caller, typed ID) (ID, error) {
	_, notAnID := Describe(ctx, q, viewer, typed)
	if !fault.Is(notAnID, codeNotFound) {
		return typed, notAnID
	}
	versions, err := versionsOf(ctx, q, viewer, string(typed))
	switch {
	case err != nil:
		return "", err
	case len(versions) == 0:
		return "", notAnID
	case len(versions) > 1:
		return "", ambiguous(string(typed), versions)
	}
	return versions[0].ID, nil
}

// versionsOf returns the newest submission with the name, and then the older ones that are running or have had a vote.
func versionsOf(ctx context.Context, q *query.Queries, viewer account.Caller, name string) (versions []Submission, _ error) {
	ids, err := q.SubmissionsNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		s, err := Describe(ctx, q, viewer, ID(id))
		if fault.Is(err, codeNotFound) { // it is in another arena
			continue
		}
		if err != nil {
			return nil, err
		}
		if versions == nil || s.Status == lease.Pending || s.Status == lease.Deployed || s.Champion || s.Standing.Battles > 0 {
			versions = append(versions, s)
		}
	}
	return versions, nil
}

func ambiguous(name string, versions []Submission) error {
	const mostListed = 10
	var choices []string
	for _, s := range versions[:min(len(versions), mostListed)] {
		choices = append(choices, fmt.Sprintf("%s (%s)", s.ID, s.Status))
	}
	return fault.New(fault.Conflict, "ambiguous_name", "%d submissions are called %.80q", len(versions), name).
		WithHint("give an id; the newest are %s", strings.Join(choices, ", "))
}
