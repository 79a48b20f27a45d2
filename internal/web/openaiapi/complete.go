package openaiapi

import (
	"cmp"
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/reply"
)

func (a *API) chat(out *response, r *http.Request, c account.Caller) error {
	p, err := readParams(r)
	if err != nil {
		return err
	}
	out.prepare(p, true)
	var messages []prompt.ChatMessage
	p.take("messages", &messages)
	conversation, err := prompt.FromChat(messages)
	if err := cmp.Or(p.err, err); err != nil {
		return err
	}
	if out.head.Model == arenaModel {
		return a.battle(out, r, c, p, conversation)
	}
	return a.ask(out, r, c, p, conversation, "")
}

// complete continues a prompt that the caller has formatted.
func (a *API) complete(out *response, r *http.Request, c account.Caller) error {
	p, err := readParams(r)
	if err != nil {
		return err
	}
	out.prepare(p, false)
	var prompts texts
	switch p.take("prompt", &prompts); {
	case len(prompts) != 1 || prompts[0] == "":
		return badParam("prompt", "must be one text that is not empty")
	case out.head.Model == arenaModel:
		return badParam("model", "cannot be arena here, as each contestant formats its own prompt").WithHint("use /v1/chat/completions")
	}
	// The conversation is for a reward model, which knows no other form.
	return a.ask(out, r, c, p, prompt.Conversation{BotName: "Assistant", ChatHistory: []prompt.Message{{Message: prompts[0]}}}, prompts[0])
}

// ask answers with n replies of one submission, each the best of its recipe's best_of.
func (a *API) ask(out *response, r *http.Request, c account.Caller, p *params, conversation prompt.Conversation, raw string) error {
	n := *cmp.Or(number(p, "n", 1, maxChoices), new(1))
	over, maxTokens := p.sampling()
	p.take("user", new(string)) // which asks nothing of the answer
	ignored, err := p.finish()
	if err != nil {
		return err
	}
	s, err := a.Battles.Find(r.Context(), c, out.head.Model)
	if err != nil {
		return err
	}
	if maxTokens > s.Params().MaxOutputTokens {
		ignored = append(ignored, "max_tokens")
	}
	out.head.Model, out.head.Ignored = string(s.ID), ignored

	replies := make([]reply.Reply, n)
	err = atOnce(r.Context(), n, func(ctx context.Context, i int) (err error) {
		replies[i], err = a.Battles.Ask(ctx, s, conversation, func(request *reply.Request) {
			over(&request.Params)
			request.Raw, request.OnText, request.Count = raw, out.onText(i), true
		})
		return err
	})
	if err != nil && c.Manages(s.Owner) {
		return fault.Disclose(err)
	} else if err != nil {
		return err
	}
	answers, used := make([]answer, n), usage{Prompt: replies[0].PromptTokens}
	for i, given := range replies {
		answers[i], used.Completion = answer{given.Text, given.CutOff}, used.Completion+given.Tokens
	}
	out.finish(answers, used)
	return nil
}

// atOnce makes n calls, and ends them at the first failure. A lone call is spared a goroutine, whose stack would have to grow.
func atOnce(ctx context.Context, n int, call func(ctx context.Context, i int) error) error {
	if n == 1 {
		return call(ctx, 0)
	}
	calls, ctx := errgroup.WithContext(ctx)
	for i := range n {
		calls.Go(func() error { return call(ctx, i) })
	}
	return calls.Wait()
}

// battle answers with two blind choices, or with the champion's one. Each is made by its own
// recipe alone, and usage is an estimate, since a count of tokens would tell whose they are.
func (a *API) battle(out *response, r *http.Request, c account.Caller, p *params, conversation prompt.Conversation) error {
	var user, identifier string
	p.take("user", &user)
	p.take("safety_identifier", &identifier)
	ignored, err := p.finish()
	if err != nil {
		return err
	}
	out.head.Ignored = ignored
	b, err := a.Battles.Serve(r.Context(), c, battle.Request{
		Voter: cmp.Or(user, identifier, arena.Unnamed), Conversation: conversation, IdempotencyKey: r.Header.Get("Idempotency-Key"),
	}, out.onText(0))
	if err != nil {
		return err
	}
	answers := []answer{{text: b.A}}
	if b.ID != "" {
		answers, out.head.ID, out.head.Battle = append(answers, answer{text: b.B}), string(b.ID), b.ID
	}
	used := usage{Prompt: prompt.Estimate(conversation.Memory + conversation.Prompt), Completion: prompt.Estimate(b.A + b.B)}
	for _, m := range conversation.ChatHistory {
		used.Prompt += prompt.Estimate(m.Message)
	}
	out.finish(answers, used)
	return nil
}
