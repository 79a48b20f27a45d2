package submission

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"gauntlet/internal/model/recipe"
	"gauntlet/internal/serving/lease"
)

// Identity is what exports and imports know a submission by, since every server has its own ids. It is the
// [Submission.Fingerprint], if that means the same on every server, and otherwise matches no other submission.
// An imported record has the one that its file gave, or else one of its name.
func (s Submission) Identity() string {
	digest := func(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }
	switch instances := s.Instances(); {
	case s.Kind == Imported:
		return cmp.Or(s.Import.Fingerprint, digest(s.ModelName))
	case len(instances) == 0 || slices.ContainsFunc(instances, isLocal):
		return digest(fmt.Sprint(s.ID, "\n", s.CreatedAt.UnixMilli()))
	}
	return s.Fingerprint()
}

// isLocal reports whether its weights are unknown, or its reward model has a name that only this server understands.
func isLocal(m lease.Instance) bool {
	if m.Reward.Learned != 0 || m.Reward.Endpoint != nil {
		return true
	}
	if e := m.Recipe.Endpoint; e != nil {
		return e.Pin == recipe.Pin{}
	}
	return m.Artifact == ""
}
