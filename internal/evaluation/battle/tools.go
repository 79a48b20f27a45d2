package battle

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
)

// DropUnusableTools takes out tools that a conversation only offers, if the champion takes none or has no room for them,
// and reports whether it did. Open WebUI offers thousands of tokens of its own tools with every message, unasked.
func (bs *Battles) DropUnusableTools(ctx context.Context, in account.Arena, c *prompt.Conversation) (bool, error) {
	without := *c
	without.Tools, without.ToolChoice, without.ParallelToolCalls = nil, nil, nil
	choice := gjson.ParseBytes(c.ToolChoice).Str
	optional := c.ToolChoice == nil || choice == "auto" || choice == "none"
	if c.Tools == nil || !optional || without.Needs().Tools {
		return false, nil
	}
	r, err := bs.currentRoster(ctx, in)
	if err != nil {
		return false, err
	}
	unusable := func(s submission.Submission) bool {
		room := s.Params().MaxInputTokens
		return s.Champion && (!s.Abilities().Tools || room > 0 && prompt.Estimate(string(c.Tools)) >= room)
	}
	if !slices.ContainsFunc(r.deployed, unusable) {
		return false, nil
	}
	*c = without
	return true, nil
}
