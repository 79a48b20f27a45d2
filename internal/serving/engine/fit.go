package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sort"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
)

const (
	// What a template may add to a chat, and to each message, in tokens.
	templateTokens, messageTokens = 256, 16
	// An answer that has no limit is given this much room before old turns are kept.
	usualAnswer = 1024
	unlimited   = math.MaxInt32
)

// ErrRefit is returned by [Client.Complete] when it has learnt that the engine cuts chats in silence. Fit the chat again.
var ErrRefit = fault.New(fault.Unavailable, codeFailed, "the engine may have cut the chat").WithHint("try again")

// Fitted is a chat that is ready for [Client.Complete].
type Fitted struct {
	Request Request
	Tokens  int // of the prompt; an estimate unless they had to be counted
	Dropped int // old messages
}

// FitChat drops the oldest turns of r's messages until they have at most limit tokens, if that is not 0, and leave the answer
// room in the context. A special token in them stays text. A chat that is sure to fit, and spells none, costs no call.
func (c *Client) FitChat(ctx context.Context, r Request, limit int) (Fitted, error) {
	p, err := c.describe(ctx)
	if err != nil {
		return Fitted{}, err
	}
	if r.Needs.Tools && p.noTools {
		return Fitted{}, Unsupported("the model's chat template has no place for tools")
	}
	r, asTokens, err := c.route(ctx, p, r)
	if err != nil {
		return Fitted{}, err
	}
	f, err := c.shorten(ctx, p, r, cmp.Or(limit, unlimited))
	if err != nil || !asTokens {
		return f, err
	}
	ids, err := c.render(ctx, p, f.Request)
	if err == nil {
		f.Request.Prompt, err = c.withoutSeparators(ctx, p, ids)
	}
	f.Request.Messages, f.Tokens = nil, len(f.Request.Prompt)
	if f.Request.MaxTokens == 0 {
		f.Request.MaxTokens = cmp.Or(p.ContextTokens, f.Tokens+usualAnswer) - f.Tokens
	}
	return f, err
}

// route decides how a chat goes to the engine. The chat route would read a typed special token as one, and may add a BOS.
// Such a chat is rendered by the engine and sent as tokens, unless only the chat route can read the answer.
func (c *Client) route(ctx context.Context, p *profile, r Request) (_ Request, asTokens bool, _ error) {
	if r.Thinking = Tagged; c.TakesMessages() {
		return r, false, nil
	}
	if _, is := c.dialect.(llamaCpp); is {
		r.Sampling = r.withTemplateDefaults(p.ChatTemplate)
	}
	markers, err := c.typedMarkers(ctx, p, r)
	if err != nil {
		return r, false, err
	}
	addsBOS, err := c.addsBOS(ctx, p)
	if err != nil {
		return r, false, err
	}
	opening, err := c.generationPrompt(ctx, p, r)
	if err != nil {
		return r, false, err
	}
	asTokens = (markers != nil || addsBOS) && r.Needs == prompt.Abilities{} && !hasChannels(p.ChatTemplate+opening)
	if _, parses := c.dialect.(llamaCpp); asTokens || !parses {
		r.Thinking = ThinkingAfter(cmp.Or(prompt.Unfinished(r.Messages), opening))
	}
	if r.Needs.JSON {
		r.Thinking = Tagged // the engine either takes the thinking out, or allows none
	}
	if markers != nil {
		r, _ = r.withSeparators(markers, map[bool]string{true: separator, false: zeroWidthSpace}[asTokens])
	}
	return r, asTokens, nil
}

// shorten finds the longest end of the chat that fits.
func (c *Client) shorten(ctx context.Context, p *profile, r Request, limit int) (Fitted, error) {
	window, answer := cmp.Or(p.ContextTokens, unlimited), cmp.Or(r.MaxTokens, usualAnswer)
	roomy, most := min(limit, window-min(answer, window/2)), min(limit, window-1)
	r.promptTokens, r.answerTokens = r.mostTokens(), answer
	r.unchecked = c.TakesMessages() && !p.seenOllama && r.promptTokens > 2*templateTokens
	if unknown := p.ollama && window == unlimited; !unknown && r.promptTokens <= min(roomy, window-r.MaxTokens) {
		return Fitted{Request: r, Tokens: r.estimate()}, nil
	}
	all, cuts, counts := r.Messages, prompt.Cuts(r.Messages), map[int]int{}
	var failed error
	fits := func(i int) bool {
		if _, known := counts[i]; !known && failed == nil {
			r.Messages = prompt.From(all, cuts[i])
			counts[i], failed = c.count(ctx, p, r)
		}
		return counts[i] <= roomy
	}
	at := 0
	if !fits(0) {
		at = sort.Search(len(cuts)-1, fits)
		fits(at)
	}
	if failed != nil {
		return Fitted{}, failed
	}
	if counts[at] > most {
		return Fitted{}, tooLong(counts[at], most)
	}
	r.Messages, r.promptTokens = prompt.From(all, cuts[at]), counts[at]
	if r.MaxTokens > 0 || p.ollama && window < unlimited { // which would make room by forgetting the prompt
		r.MaxTokens = min(cmp.Or(r.MaxTokens, unlimited), window-r.promptTokens)
	}
	return Fitted{Request: r, Tokens: r.promptTokens, Dropped: len(all) - len(r.Messages)}, nil
}

func tooLong(tokens, most int) error {
	const hint = "shorten them, or give the model a larger context or max_input_tokens"
	if tokens == unlimited {
		return fault.New(fault.Invalid, CodeTooLong, "the system prompt and the newest message have more tokens than the model reads").WithHint(hint)
	}
	return fault.New(fault.Invalid, CodeTooLong, "the system prompt and the newest message have %d tokens, and the model reads %d", tokens, most).WithHint(hint)
}

// mostTokens is a bound on a chat's tokens, each of which is at least a byte. Templates indent tools, and explain them.
func (r Request) mostTokens() int {
	tokens := templateTokens + 2*len(r.Tools) + len(r.ResponseFormat)
	for _, m := range r.Messages {
		tokens += m.Size() + messageTokens*(1+len(m.ToolCalls))
	}
	return tokens
}

func (r Request) estimate() int {
	return prompt.EstimateChat(r.Messages) + prompt.Estimate(string(r.Tools))
}

// count returns a chat's tokens, as nearly as the engine can say.
func (c *Client) count(ctx context.Context, p *profile, r Request) (tokens int, err error) {
	switch {
	case p.ollama:
		tokens, err = countOnOllama(ctx, c.conn, p.Model, r)
	case c.TakesMessages():
		tokens = r.estimate()
	default:
		var ids []int
		ids, err = c.render(ctx, p, r)
		tokens = len(ids)
	}
	if fault.Is(err, CodeTooLong) {
		return unlimited, nil
	}
	return tokens, err
}

// ChatInput returns a fitted chat as the model reads it, or laid out as messages if the engine cannot show that.
func (c *Client) ChatInput(ctx context.Context, r Request) string {
	if p, err := c.describe(ctx); err == nil && !c.TakesMessages() {
		ids := r.Prompt
		if ids == nil {
			ids, err = c.render(ctx, p, r)
		}
		if text, failed := c.detokenize(ctx, p, ids); errors.Join(err, failed) == nil {
			return text
		}
	}
	return prompt.ChatText(r.Messages)
}
