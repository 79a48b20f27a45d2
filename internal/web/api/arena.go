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
	ModelName    submission.ID     `json:"model_name"`
	ModelInput   string            `json:"model_input" doc:"The prompt as the model read it."`
	ModelOutput  string            `json:"model_output"`
	Candidates   []reply.Candidate `json:"candidates" nullable:"false"`
	PromptTokens int               `json:"prompt_tokens"`
	Dropped      prompt.Dropped    `json:"dropped" doc:"What truncation left out."`
	CutOff       bool              `json:"cut_off" doc:"Whether the reply reached max_output_tokens."`
	Seconds      float64           `json:"seconds"`
}

// NewBattle asks for a battle.
type NewBattle struct {
	Voter        string              `json:"voter" doc:"Your app's own id for the person who will vote."`
	Conversation prompt.Conversation `json:"conversation,omitzero" required:"false"`
	Messages     []OpenAIMessage     `json:"messages,omitempty" doc:"In place of conversation, as /v1/chat/completions takes them."`
	Public       bool                `json:"public,omitempty" doc:"Whether the contestants' owners may read the conversation and the replies, once there is a vote."`
}

// OpenAIMessage is a message in OpenAI's form.
type OpenAIMessage struct {
	_       struct{} `additionalProperties:"true"`
	Role    string   `json:"role"`
	Content any      `json:"content" doc:"Text, or a list of parts of text."`
	Name    string   `json:"name,omitempty"`
}

func (b NewBattle) conversation() (prompt.Conversation, error) {
	if b.Messages == nil {
		return b.Conversation, nil
	}
	var messages []prompt.ChatMessage
	encoded, err := json.Marshal(b.Messages)
	if err != nil || json.Unmarshal(encoded, &messages) != nil || b.Conversation.BotName != "" {
		return prompt.Conversation{}, fault.New(fault.Invalid, "invalid_messages", "the messages cannot be used").WithHint("send only text, and no conversation beside them")
	}
	return prompt.FromChat(messages)
}

// Battle is two blind replies, or the one that could be had.
type Battle struct {
	ID *string    `json:"battle_id" doc:"Null, as is b, when only one contestant answered."`
	A  BlindSide  `json:"a"`
	B  *BlindSide `json:"b"`
}

// BlindSide is a reply with no name on it.
type BlindSide struct {
	Text string `json:"text"`
}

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
		Body prompt.Conversation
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
	r, err := a.Battles.Chat(ctx, s, in.Body)
	return Chat{
		ModelName: s.ID, ModelInput: r.ModelInput, ModelOutput: r.Text, Candidates: r.Candidates,
		PromptTokens: r.PromptTokens, Dropped: r.Dropped, CutOff: r.CutOff, Seconds: r.Latency.Seconds(),
	}, fault.Disclose(err)
}

func (a *API) battle(ctx context.Context, c account.Caller, in *battleInput) (Battle, error) {
	conversation, err := in.Body.conversation()
	if err != nil {
		return Battle{}, err
	}
	b, err := a.Battles.Battle(ctx, c, battle.Request{
		Voter: in.Body.Voter, Conversation: conversation, Shared: in.Body.Public, IdempotencyKey: in.IdempotencyKey,
	})
	out := Battle{A: BlindSide{b.A}}
	if b.ID != "" {
		out.ID, out.B = new(string(b.ID)), &BlindSide{b.B}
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
