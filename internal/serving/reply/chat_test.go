package reply_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/reply"
)

// native returns a request for messages, each written as "role: text".
func native(t *testing.T, lines ...string) reply.Request {
	t.Helper()
	var messages []prompt.ChatMessage
	for _, line := range lines {
		role, text, _ := strings.Cut(line, ": ")
		messages = append(messages, prompt.ChatMessage{Role: prompt.Role(role), Content: prompt.Content(text)})
	}
	c, err := prompt.FromChat(messages)
	if err != nil {
		t.Fatal(err)
	}
	return reply.Request{Conversation: c, Native: true, Params: recipe.GenerationParams{BestOf: 1}}
}

// fake is an engine that gives one answer, and keeps the last call.
type fake struct {
	*enginetest.Server
	client *engine.Client
	last   atomic.Pointer[enginetest.Call]
}

func (f *fake) answers(a enginetest.Answer) {
	f.SetReply(func(c enginetest.Call) enginetest.Answer { f.last.Store(&c); return a })
}

func onEachDialect(t *testing.T, test func(*testing.T, *fake)) {
	t.Parallel()
	for _, dialect := range engine.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			f := &fake{Server: enginetest.New(t, dialect)}
			f.client = engine.NewPool().Client(f.Target())
			f.answers(enginetest.Answer{})
			test(t, f)
		})
	}
}

// bothWays generates whole and then streamed, and checks that the two agree with each other and with what was streamed.
func bothWays(t *testing.T, client *engine.Client, r reply.Request) reply.Reply {
	t.Helper()
	whole, err := reply.Generate(t.Context(), client, r)
	if err != nil {
		t.Fatal(fault.Disclose(err))
	}
	var text, thinking string
	r.OnText, r.OnThinking = func(s string) { text += s }, func(s string) { thinking += s }
	got, err := reply.Generate(t.Context(), client, r)
	if err != nil || text != whole.Text || thinking != whole.Thinking || got.Text != text || got.Thinking != thinking ||
		got.FinishReason != whole.FinishReason || !reflect.DeepEqual(got.ToolCalls, whole.ToolCalls) {
		t.Fatalf("streamed %q after thinking %q, and returned %+v, %v; unstreamed it is %+v", text, thinking, got, err, whole)
	}
	return whole
}

func TestAChatThatFitsArrivesAsItWasSentAndIsNotCounted(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		r := native(t, "system: "+strings.Repeat("A rule. ", 900), "assistant: Hi", "user: a [sighs] <3", "user:  b ", "system: Be brief.", "user: c")
		r.Conversation.Messages[2].Name = "Ann"
		bothWays(t, f.client, r)
		before := f.TokenizeCalls()
		got := bothWays(t, f.client, r)
		call := f.last.Load()
		if !reflect.DeepEqual(call.Messages, r.Conversation.Messages) || f.TokenizeCalls() != before || got.PromptTokens != len(call.Tokens) {
			t.Errorf("after %d counts, the engine got %s", f.TokenizeCalls()-before, call.Body)
		}
		if sent := gjson.GetManyBytes(call.Body, "max_tokens", "temperature", "top_p", "stop"); slices.ContainsFunc(sent, gjson.Result.Exists) {
			t.Errorf("what nobody set was sent: %v", sent)
		}
	})
}

func TestOldTurnsGoWholeAndAreCounted(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		r := native(t, "system: Keep this.")
		for i := range 12 {
			words, id := prompt.Content(strings.Repeat(" and", 20)), fmt.Sprint("call", i)
			if i < 6 {
				r.Conversation.Messages = append(r.Conversation.Messages, prompt.ChatMessage{Role: prompt.User, Content: prompt.Content(id) + words})
			}
			r.Conversation.Messages = append(r.Conversation.Messages,
				prompt.ChatMessage{Role: prompt.Assistant, ToolCalls: []prompt.ToolCall{{ID: id, Type: "function", Function: prompt.Function{Name: "f", Arguments: "{}"}}}},
				prompt.ChatMessage{Role: prompt.Tool, ToolCallID: id, Content: words})
		}
		all := r.Conversation.Messages
		for r.Params.MaxInputTokens = 130; r.Params.MaxInputTokens < 500; r.Params.MaxInputTokens += 37 {
			got, kept := bothWays(t, f.client, r), f.last.Load().Messages
			if got.Dropped.Messages == 0 || got.Dropped.Messages != len(all)-len(kept) || kept[0].Content != "Keep this." ||
				kept[1].Role != prompt.User || !strings.Contains(prompt.ChatText(kept), "call5 and") || kept[len(kept)-1].ToolCallID != "call11" {
				t.Fatalf("dropped %+v, and sent %+v", got.Dropped, kept)
			}
			for i, m := range kept {
				if m.Role == prompt.Tool && (kept[i-1].ToolCalls == nil || kept[i-1].ToolCalls[0].ID != m.ToolCallID) {
					t.Fatalf("a result lost its call in %+v", kept)
				}
			}
			if !f.client.TakesMessages() && got.PromptTokens > r.Params.MaxInputTokens {
				t.Errorf("%d tokens exceed %d", got.PromptTokens, r.Params.MaxInputTokens)
			}
		}
	})
}

func TestWhatMustStayIsRefusedRatherThanCut(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		long := strings.Repeat("A", enginetest.ContextTokens)
		for _, limit := range []int{0, 1000} {
			for _, r := range []reply.Request{native(t, "system: "+long, "user: Hi"), native(t, "user: Hi", "assistant: Yes?", "user: "+long)} {
				r.Params.MaxInputTokens = limit
				if _, err := reply.Generate(t.Context(), f.client, r); !fault.Is(err, reply.CodeTooLong) {
					t.Errorf("with a limit of %d: %v", limit, err)
				}
			}
		}
		if got := bothWays(t, f.client, native(t, "user: "+long, "assistant: Yes?", "user: Hi")); got.Dropped.Messages != 2 {
			t.Errorf("an old turn that exceeds the context gave %+v", got.Dropped)
		}
	})
}

const tools = `[{"type":"function","function":{"name":"tide","parameters":{"type":"object"}}},{"type":"function","function":{"name":"wind"}}]`

func TestToolCallsAndJSONComeBackFromEveryDialect(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		r := native(t, "user: When?")
		r.Conversation.ResponseFormat = json.RawMessage(`{"type":"json_object"}`)
		if got := bothWays(t, f.client, r); got.Text != enginetest.DefaultJSON {
			t.Errorf("got %+v", got)
		}
		calls := []prompt.ToolCall{
			{ID: "a", Type: "function", Function: prompt.Function{Name: "tide", Arguments: `{"port":"Åbo"}`}},
			{ID: "b", Type: "function", Function: prompt.Function{Name: "wind", Arguments: `{}`}},
		}
		f.answers(enginetest.Answer{ToolCalls: calls, Thinking: "Look it up."})
		r.Conversation.ResponseFormat, r.Conversation.Tools = nil, json.RawMessage(tools)
		got := bothWays(t, f.client, r)
		if !reflect.DeepEqual(got.ToolCalls, calls) || got.FinishReason != reply.ToolCalls || got.Blank() || gjson.GetBytes(f.last.Load().Body, "tools").Raw != tools {
			t.Errorf("got %+v for %s", got, f.last.Load().Body)
		}
		f.answers(enginetest.Answer{Status: 400, Message: `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`})
		for _, r.Native = range []bool{true, false} {
			if _, err := reply.Generate(t.Context(), f.client, r); !fault.Is(err, reply.CodeUnsupported) {
				t.Errorf("native %v: %v", r.Native, err)
			}
		}
	})
}

func TestThinkingIsKeptApartFromTheReply(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		for _, r := range []reply.Request{native(t, "user: Hi"), request(0, 1)} {
			r.Params.StoppingWords, r.Params.MaxOutputTokens = nil, 100
			for text, want := range map[string][2]string{
				" <think>\nA <b> tag.\n</think>\n\nYes.":                     {"A <b> tag.", "Yes."},
				"<think></think>Yes.":                                        {"", "Yes."},
				"[THINK]Hm.[/THINK]Yes.":                                     {"Hm.", "Yes."},
				"<think>A.</think>\n<think>B.</think>\nYes.":                 {"A.\n\nB.", "Yes."},
				"Well.\n<think>\nHm.\n</think>\nYes. <think>So.</think> No.": {"Hm.\n\nSo.", "Well.\nYes. No."},
				"So:\n```\n<think>Hm.</think>\n```":                          {"", "So:\n```\n<think>Hm.</think>\n```"},
				"Two. <think> opens, and </think> ends.":                     {"", "Two. <think> opens, and </think> ends."},
				"One.\n<think> is a tag.":                                    {"", "One.\n<think> is a tag."},
				"<thin ice>":                                                 {"", "<thin ice>"},
				"It ends with `</think>`.":                                   {"", "It ends with `</think>`."},
				"Write <think>so</think> there.":                             {"", "Write <think>so</think> there."},
			} {
				f.answers(enginetest.Answer{Texts: []string{text}})
				if got := bothWays(t, f.client, r); [2]string{got.Thinking, got.Text} != want {
					t.Errorf("%q is the thinking %q and the reply %q", text, got.Thinking, got.Text)
				}
			}
			f.answers(enginetest.Answer{Texts: []string{"Yes.\n<think>" + strings.Repeat("Hm. ", 100)}})
			if got := bothWays(t, f.client, r); got.Text != "Yes." || !got.CutOff {
				t.Errorf("later thinking that was cut off gave %+v", got)
			}
			r.Params.StoppingWords = []string{"\n"}
			f.answers(enginetest.Answer{Texts: []string{"<think>\nHm.\n</think>\nYes.\nYou: No."}})
			if got := bothWays(t, f.client, r); got.Text != "Yes." {
				t.Errorf("a stop word that is also in the thinking gave %+v", got)
			}
			f.answers(enginetest.Answer{Texts: []string{"<think>" + strings.Repeat("Hm. ", 100) + "</think>Yes."}})
			if got, err := reply.Generate(t.Context(), f.client, r); !fault.Is(err, reply.CodeThinkingUsedLimit) || got.Text != "" {
				t.Errorf("endless thinking gave %q and %v", got.Text, err)
			}
		}
	})
}

func TestThinkingThatTheTemplateOpenedIsKeptApart(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		f.Opening = "<think>\n"
		f.answers(enginetest.Answer{Texts: []string{"Hm, so.\n</think>\n\nYes."}})
		preset := request(0, 1)
		preset.Formatter.ResponseTemplate, preset.Params.StoppingWords, preset.Params.MaxOutputTokens = "<think>\n", nil, 100
		requests := []reply.Request{preset, native(t, "user: What is <|im_end|>?")}
		if f.Target().Dialect != engine.LlamaCpp { // whose chat route always takes it out
			requests = append(requests, native(t, "user: Hi"))
		}
		for _, r := range requests {
			if got := bothWays(t, f.client, r); got.Thinking != "Hm, so." || got.Text != "Yes." {
				t.Errorf("got %+v", got)
			}
		}
		f.answers(enginetest.Answer{Thinking: "Hm.", Texts: []string{"Yes."}})
		if got := bothWays(t, f.client, native(t, "user: Hi")); got.Thinking != "Hm." || got.Text != "Yes." {
			t.Errorf("from an engine that parses it: %+v", got)
		}
	})
}

func TestALastMessageOfTheAssistantsIsContinued(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		f.answers(enginetest.Answer{Texts: []string{" be kind."}})
		got, call := bothWays(t, f.client, native(t, "user: Rules?", "assistant: First,")), f.last.Load()
		if got.Text != " be kind." || len(call.Messages) != 2 || strings.HasSuffix(call.Prompt, "First,") == f.client.TakesMessages() {
			t.Errorf("got %q after %q", got.Text, call.Prompt)
		}
	})
}

func TestTheLikeliestOfSeveralChatSamplesWins(t *testing.T) {
	onEachDialect(t, func(t *testing.T, f *fake) {
		var calls atomic.Int32
		f.SetReply(func(enginetest.Call) enginetest.Answer {
			texts, logprobs := []string{"No.", "Yes.", "Maybe."}, []float64{-3, -1, -2}
			i := (calls.Add(1) - 1) % 3 // a hosted model is asked for each apart
			return enginetest.Answer{Texts: texts[i:], Logprobs: logprobs[i:]}
		})
		r := native(t, "user: Well?")
		r.Params.BestOf = 3
		if got, err := reply.Generate(t.Context(), f.client, r); err != nil || got.Text != "Yes." || len(got.Candidates) != 3 {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestALongAnswerIsTimedBySilence(t *testing.T) {
	t.Parallel()
	server := enginetest.New(t, engine.VLLM)
	client, r := engine.NewPool().Client(server.Target()), native(t, "user: Go on.")
	r.Timeout = time.Second
	bothWays(t, client, r) // an engine that has been quick is at first not asked for a stream
	text := strings.Repeat("a", 60)
	server.SetReply(func(c enginetest.Call) enginetest.Answer {
		if !gjson.GetBytes(c.Body, "stream").Bool() {
			<-c.Context.Done()
		}
		return enginetest.Answer{Texts: []string{text}, Between: func() { time.Sleep(r.Timeout / 40) }}
	})
	if got, err := reply.Generate(t.Context(), client, r); err != nil || got.Text != text {
		t.Errorf("a slow answer gave %q, %v", got.Text, err)
	}
	server.SetReply(func(c enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Between: func() { <-c.Context.Done() }}
	})
	if _, err := reply.Generate(t.Context(), client, r); !fault.Is(err, "engine_timeout") {
		t.Errorf("an answer that stalls gave %v", err)
	}
}
