package battle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/query"
)

// An incoming vote is a row of votes whose two models are not yet known by id.
type incoming struct {
	row    query.Vote
	a, b   submission.Import
	number int64 // in its source, from 1

	exported *query.HasExportedVoteParams // nil unless it is from an export
	key      string                       // the id to store it under, or "" for the row's
}

type modelIDs = map[submission.Import]submission.ID

func (b Batch) incoming(in account.Arena) ([]incoming, error) {
	now, votes := time.Now(), make([]incoming, len(b.Votes))
	for i, v := range b.Votes {
		place, at := b.Offset+int64(i), cmp.Or(v.Time, &now).UnixMilli()
		if !plainText(v.A + v.B + v.Voter + v.ID + v.AFingerprint + v.BFingerprint) {
			return nil, fault.New(fault.Invalid, "invalid_vote", "vote %d has a control character in a name", place+1).WithHint("remove it")
		}
		votes[i] = incoming{
			a: submission.Import{Name: v.A, Fingerprint: v.AFingerprint}, b: submission.Import{Name: v.B, Fingerprint: v.BFingerprint}, number: place + 1,
			row: query.Vote{
				Arena: string(in),
				ID:    fmt.Sprintf("%s/%09d", b.Source, place), Source: string(FromImport), App: account.ImportApp, Voter: v.Voter, ALength: v.ALength, BLength: v.BLength,
				Winner: string(v.Winner), Votes: cmp.Or(v.Count, 1), CreatedAt: at, VotedAt: at,
			},
		}
		if v.ID != "" {
			votes[i].markExported(v, b.Source)
		} else if v.Key != "" {
			votes[i].key = idOfKey(v.Key)
		}
	}
	return votes, nil
}

// idOfKey has the form of a source and a place, by which an export's reader knows an imported vote.
func idOfKey(key string) string {
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("key/%039d", new(big.Int).SetBytes(digest[:16]))
}

var timeInID = regexp.MustCompile(`@-?\d+`)

// markExported stores a vote under its first id and its time, since two servers may make the same id.
// So it counts once, however many exports have it and however many servers it has passed through.
func (in *incoming) markExported(v ImportedVote, source string) {
	id, at := timeInID.ReplaceAllString(v.ID, ""), int64(0)
	// A random id is enough by itself, and still is once a spreadsheet has rounded the time.
	if parsed, _ := uuid.Parse(id); v.Time != nil && parsed.Version() != 7 {
		at = v.Time.UnixMilli()
	}
	suffix := fmt.Sprint("@", at)
	original, copyText, _ := strings.Cut(id, "#")
	copyNumber, _ := strconv.ParseInt(copyText, 10, 64) // the first copy has none
	in.exported = &query.HasExportedVoteParams{
		Arena: in.row.Arena, Place: in.row.ID, Original: original, Imported: original + suffix, CopyNumber: copyNumber, Winner: in.row.Winner, VotedAt: at,
	}
	in.row.ID = id + suffix
	// An export without fingerprints says nothing of its recipes, so its models are its own.
	in.a.Fingerprint, in.b.Fingerprint = cmp.Or(v.AFingerprint, source), cmp.Or(v.BFingerprint, source)
}

func modelsOf(votes []incoming) (models []submission.Import) {
	for _, v := range votes {
		models = append(models, v.a, v.b)
	}
	return models
}

func (in incoming) stored(ctx context.Context, q *query.Queries) (query.Vote, error) {
	return q.GetVote(ctx, query.GetVoteParams{ID: in.row.ID, Arena: in.row.Arena, App: in.row.App})
}

// checkRepeat refuses a vote whose place in its source holds another, as when a log was rotated. It would be lost in silence.
func (in incoming) checkRepeat(ctx context.Context, q *query.Queries) error {
	if in.exported != nil {
		return nil
	}
	vote := in.row
	old, err := in.stored(ctx, q)
	if err != nil || old.A == vote.A && old.B == vote.B && old.Winner == vote.Winner && old.Voter == vote.Voter && old.Votes == vote.Votes {
		return err
	}
	return fault.New(fault.Conflict, "source_changed", "vote %d is not the one that the source %s had there before", in.number, path.Dir(vote.ID)).
		WithHint("a source may only grow at its end, so give this file a source of its own")
}
