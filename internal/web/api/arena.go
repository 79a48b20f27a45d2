package api

import (
	"context"
	"encoding/json"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/reply"
	"gauntlet/internal/web"
)

func (a *API) arenaRoutes() {
	handle(a, route{"chat", "POST /submissions/{id}/chat", web.Developers, "Get your submission's reply, with its prompt and every candidate"}, a.chat)
	handle(a, route{"battle", "POST /battles", web.Voters, "Get two blind replies to a conversation"}, a.battle)
	handle(a, route{"vote", "POST /battles/{id}/vote", web.Voters, "Vote on a battle, and learn who was in it"}, a.vote)
	handle(a, route{"list-battles", "GET /submissions/{id}/battles", web.Developers, "Read your submission's public battles, newest first; an admin gets all"}, a.battles)
}

// Chat is one submission's reply, and how it came about.
type Chat struct {
	ModelName    submission.ID      `json:"model_name"`
	ModelInput   string             `json:"model_input" doc:"The prompt as the model read it."`
	ModelOutput  string             `json:"model_output"`
	ToolCalls    []prompt.ToolCall  `json:"tool_calls,omitempty"`
	Thinking     string             `json:"reasoning_content,omitempty" doc:"What the model thought before it replied."`
	FinishReason reply.FinishReason `json:"finish_reason" enum:"stop,length,tool_calls"`
	Candidates   []reply.Candidate  `json:"candidates" nullable:"false"`
	PromptTokens int                `json:"prompt_tokens"`
	Dropped      prompt.Dropped     `json:"dropped" doc:"What truncation left out."`
	CutOff       bool               `json:"cut_off" doc:"Whether the reply reached max_output_tokens."`
	Seconds      float64            `json:"seconds"`
}

// NewChat is a conversation, or else messages.
type NewChat struct {
	prompt.Conversation
	BotName  string          `json:"bot_name,omitempty" doc:"Required unless there are messages."`
	Messages []OpenAIMessage `json:"messages,omitempty" doc:"In place of memory, prompt, chat_history and the names, as /v1/chat/completions takes them."`
}

// NewBattle asks for a battle.
type NewBattle struct {
	Voter        string              `json:"voter" doc:"Your app's own id for the person who will vote."`
	Conversation prompt.Conversation `json:"conversation,omitzero" required:"false"`
	Messages     []OpenAIMessage     `json:"messages,omitempty" doc:"In place of conversation. This and the next four are as /v1/chat/completions takes them."`

	Tools             json.RawMessage `json:"tools,omitempty"`
	ToolChoice        json.RawMessage `json:"tool_choice,omitempty"`
	ParallelToolCalls json.RawMessage `json:"parallel_tool_calls,omitempty"`
	ResponseFormat    json.RawMessage `json:"response_format,omitempty"`

	Public bool `json:"public,omitempty" doc:"Whether the contestants' owners may read the conversation and the replies, once there is a vote."`
}

// OpenAIMessage is a message in OpenAI's form.
type OpenAIMessage struct {
	_            struct{} `additionalProperties:"true"`
	Role         string   `json:"role"`
	Content      any      `json:"content" required:"false" doc:"Text, or a list of parts of text."`
	Name         any      `json:"name,omitempty"`
	ToolCalls    any      `json:"tool_calls,omitempty"`
	ToolCallID   any      `json:"tool_call_id,omitempty"`
	Refusal      any      `json:"refusal,omitempty"`
	FunctionCall any      `json:"function_call,omitempty"`
	Audio        any      `json:"audio,omitempty" hidden:"true"`
}

var errMessages = fault.New(fault.Invalid, "invalid_messages", "the messages cannot be used").WithHint("send only text, and no conversation beside them")

// conversationOf returns c, or the messages in its place, with c's tools and format checked.
// All that a voter or a preset is shown is derived from the messages, so no model can be asked something else.
func conversationOf(c prompt.Conversation, messages []OpenAIMessage) (prompt.Conversation, error) {
	request := prompt.ChatRequest{Tools: c.Tools, ToolChoice: c.ToolChoice, ParallelToolCalls: c.ParallelToolCalls, ResponseFormat: c.ResponseFormat}
	if messages == nil {
		if len(c.Messages)+len(c.Tools)+len(c.ToolChoice)+len(c.ParallelToolCalls)+len(c.ResponseFormat) > 0 {
			return c, errMessages.WithHint("send messages in place of a conversation, with any tools or response_format beside them")
		}
		return c, nil
	}
	encoded, err := json.Marshal(messages)
	if err != nil || json.Unmarshal(encoded, &request.Messages) != nil || c.BotName+c.Memory+c.Prompt != "" || c.ChatHistory != nil {
		return c, errMessages
	}
	return request.Conversation()
}

// Battle is two blind replies, or the one that could be had.
type Battle struct {
	ID      *string        `json:"battle_id" doc:"Null, as is b, when only one contestant answered."`
	A       BlindSide      `json:"a"`
	B       *BlindSide     `json:"b"`
	Dropped prompt.Dropped `json:"dropped,omitzero" required:"false" doc:"The most that either side lost of the conversation, if any, to fit its context."`
}

// BlindSide is a reply with no name on it.
type BlindSide battle.Side

// Vote is a voter's choice.
type Vote struct {
	Winner arena.Winner `json:"winner" enum:"a,b,tie,both_bad"`
}

// Reveal says who was in a battle.
type Reveal struct {
	A NamedSide `json:"a"`
	B NamedSide `json:"b"`
}

// NamedSide is who wrote a reply.
type NamedSide struct {
	SubmissionID submission.ID `json:"submission_id"`
}

type (
	chatInput struct {
		Addressed
		Body NewChat
	}
	battleInput struct {
		Idempotent
		Body NewBattle
	}
	voteInput struct {
		ID   battle.ID `path:"id"`
		Body Vote
	}
	battlesInput struct {
		Addressed
		Paging
		Outcome battle.Outcome `query:"outcome" enum:"won,lost,tied"`
	}
)

func (a *API) chat(ctx context.Context, c account.Caller, in *chatInput) (Chat, error) {
	s, err := a.Lifecycle.Managed(ctx, c, in.ID)
	if err != nil {
		return Chat{}, err
	}
	in.Body.Conversation.BotName = in.Body.BotName
	conversation, err := conversationOf(in.Body.Conversation, in.Body.Messages)
	if err != nil {
		return Chat{}, err
	}
	r, err := a.Battles.Chat(ctx, s, conversation)
	return Chat{
		ModelName: s.ID, ModelInput: r.ModelInput, ModelOutput: r.Text, Candidates: r.Candidates,
		ToolCalls: r.ToolCalls, Thinking: r.Thinking, FinishReason: r.FinishReason,
		PromptTokens: r.PromptTokens, Dropped: r.Dropped, CutOff: r.CutOff, Seconds: r.Latency.Seconds(),
	}, fault.Disclose(err)
}

func (a *API) battle(ctx context.Context, c account.Caller, in *battleInput) (Battle, error) {
	sent := in.Body.Conversation
	if len(sent.Tools)+len(sent.ToolChoice)+len(sent.ParallelToolCalls)+len(sent.ResponseFormat) == 0 {
		sent.Tools, sent.ToolChoice, sent.ParallelToolCalls, sent.ResponseFormat = in.Body.Tools, in.Body.ToolChoice, in.Body.ParallelToolCalls, in.Body.ResponseFormat
	}
	conversation, err := conversationOf(sent, in.Body.Messages)
	if err != nil {
		return Battle{}, err
	}
	b, err := a.Battles.Battle(ctx, c, battle.Request{
		Voter: in.Body.Voter, Conversation: conversation, Shared: in.Body.Public, IdempotencyKey: in.IdempotencyKey,
	})
	out := Battle{A: BlindSide(b.A), Dropped: b.Dropped}
	if b.ID != "" {
		out.ID, out.B = new(string(b.ID)), new(BlindSide(b.B))
	}
	return out, err
}

func (a *API) vote(ctx context.Context, c account.Caller, in *voteInput) (Reveal, error) {
	result, err := a.Battles.Vote(ctx, c, in.ID, in.Body.Winner)
	return Reveal{A: NamedSide{result.A}, B: NamedSide{result.B}}, err
}

func (a *API) battles(ctx context.Context, c account.Caller, in *battlesInput) (Page[battle.PastBattle], error) {
	battles, next, err := a.Battles.PastBattles(ctx, c, in.ID, in.Outcome, in.Cursor, in.Limit)
	page := Page[battle.PastBattle]{Rows: append([]battle.PastBattle{}, battles...)}
	if next != "" {
		page.NextCursor = &next
	}
	return page, err
}
