package generate

import (
	"context"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// thinkingRoom is what a check allows a model that is still thinking, if its recipe sets no limit.
// The lower comes first, since a provider refuses a limit that is above its own.
var thinkingRoom = []int{2048, 16384}

// Brief is [Generator.Reply] for Gauntlet's own checks, which need only the start of a native model's long answer, and always send a limit.
// A model that is still thinking after that many tokens is asked again, with all the room that its recipe gives.
// A conversation that cannot be shortened to a very low max_input_tokens is sent whole, since its length is not the recipe's fault.
func (g Generator) Brief(ctx context.Context, l lease.Lease, c prompt.Conversation, tokens int) (reply.Reply, error) {
	var whole, shortened, again bool
	ask := func(tokens int) (reply.Reply, error) {
		return g.ReplyWith(ctx, l, c, engine.Background, func(r *reply.Request) {
			limit := r.Params.MaxOutputTokens
			if shortened = r.Native && (limit == 0 || limit > tokens && !again); shortened {
				r.Params.MaxOutputTokens = tokens
			}
			if whole && r.Native {
				r.Params.MaxInputTokens = 0
			}
		})
	}
	answer, err := ask(tokens)
	if whole = fault.Is(err, reply.CodeTooLong); whole {
		answer, err = ask(tokens)
	}
	for _, room := range thinkingRoom {
		if again = shortened && (fault.Is(err, reply.CodeThinkingUsedLimit) || err == nil && answer.CutOff && answer.Text == ""); again {
			answer, err = ask(room)
		}
	}
	answer.CutOff = answer.CutOff && !shortened // only the recipe's own limit counts
	return answer, err
}
