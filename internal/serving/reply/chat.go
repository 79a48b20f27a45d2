package reply

import (
	"context"
	"errors"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// maxRefits bounds how often one chat is shortened again because the engine refused it.
const maxRefits = 8

// messages returns what the model is to get. A hosted model applies its own template whatever
// the recipe names, so for it a preset means only that a character may be shortened to fit.
func (r Request) messages() (_ []prompt.ChatMessage, _ prompt.Dropped, limit int) {
	if c := r.Conversation; r.Native || c.Messages != nil {
		return c.Chat(), prompt.Dropped{}, r.Params.MaxInputTokens
	}
	messages, dropped := prompt.FitChat(r.Conversation, r.Params.MaxInputTokens)
	return messages, dropped, 0
}

// chat samples through the model's own template. If the engine finds the chat too long, the older half of its turns go.
func (r Request) chat(ctx context.Context, client *engine.Client) (Reply, engine.Completion, error) {
	all, dropped, limit := r.messages()
	request := r.forEngine()
	request.Messages, request.ChatOptions = all, engine.OptionsOf(r.Conversation)
	for refits := 0; ; refits++ {
		fitted, err := client.FitChat(ctx, request, limit)
		if err != nil {
			return Reply{}, engine.Completion{}, err
		}
		reply := Reply{PromptTokens: fitted.Tokens, Dropped: dropped}
		reply.Dropped.Messages += len(all) - len(request.Messages) + fitted.Dropped
		completion, err := client.Complete(ctx, fitted.Request)
		if refits < maxRefits && errors.Is(err, engine.ErrRefit) {
			continue
		}
		if cuts := prompt.Cuts(fitted.Request.Messages); refits < maxRefits && fault.Is(err, CodeTooLong) && len(cuts) > 1 {
			request.Messages = prompt.From(fitted.Request.Messages, cuts[len(cuts)/2])
			continue
		}
		if r.ShowInput {
			reply.ModelInput = client.ChatInput(ctx, fitted.Request)
		}
		return reply, completion, err
	}
}
