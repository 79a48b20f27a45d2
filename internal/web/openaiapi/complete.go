package openaiapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"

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
	conversation, err := p.conversation()
	if err != nil {
		return err
	}
	if out.head.Model == arenaModel || out.head.Model == swipeModel {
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
	case out.head.Model == arenaModel || out.head.Model == swipeModel:
		return badParam("model", "cannot be %s here, as each contestant formats its own prompt", out.head.Model).WithHint("use /v1/chat/completions")
	}
	// The conversation is for a reward model, which knows no other form.
	return a.ask(out, r, c, p, prompt.Conversation{BotName: "Assistant", ChatHistory: []prompt.Message{{Message: prompts[0]}}}, prompts[0])
}

// ask answers with n replies of one submission, each the best of its recipe's best_of.
func (a *API) ask(out *response, r *http.Request, c account.Caller, p *params, conversation prompt.Conversation, raw string) error {
	n := *cmp.Or(number(p, "n", 1, maxChoices), new(1))
	overrides := p.overrides()
	voter := voterOf(r, p)
	ignored, err := p.finish()
	if err != nil {
		return err
	}
	s, err := a.Battles.Find(r.Context(), c, out.head.Model)
	if err != nil {
		return err
	}
	out.head.Model, out.head.Ignored = string(s.ID), slices.Concat(ignored, overrides.IgnoredBy(s))
	out.identify(battle.NewReplyID(c, voter, s))

	replies := make([]reply.Reply, n)
	err = atOnce(r.Context(), n, func(ctx context.Context, i int) (err error) {
		replies[i], err = a.Battles.Ask(ctx, c, s, conversation, func(request *reply.Request) {
			overrides.Replace(s, &request.Params)
			if seed := request.Params.Seed; seed != nil && i > 0 { // or all n would be the same
				request.Params.Seed = new(*seed + i)
			}
			request.Raw, request.OnText, request.OnThinking, request.Count = raw, out.onText(i), out.onThinking(i), true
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
		answers[i] = answer{battle.Side{Text: given.Text, ToolCalls: given.ToolCalls, FinishReason: given.FinishReason}, given.Thinking}
		used.Completion += given.Tokens
	}
	out.head.Dropped = replies[0].Dropped
	out.finish(answers, used)
	return nil
}

// atOnce makes n calls, and ends them at the first failure. A lone call is spared a goroutine, whose stack would have to grow.
func atOnce(ctx context.Context, n int, call func(ctx context.Context, i int) error) error {
	if n == 1 {
		return call(ctx, 0)
	}
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(choicesAtOnce)
	for i := range n {
		calls.Go(func() error { return call(ctx, i) })
	}
	return calls.Wait()
}

// voterOf takes the app's name for the person. Open WebUI can send it only in a header.
func voterOf(r *http.Request, p *params) string {
	var user, identifier string
	p.take("user", &user)
	p.take("safety_identifier", &identifier)
	return battle.VoterID(cmp.Or(user, identifier, r.Header.Get("X-OpenWebUI-User-Id"), arena.Unnamed))
}

// battle answers with two blind choices, or with one. Usage is an estimate, since a count of tokens would tell whose they are.
func (a *API) battle(out *response, r *http.Request, c account.Caller, p *params, conversation prompt.Conversation) error {
	n := *cmp.Or(number(p, "n", 1, maxChoices), new(0))
	request := battle.Request{
		Voter: voterOf(r, p), Conversation: conversation, IdempotencyKey: r.Header.Get("Idempotency-Key"), Overrides: p.overrides(),
		Swipe: n == 1 || out.head.Model == swipeModel, Chat: r.Header.Get("X-OpenWebUI-Chat-Id"), OnReplyID: out.identify,
		Retry: cmp.Or(r.Header.Get("X-Stainless-Retry-Count"), "0") != "0", // as OpenAI's own clients say it
	}
	out.together = n == 0 && request.Voter == arena.Unnamed // nothing shows that it knows of battles
	ignored, err := p.finish()
	if err != nil {
		return err
	}
	if n > 2 || n == 2 && request.Swipe {
		ignored = append(ignored, "n")
	}
	if out.head.Model == swipeModel {
		if dropped, err := a.Battles.DropUnusableTools(r.Context(), c.Arena, &request.Conversation); err != nil {
			return err
		} else if dropped {
			ignored = append(ignored, "tools")
		}
	}
	yielded, err := a.Battles.IgnoredInArena(r.Context(), c.Arena, request.Overrides)
	if err != nil {
		return err
	}
	out.head.Ignored = slices.Concat(ignored, yielded)
	b, err := a.Battles.Serve(r.Context(), c, request, out.onText(0))
	if err != nil {
		return err
	}
	answers := []answer{{Side: b.A}}
	if out.head.Dropped = b.Dropped; b.ID != "" && !request.Swipe {
		answers, out.head.ID, out.head.Battle = append(answers, answer{Side: b.B}), string(b.ID), b.ID
	}
	used := usage{Prompt: prompt.Estimate(string(request.Conversation.Tools)), Completion: prompt.Estimate(b.A.String() + b.B.String())}
	for _, m := range conversation.Messages {
		used.Prompt += prompt.Estimate(string(m.Content))
	}
	out.finish(answers, used)
	return nil
}
