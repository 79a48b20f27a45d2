// Package reply takes a conversation and returns a submission's best reply to it:
// it formats and truncates, samples best_of candidates, scores them and picks one.
// Battles, chats and stress checks all take this one path.
package reply

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"
	"unicode"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
)

// rawTokens limits the answer to a raw prompt, if nothing else does.
const rawTokens = 256

// Request is a conversation, and the parts of a recipe that say how to answer it.
type Request struct {
	Conversation prompt.Conversation
	Formatter    prompt.Formatter
	Native       bool // the engine applies the model's own chat template, in place of Formatter
	Params       recipe.GenerationParams
	// Reward scores replies in one batch. If it is nil, their likelihood does.
	Reward   func(ctx context.Context, replies []string) ([]float64, error)
	Priority engine.Priority
	// Timeout is counted from admission to the engine, and in a long answer from its last word. Running out is an
	// Unavailable fault with the code engine_timeout. Zero means none.
	Timeout time.Duration

	// Raw, if it is set, is the prompt as the caller has formatted it, special tokens and all. Its reply is not trimmed.
	Raw string
	// OnText gets the reply's text as it is made, if best_of is 1. With more, none is known before the end.
	OnText func(string)
	// OnThinking gets the model's thinking likewise.
	OnThinking func(string)
	// OpensThinking is [engine.Request.OpensThinking].
	OpensThinking bool
	// OnProgress is called, perhaps concurrently, whenever a long answer grows.
	OnProgress func()
	// ShowInput asks for a chat's [Reply.ModelInput], which costs further calls. A formatter's is always given.
	ShowInput bool
	// Count asks for [Reply.Tokens] even if the engine does not report them, which costs another call.
	Count bool

	onFirstToken func()
}

// Reply is the chosen text, and how it came about.
type Reply struct {
	ModelInput   string // the prompt as rendered
	Text         string
	ToolCalls    []prompt.ToolCall
	Thinking     string // what the model wrote before its reply; never for a voter or a judge
	Unopened     bool   // its thinking had no opening tag
	FinishReason FinishReason
	Candidates   []Candidate
	PromptTokens int
	Tokens       int // of Text
	Dropped      prompt.Dropped
	CutOff       bool          // the chosen candidate reached max_output_tokens
	Latency      time.Duration // counted from admission, and set on failure too
	Scoring      time.Duration // the part of Latency that the reward model took
	Elapsed      time.Duration // from the request, so with its waits
	FirstToken   time.Duration // likewise; 0 if the engine was not asked for a stream, and Elapsed if there were samples to pick from
	Usage        engine.Usage
	Cost         *float64 // of Usage, which is for the caller to price; nil if it cannot be
	// Unscored is why the reward model gave no scores. Text is then a candidate that the recipe might not have chosen.
	Unscored error
}

// Blank reports whether the model gave no answer. A tool call is one.
func (r Reply) Blank() bool { return r.Text == "" && len(r.ToolCalls) == 0 }

// FinishReason is why a reply ended, in OpenAI's words.
type FinishReason string

// The reasons.
const (
	Stop      FinishReason = "stop"
	Length    FinishReason = "length"
	ToolCalls FinishReason = "tool_calls"
)

// The codes of faults that callers tell apart.
const (
	CodeTooLong           fault.Code = engine.CodeTooLong
	CodeUnsupported       fault.Code = engine.CodeUnsupported // the model cannot do what the request needs
	CodeThinkingUsedLimit fault.Code = "thinking_used_limit"
)

// Candidate is one sample: trimmed, valid UTF-8 and without NUL.
type Candidate struct {
	Text   string   `json:"text"`
	Reward *float64 `json:"reward"` // nil when it was not scored

	calls bool // it calls tools
}

// Generate answers a conversation. The reply is blank only if every candidate is.
func Generate(ctx context.Context, client *engine.Client, r Request) (Reply, error) {
	start := time.Now()
	var firstToken time.Duration
	if r.Params.BestOf <= 1 {
		r.onFirstToken = func() { firstToken = time.Since(start) }
	}
	reply, err := r.generate(ctx, client)
	if reply.Elapsed, reply.FirstToken = time.Since(start), firstToken; r.Params.BestOf > 1 {
		reply.FirstToken = reply.Elapsed
	}
	return reply, err
}

func (r Request) generate(ctx context.Context, client *engine.Client) (Reply, error) {
	if err := cmp.Or(r.Conversation.Check(), client.Refusal(r.Priority)); err != nil {
		return Reply{}, err
	}
	if err := client.AwaitRetryAfter(ctx, r.Priority); err != nil {
		return Reply{}, err
	}
	sample := r.formatted
	if r.Raw == "" && (r.Native || client.TakesMessages()) {
		sample = r.chat
	}
	reply, completion, err := sample(ctx, client)
	if reply.Latency, reply.Usage = completion.Latency, completion.Usage; err != nil {
		return reply, err
	}
	reply.Candidates = r.candidates(completion.Samples)
	if r.Reward != nil {
		start := time.Now()
		reply.Unscored = r.score(ctx, reply.Candidates)
		reply.Scoring = time.Since(start)
		reply.Latency += reply.Scoring
	}
	best := pick(reply.Candidates)
	reply.take(reply.Candidates[best].Text, completion.Samples[best])
	// A hosted model may hide its thinking, and then writes nothing at all.
	if hidden := client.TakesMessages() && completion.Samples[best].Text == ""; reply.Blank() && reply.CutOff && (reply.Thinking != "" || hidden) {
		return reply, fault.New(fault.Invalid, CodeThinkingUsedLimit, "the model's reasoning used up max_output_tokens, so its thinking was cut off before any reply").
			WithHint("raise max_output_tokens or the request's max_tokens, or lower reasoning_effort")
	}
	if r.Count && reply.Tokens == 0 {
		ids, _ := client.Encode(ctx, prompt.Segments{{Text: reply.Text, User: true}}) // no reply is lost for its count
		reply.Tokens = cmp.Or(len(ids), prompt.Estimate(reply.Text))
	}
	return reply, nil
}

// take makes a sample the reply.
func (r *Reply) take(text string, s engine.Sample) {
	r.Text, r.ToolCalls, r.Thinking, r.Unopened, r.CutOff = text, s.ToolCalls, s.Thinking, s.Unopened, s.CutOff
	r.Tokens, r.PromptTokens = cmp.Or(max(0, s.Tokens), len(s.Logprobs)), cmp.Or(s.PromptTokens, r.PromptTokens)
	switch {
	case s.CutOff:
		r.FinishReason = Length
	case s.ToolCalls != nil:
		r.FinishReason = ToolCalls
	default:
		r.FinishReason = Stop
	}
}

// formatted samples from a prompt that the caller or the formatter has laid out.
func (r Request) formatted(ctx context.Context, client *engine.Client) (Reply, engine.Completion, error) {
	request, limit := r.forEngine(), cmp.Or(r.Params.MaxInputTokens, math.MaxInt32)
	tokenize := func(s prompt.Segments) ([]int, error) { return client.Tokenize(ctx, s) }
	var input prompt.Input
	var err error
	switch {
	case r.Conversation.Needs() != prompt.Abilities{}:
		err = engine.Unsupported("tools and JSON output need the model's own chat template, and its recipe names another formatter")
	case r.Raw != "":
		input.Segments, request.MaxTokens = prompt.Segments{{Text: r.Raw}}, cmp.Or(request.MaxTokens, rawTokens)
		if input.Tokens, err = tokenize(input.Segments); len(input.Tokens) > limit {
			err = fault.New(fault.Invalid, CodeTooLong, "the prompt has %d tokens, and the model's max_input_tokens is %d", len(input.Tokens), limit).
				WithHint("shorten it")
		}
	default:
		input, err = prompt.Fit(r.Conversation, r.Formatter, limit, tokenize)
	}
	reply := Reply{ModelInput: input.Segments.String(), PromptTokens: len(input.Tokens), Dropped: input.Dropped}
	if err != nil {
		return reply, engine.Completion{}, err
	}
	if request.Prompt = input.Tokens; r.Raw == "" {
		request.Thinking = engine.ThinkingAfter(reply.ModelInput)
	}
	completion, err := client.Complete(ctx, request)
	return reply, completion, err
}

func (r Request) forEngine() engine.Request {
	p := r.Params
	return engine.Request{
		OnText:     r.onText(),
		OnThinking: r.onThinking(),
		OnProgress: r.OnProgress,
		N:          p.BestOf,
		MaxTokens:  p.MaxOutputTokens,
		Sampling:   p.Sampling,
		StopWords:  p.StoppingWords,
		Logprobs:   p.BestOf > 1 && r.Reward == nil,
		Priority:   r.Priority,
		Timeout:    r.Timeout,

		OnFirstToken:  r.onFirstToken,
		OpensThinking: r.OpensThinking,
	}
}

func (r Request) candidates(samples []engine.Sample) []Candidate {
	all := make([]Candidate, len(samples))
	for i, sample := range samples {
		if all[i].Text = sample.Text; r.Raw == "" {
			all[i].Text = strings.TrimRightFunc(r.trimStart(sample.Text), unicode.IsSpace)
		}
		if r.Raw == "" && !strings.ContainsFunc(all[i].Text, visible) {
			all[i].Text = ""
		}
		if all[i].calls = sample.ToolCalls != nil; !all[i].blank() {
			all[i].Reward = likelihood(sample.Logprobs)
		}
	}
	return all
}

// visible leaves out spaces, zero-width characters and controls.
func visible(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
