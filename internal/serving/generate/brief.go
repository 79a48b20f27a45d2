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
// A conversation that cannot be shortened to a very low max_input_tokens is sent whole, since its length is not the recipe's fault.
func (g Generator) Brief(ctx context.Context, l lease.Lease, c prompt.Conversation, tokens int) (reply.Reply, error) {
	var whole, shortened bool
	ask := func(tokens int) (reply.Reply, error) {
		return g.ReplyWith(ctx, l, c, engine.Background, func(r *reply.Request) {
			limit := r.Params.MaxOutputTokens
			if shortened = r.Native && tokens > 0 && (limit == 0 || limit > tokens); shortened {
				r.Params.MaxOutputTokens = tokens
			}
			if whole && r.Native {
				r.Params.MaxInputTokens = 0
			}
		})
	}
	answer, err := ask(tokens)
	if whole = fault.Is(err, "context_length_exceeded"); whole {
		answer, err = ask(tokens)
	}
	if shortened && (fault.Is(err, "thinking_used_limit") || err == nil && answer.CutOff && answer.Text == "") {
		return ask(0)
	}
	answer.CutOff = answer.CutOff && !shortened // only the recipe's own limit counts
	return answer, err
}
