package battle

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// ImportedVote is a vote that was cast elsewhere.
type ImportedVote struct {
	A       string       `json:"model_a" minLength:"1" maxLength:"256" doc:"A submission's id or name, or a new name."`
	B       string       `json:"model_b" minLength:"1" maxLength:"256"`
	Winner  arena.Winner `json:"winner" enum:"a,b,tie,both_bad"`
	Voter   string       `json:"voter,omitempty" maxLength:"256"`
	Count   int64        `json:"count,omitempty" minimum:"1" maximum:"1000000000" doc:"How many such votes there were; 1 if left out."`
	ALength int64        `json:"a_length,omitempty" minimum:"0" doc:"Of the reply, in characters."`
	BLength int64        `json:"b_length,omitempty" minimum:"0"`
	Time    *time.Time   `json:"time,omitempty"`
	Key     string       `json:"key,omitempty" maxLength:"256" doc:"Tells this vote from every other. A vote with a key counts once, whatever its source and place."`

	ID           string `json:"question_id,omitempty" maxLength:"256" doc:"From another server's export. The vote is known by it, and its models only by their fingerprints."`
	AFingerprint string `json:"fingerprint_a,omitempty" maxLength:"256" doc:"From an export. The model is the submission that has this fingerprint, whatever its id."`
	BFingerprint string `json:"fingerprint_b,omitempty" maxLength:"256"`
}

// Batch is a run of votes from one source. Each is stored once, however often it is sent.
type Batch struct {
	Source string         `json:"source" pattern:"^[\\w.-]{1,64}$" doc:"Names the file, as a digest of it does. A vote with no key is known by its source and its place in it."`
	Offset int64          `json:"offset,omitempty" minimum:"0" doc:"How many of the source's votes come before these."`
	Votes  []ImportedVote `json:"votes" maxItems:"2000"`
	DryRun bool           `json:"dry_run,omitempty" doc:"Only checks the votes, and counts nothing. Try every batch of a file so before sending any."`
}

// Imported counts what became of a batch's votes.
type Imported struct {
	Added    int64 `json:"added"`
	Repeated int64 `json:"repeated" doc:"Imported before, and not counted again."`
	Changed  int64 `json:"changed" doc:"Those of the repeated votes that have a key, and now another winner. The first one stands."`
	Skipped  int64 `json:"skipped" doc:"A model against itself."`

	DryRun *ImportCheck `json:"dry_run,omitempty"`
}

// ImportCheck is what a dry run finds.
type ImportCheck struct {
	SimilarSources []string `json:"similar_sources" doc:"For a source's first batch, those that begin with the same vote. The file may have grown from one."`
}

// Import adds votes to the ratings. They have no part in any trial. A batch that is refused stores nothing.
func (bs *Battles) Import(ctx context.Context, c account.Caller, batch Batch) (Imported, error) {
	if err := bs.arenas.CheckOpen(ctx, bs.db.Queries, c.Arena); err != nil {
		return Imported{}, err
	}
	votes, err := batch.incoming(c.Arena)
	if err != nil {
		return Imported{}, err
	}
	ids, err := bs.lifecycle.Identify(ctx, c.Arena, modelsOf(votes))
	if err != nil {
		return Imported{}, err
	}
	votes, repeated, err := bs.dropRepeats(ctx, votes, ids)
	if err != nil {
		return Imported{}, err
	}
	if batch.DryRun {
		similar, err := bs.similarSources(ctx, batch, votes)
		return Imported{DryRun: &ImportCheck{similar}}, err
	}
	if ids, err = bs.lifecycle.Adopt(ctx, c, modelsOf(votes)); err != nil {
		return Imported{}, err
	}

	defer bs.board.Nudge()
	var result Imported
	err = bs.db.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if err := bs.arenas.CheckOpen(ctx, tx.Queries, c.Arena); err != nil { // it may have closed meanwhile
			return err
		}
		result, err = storeImported(ctx, tx, votes, ids)
		return err
	})
	if err != nil {
		return Imported{}, err
	}
	result.Repeated += repeated
	return result, nil
}

// dropRepeats leaves out the votes that are here already under another id, and checks the others that are.
func (bs *Battles) dropRepeats(ctx context.Context, votes []incoming, ids modelIDs) (kept []incoming, repeated int64, err error) {
	pastStored := false // a source grows only at its end
	for _, v := range votes {
		here := false
		v.row.A, v.row.B = string(ids[v.a]), string(ids[v.b])
		if v.exported != nil {
			here, err = bs.db.HasExportedVote(ctx, *v.exported)
		} else if !pastStored {
			err = v.checkRepeat(ctx, bs.db.Queries)
			here = err == nil && v.key != "" // it was first sent without its key
			if store.Absent(err) {
				pastStored, err = v.row.A != v.row.B, nil // a model against itself was never stored
			}
		}
		if err != nil {
			return nil, 0, err
		}
		if here {
			repeated += v.row.Votes
		} else {
			kept = append(kept, v)
		}
	}
	return kept, repeated, nil
}

func (bs *Battles) similarSources(ctx context.Context, batch Batch, votes []incoming) ([]string, error) {
	first := slices.IndexFunc(votes, func(v incoming) bool { return v.row.A != v.row.B && v.key == "" })
	if first < 0 {
		first = slices.IndexFunc(votes, func(v incoming) bool { return v.row.A != v.row.B })
	}
	if batch.Offset > 0 || first < 0 {
		return nil, nil
	}
	v := votes[first].row
	ids, err := bs.db.ImportedVotesAt(ctx, query.ImportedVotesAtParams{
		Arena: v.Arena, Place: fmt.Sprintf("%%/%09d", votes[first].number-1), Voter: v.Voter, A: v.A, B: v.B, Winner: v.Winner,
	})
	for i, id := range ids {
		ids[i] = path.Dir(id)
	}
	return ids, err
}

func (result *Imported) addRepeat(ctx context.Context, q *query.Queries, v incoming) error {
	result.Repeated += v.row.Votes
	if v.key == "" {
		return v.checkRepeat(ctx, q)
	}
	old, err := v.stored(ctx, q)
	if old.Winner != v.row.Winner {
		result.Changed += v.row.Votes
	}
	return err
}

func storeImported(ctx context.Context, tx store.Tx, votes []incoming, ids modelIDs) (result Imported, err error) {
	sums := map[query.Vote]int64{}
	for _, v := range votes {
		v.row.ID, v.row.A, v.row.B = cmp.Or(v.key, v.row.ID), string(ids[v.a]), string(ids[v.b])
		if row := v.row; row.A == row.B {
			result.Skipped += row.Votes
		} else if added, err := tx.InsertVote(ctx, query.InsertVoteParams(row)); err != nil {
			return result, err
		} else if added > 0 {
			result.Added += row.Votes
			sums[query.Vote{Arena: row.Arena, App: row.App, Voter: row.Voter, A: row.A, B: row.B, ALength: row.ALength, BLength: row.BLength, Winner: row.Winner}] += row.Votes
		} else if err := result.addRepeat(ctx, tx.Queries, v); err != nil {
			return result, err
		}
	}
	for vote, times := range sums {
		if err := tally(ctx, tx, vote, times); err != nil {
			return result, err
		}
	}
	return result, nil
}
