package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// Identify returns the submission that each model stands for, and leaves out those that are new. A model with
// a fingerprint is a submission with the same one. Any other is the one with that id, or else that model_name.
func (l *Lifecycle) Identify(ctx context.Context, in account.Arena, models []submission.Import) (map[submission.Import]submission.ID, error) {
	known, err := readKnownModels(ctx, l.db.Queries, in)
	if err != nil {
		return nil, err
	}
	return known.identify(models)
}

// Adopt is [Lifecycle.Identify], but a model that is new gets an entry of its own, with no lease, to carry its votes and its rating.
func (l *Lifecycle) Adopt(ctx context.Context, c account.Caller, models []submission.Import) (ids map[submission.Import]submission.ID, err error) {
	err = l.db.Write(ctx, func(tx store.Tx) error {
		if err := lease.LockAll(ctx, tx); err != nil {
			return err
		}
		known, err := readKnownModels(ctx, tx.Queries, c.Arena)
		if err != nil {
			return err
		}
		if ids, err = known.identify(models); err != nil {
			return err
		}
		var added []submission.ID
		for _, m := range slices.SortedFunc(slices.Values(models), func(a, b submission.Import) int { return strings.Compare(a.Name, b.Name) }) {
			if ids[m] != "" {
				continue
			}
			name := m.Name
			if len(known.byName[name]) > 0 { // another recipe has it here
				name += " (imported)"
			}
			if ids[m], err = insertImported(ctx, tx, c, name, m); err != nil {
				return err
			}
			added = append(added, ids[m])
		}
		return announceImported(ctx, tx, c, added)
	})
	return ids, err
}

// announceImported makes one event of them all, or a file of many models would crowd out every other.
func announceImported(ctx context.Context, tx store.Tx, c account.Caller, added []submission.ID) error {
	if len(added) == 0 {
		return nil
	}
	message := func(id submission.ID, models string) string {
		return fmt.Sprintf("%s was added due to %s", id, agentFor(c).Because("%s imported votes on %s", c.Owner, models))
	}
	for _, id := range added[1:] {
		if err := lease.Log(ctx, tx, id, lease.Info, "%s", message(id, "it")); err != nil {
			return err
		}
	}
	models := "it"
	if len(added) > 1 {
		models += " and on " + english.Plural(len(added)-1, "other new model", "")
	}
	return announce(ctx, tx, added[0], "imported", message(added[0], models))
}

type knownModels struct {
	byName, byIdentity map[string][]string // ids, oldest first
	adopted            map[submission.Import]submission.ID
}

func (k knownModels) identify(models []submission.Import) (map[submission.Import]submission.ID, error) {
	ids := map[submission.Import]submission.ID{}
	for _, m := range models {
		named, alike := k.byName[m.Name], k.byIdentity[m.Fingerprint]
		switch {
		case m.Fingerprint == "" && len(named) > 1:
			return nil, fault.New(fault.Invalid, "ambiguous_model", "%q is the name of several submissions: %s", m.Name, strings.Join(named, ", ")).
				WithHint("write the id of the one that is meant")
		case m.Fingerprint == "" && len(named) == 1:
			ids[m] = submission.ID(named[0])
		case k.adopted[m] != "":
			ids[m] = k.adopted[m]
		case slices.Contains(alike, m.Name):
			ids[m] = submission.ID(m.Name)
		case len(alike) > 0:
			ids[m] = submission.ID(alike[0])
		}
	}
	return ids, nil
}

func readKnownModels(ctx context.Context, q *query.Queries, in account.Arena) (knownModels, error) {
	k := knownModels{map[string][]string{}, map[string][]string{}, map[submission.Import]submission.ID{}}
	all, err := submission.List(ctx, q, submission.Filter{Arena: in})
	if err != nil {
		return k, err
	}
	for _, s := range slices.Backward(all) {
		k.byName[s.ModelName] = append(k.byName[s.ModelName], string(s.ID))
		if s.Import != nil && s.Import.Fingerprint != "" {
			k.adopted[*s.Import] = s.ID
		} else {
			identity := s.Identity()
			k.byIdentity[identity] = append(k.byIdentity[identity], string(s.ID))
		}
	}
	for _, s := range slices.Backward(all) {
		// The id made for "tuned" is tuned_v1, which may be another model in the same file. So it counts only where the name will not do.
		if s.Kind != submission.Imported || len(k.byName[s.ModelName]) > 1 {
			k.byName[string(s.ID)] = []string{string(s.ID)}
		}
	}
	return k, nil
}

func insertImported(ctx context.Context, tx store.Tx, c account.Caller, name string, m submission.Import) (submission.ID, error) {
	s := submission.Submission{Entry: submission.Entry{Arena: c.Arena, Kind: submission.Imported, ModelName: name, Owner: c.Owner, Internal: c.Internal, Import: &m}}
	if err := insertEntry(ctx, tx, &s, ""); err != nil {
		return "", err
	}
	reason := agentFor(c).Because("%s imported votes on it", c.Owner)
	err := tx.InsertImport(ctx, query.InsertImportParams{EntryID: string(s.ID), Name: m.Name, Fingerprint: m.Fingerprint, Reason: reason, Now: time.Now().UnixMilli()})
	return s.ID, err
}
