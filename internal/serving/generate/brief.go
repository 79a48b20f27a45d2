package generate

import (
	"context"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// Brief is [Generator.Reply] for Gauntlet's own checks, which need only the start of a native model's long answer.
// A model that is still thinking after that many tokens is asked again, with all the room that its recipe gives.
func (g Generator) Brief(ctx context.Context, l lease.Lease, c prompt.Conversation, tokens int) (reply.Reply, error) {
	shortened := false
	answer, err := g.ReplyWith(ctx, l, c, engine.Background, func(r *reply.Request) {
		if limit := r.Params.MaxOutputTokens; r.Native && (limit == 0 || limit > tokens) {
			r.Params.MaxOutputTokens, shortened = tokens, true
		}
	})
	if !shortened {
		return answer, err
	}
	if fault.Is(err, "thinking_used_limit") || err == nil && answer.CutOff && answer.Text == "" {
		return g.Reply(ctx, l, c, engine.Background)
	}
	answer.CutOff = false // not by the recipe's limit
	return answer, err
}
