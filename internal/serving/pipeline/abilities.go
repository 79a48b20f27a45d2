package pipeline

import (
	"context"
	"encoding/json"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

var (
	toolsProbe = probe("What time is it in Oslo?", prompt.Conversation{Tools: json.RawMessage(`[{"type":"function","function":{"name":"get_time",` +
		`"description":"Tells the time in a city.","parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}}]`)})
	jsonProbe = probe("Name a colour, as JSON.", prompt.Conversation{ResponseFormat: json.RawMessage(`{"type":"json_schema","json_schema":{"name":"colour","strict":true,` +
		`"schema":{"type":"object","properties":{"colour":{"type":"string","enum":["red","blue"]}},"required":["colour"],"additionalProperties":false}}}`)})
)

func probe(question string, c prompt.Conversation) prompt.Conversation {
	c.BotName, c.UserName = "Assistant", "You"
	c.Messages = []prompt.ChatMessage{{Role: "user", Content: prompt.Content(question)}}
	c.ChatHistory = []prompt.Message{{Sender: c.UserName, Message: question}}
	return c
}

// findAbilities asks each native model that may answer for one tool call, and for one reply in JSON.
func (r *run) findAbilities(ctx context.Context) prompt.Abilities {
	can := prompt.Abilities{Tools: true, JSON: true}
	for _, m := range r.lease.Instances() {
		if !m.Recipe.Native() {
			return prompt.Abilities{}
		}
		can.Tools = can.Tools && r.takes(ctx, m, "tools", toolsProbe)
		can.JSON = can.JSON && r.takes(ctx, m, "response_format", jsonProbe)
	}
	return can
}

// takes reports whether the model's engine accepts the conversation. How well it answers is for the votes to say.
func (r *run) takes(ctx context.Context, m lease.Instance, what string, c prompt.Conversation) bool {
	err := retry.Do(ctx, retry.Policy{Tries: 3, Retryable: fault.Retryable}, func() error {
		_, err := r.Generator.ReplyWith(ctx, lease.Lease{Instance: m}, c, engine.Background, func(request *reply.Request) {
			request.Params.BestOf, request.Params.MaxInputTokens, request.Reward = 1, 0, nil
			if limit := request.Params.MaxOutputTokens; limit == 0 || limit > stressReplyTokens {
				request.Params.MaxOutputTokens = stressReplyTokens
			}
		})
		return err
	})
	if err != nil && !fault.Is(err, thinkingUsedLimit) {
		r.infof(ctx, "It will be left out of battles that need %s: %s", what, fault.From(fault.Disclose(err)).Message)
		return false
	}
	r.infof(ctx, "It takes requests with %s", what)
	return true
}
