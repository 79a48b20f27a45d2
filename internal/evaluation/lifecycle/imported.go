package lifecycle

import (
	"context"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// ImportedModel is a model as a file of votes gives it.
type ImportedModel struct {
	Name        string
	Fingerprint string // only from another server's export, where Name is that server's id
}

// Identify returns the submission that each model stands for, and leaves out those that are new. A model with
// a fingerprint is a submission with the same one. Any other is the one with that id, or else that model_name.
func (l *Lifecycle) Identify(ctx context.Context, models []ImportedModel) (map[ImportedModel]submission.ID, error) {
	known, err := readKnownModels(ctx, l.db.Queries)
	if err != nil {
		return nil, err
	}
	return known.identify(models)
}

// Adopt is [Lifecycle.Identify], but a model that is new gets a submission of its own, torndown from the start, to carry its votes and its rating.
func (l *Lifecycle) Adopt(ctx context.Context, c account.Caller, models []ImportedModel) (ids map[ImportedModel]submission.ID, err error) {
	err = l.db.Write(ctx, func(tx store.Tx) error {
		if err := submission.LockAll(ctx, tx); err != nil {
			return err
		}
		known, err := readKnownModels(ctx, tx.Queries)
		if err != nil {
			return err
		}
		if ids, err = known.identify(models); err != nil {
			return err
		}
		for _, m := range slices.SortedFunc(slices.Values(models), func(a, b ImportedModel) int { return strings.Compare(a.Name, b.Name) }) {
			if ids[m] != "" {
				continue
			}
			name := m.Name
			if len(known.byName[name]) > 0 { // another recipe has it here
				name += " (imported)"
			}
			if ids[m], err = l.insertImported(ctx, tx, c, name, m); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}

type knownModels struct {
	byName, byIdentity map[string][]string // ids, oldest first
	adopted            map[ImportedModel]submission.ID
}

func (k knownModels) identify(models []ImportedModel) (map[ImportedModel]submission.ID, error) {
	ids := map[ImportedModel]submission.ID{}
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

func readKnownModels(ctx context.Context, q *query.Queries) (knownModels, error) {
	k := knownModels{map[string][]string{}, map[string][]string{}, map[ImportedModel]submission.ID{}}
	all, err := submission.List(ctx, q, submission.Filter{})
	if err != nil {
		return k, err
	}
	for _, s := range slices.Backward(all) {
		k.byName[s.Recipe.ModelName] = append(k.byName[s.Recipe.ModelName], string(s.ID))
		if s.Kind == submission.Imported && s.Recipe.Revision != "" {
			k.adopted[ImportedModel{s.Recipe.Endpoint.Model, s.Recipe.Revision}] = s.ID
		} else {
			identity := s.Identity()
			k.byIdentity[identity] = append(k.byIdentity[identity], string(s.ID))
		}
	}
	for _, s := range slices.Backward(all) {
		// The id made for "tuned" is tuned_v1, which may be another model in the same file. So it counts only where the name will not do.
		if s.Kind != submission.Imported || len(k.byName[s.Recipe.ModelName]) > 1 {
			k.byName[string(s.ID)] = []string{string(s.ID)}
		}
	}
	return k, nil
}

func (l *Lifecycle) insertImported(ctx context.Context, tx store.Tx, c account.Caller, name string, m ImportedModel) (submission.ID, error) {
	s, err := insertOnce(ctx, tx, submission.Submission{
		Kind: submission.Imported, Status: submission.Torndown, Owner: c.Owner, Internal: c.Internal,
		Speaker: submission.Speaker{Recipe: recipe.Recipe{ModelName: name, Revision: m.Fingerprint, Endpoint: &recipe.Endpoint{Model: m.Name}}},
	}, "")
	if err != nil {
		return "", err
	}
	return s.ID, l.enter(ctx, tx, s, submission.Torndown, agentFor(c).Because("%s imported votes on it", c.Owner))
}
