package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"gauntlet/internal/model/prompt"
)

// renderRequest asks an engine to apply its chat template, and to generate nothing.
type renderRequest struct {
	chatBody
	Arguments json.RawMessage `json:"chat_template_kwargs,omitzero"`
}

func (r Request) renderRequest(model string) renderRequest {
	return renderRequest{r.chatBody(model), r.Sampling.Extra["chat_template_kwargs"]}
}

// render returns the tokens of a chat under the model's template, with a BOS only where the template writes one.
func (c *Client) render(ctx context.Context, p *profile, r Request) ([]int, error) {
	request := r.renderRequest(p.Model)
	if _, is := c.dialect.(vllm); is {
		var response struct{ Tokens []int }
		err := c.conn.query(ctx, "/tokenize", request, &response)
		return response.Tokens, r.explain(err)
	}
	request.ChatOptions = r.forLlama()
	var response struct{ Prompt string }
	if err := c.conn.query(ctx, "/apply-template", request, &response); err != nil {
		return nil, r.explain(err)
	}
	// llama-server takes the template's BOS off if its tokenizer adds one.
	t, err := c.tokenize(ctx, p, tokenQuery{text: response.Prompt, addSpecial: p.writesBOS()})
	return t.ids, err
}

func (i Info) writesBOS() bool {
	return strings.Contains(i.ChatTemplate, "bos_token") || isMarker(i.bos) && strings.Contains(i.ChatTemplate, i.bos)
}

// addsBOS reports whether the chat route would put a BOS where the template has none, as llama-server's does.
func (c *Client) addsBOS(ctx context.Context, p *profile) (bool, error) {
	if _, is := c.dialect.(llamaCpp); !is || p.writesBOS() {
		return false, nil
	}
	bos, _, err := c.Frame(ctx)
	return len(bos) > 0, err
}

// detokenize spells tokens, special ones included.
func (c *Client) detokenize(ctx context.Context, p *profile, ids []int) (string, error) {
	var response struct{ Content, Prompt string }
	err := c.conn.query(ctx, "/detokenize", struct {
		Model  string `json:"model,omitempty"`
		Tokens []int  `json:"tokens"`
	}{p.Model, ids}, &response)
	return plainText(response.Content + response.Prompt), err
}

// generationPrompt returns a short chat as the template renders it, to show how a reply is opened. It is asked for once.
func (c *Client) generationPrompt(ctx context.Context, p *profile, r Request) (string, error) {
	r = Request{Sampling: r.Sampling, Messages: []prompt.ChatMessage{{Role: prompt.User, Content: "a"}}}
	if _, is := c.dialect.(llamaCpp); is { // this chat has no tools, whatever the request has
		r.Sampling = r.withTemplateDefaults(p.ChatTemplate)
	}
	arguments := r.renderRequest("").Arguments
	if text, ok := p.openings.Get(string(arguments)); ok {
		return text, nil
	}
	ids, err := c.render(ctx, p, r)
	if err != nil {
		return "", err
	}
	text, err := c.detokenize(ctx, p, ids)
	if err == nil {
		p.openings.Add(string(arguments), text)
	}
	return text, err
}

// hasChannels reports whether a model marks its thinking with special tokens, which only the chat route reads.
func hasChannels(template string) bool {
	return slices.ContainsFunc([]string{"<|channel", "<|turn>", "[THINK]", "<|START_THINKING|>"}, func(s string) bool { return strings.Contains(template, s) })
}
