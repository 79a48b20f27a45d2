package submission

import (
	"fmt"

	"gauntlet/internal/serving/lease"
)

// Eligibility is the operator's rules for a rank on the leaderboard. An ineligible
// submission still battles and is rated. The zero value has no rules.
type Eligibility struct {
	MaxOutputTokens int   // the one value that is ranked; Chaiverse's is 64
	MinBattles      int64 // to keep a rank once no longer deployed; Chaiverse's is 5,000
}

// Reason returns why s has no rank, in Chaiverse's words, or "" if it may have one.
func (e Eligibility) Reason(s Submission) string {
	switch {
	case e == Eligibility{} || s.Kind != Basic:
		return ""
	case s.Status == lease.Failed:
		return "model is not deployable"
	case e.MaxOutputTokens != 0 && s.Recipe.GenerationParams.MaxOutputTokens != e.MaxOutputTokens:
		return fmt.Sprintf("max_output_tokens!=%d", e.MaxOutputTokens)
	case (s.Status == lease.Inactive || s.Status == lease.Torndown) && s.Standing.Battles < e.MinBattles:
		return fmt.Sprintf("num_battles<%d", e.MinBattles)
	}
	return ""
}
