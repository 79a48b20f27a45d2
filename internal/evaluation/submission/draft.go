package submission

import "gauntlet/internal/model/recipe"

// Draft returns the recipe as it was sent, so that a branch is pinned again, with the KEY=VALUE changes.
// One that left its formatter open and was given a preset keeps that, and the defaults that came with it.
func (s Submission) Draft(changes ...string) (*recipe.Draft, error) {
	draft, err := recipe.Read(s.Sent)
	if err != nil {
		return nil, err
	}
	gotPreset := s.Recipe.Formatter != nil && !draft.NamesFormatter()
	if err := draft.Set(changes...); err != nil {
		return nil, err
	}
	if gotPreset && !draft.NamesFormatter() {
		draft.KeepChaiverseDefaults()
	}
	return draft, nil
}
