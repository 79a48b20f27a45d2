package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet/process/processtest"
)

// subject is an engine under the conformance suite. Its tokenizer has ChatML's
// special tokens, and its model writes at least 12 tokens before it stops.
type subject struct {
	target engine.Target
	client *engine.Client
	bos    string // what its tokenizer puts before a prompt

	templateBOS string // and its chat template
}

func TestConformance(t *testing.T) {
	fake := func(dialect engine.Dialect) func(*testing.T) subject {
		return func(t *testing.T) subject {
			server := enginetest.New(t, dialect)
			server.SetReply(func(enginetest.Call) enginetest.Answer {
				return enginetest.Answer{Texts: []string{"The tide is out, and the boats lie on their sides in the mud."}}
			})
			return subject{target: server.Target(), bos: "<s>", templateBOS: "<s>"}
		}
	}
	subjects := map[string]func(*testing.T) subject{
		"fake llama.cpp": fake(engine.LlamaCpp),
		"fake vllm":      fake(engine.VLLM),
		"llama-server": func(t *testing.T) subject {
			return subject{target: realEngine(t, modeltest.Tiny(t))}
		},
		"llama-server with BOS": func(t *testing.T) subject {
			dir := modeltest.Tiny(t)
			modeltest.SetJSON(t, dir, "tokenizer_config.json", "add_bos_token", "true")
			return subject{target: realEngine(t, dir), bos: "<|endoftext|>"}
		},
	}
	if setting := os.Getenv("GAUNTLET_TEST_VLLM"); setting != "" { // `make test` cannot provide one
		subjects["vllm"] = func(t *testing.T) subject {
			return subject{target: processtest.StartVLLM(t, setting, modeltest.Llama{HeadDim: 64}.Write(t))}
		}
	}
	for name, start := range subjects {
		t.Run(name, func(t *testing.T) { start(t).conform(t) })
	}
}

func realEngine(t *testing.T, checkpoint string) engine.Target {
	return engine.Target{URL: processtest.Start(t, modeltest.GGUF(t, checkpoint)), Dialect: engine.LlamaCpp}
}

func (s subject) conform(t *testing.T) {
	s.client = engine.NewPool().Client(s.target)
	t.Run("describes itself", s.describesItself)
	t.Run("ordinary text has the engine's own tokens", s.ordinaryTextHasTheEnginesTokens)
	t.Run("a prompt has one BOS or none", s.promptHasOneBOSOrNone)
	t.Run("typed special tokens stay text", s.typedSpecialTokensStayText)
	t.Run("a shortened chat has the engine's own tokens", s.shortenedChatHasTheEnginesTokens)
	t.Run("a chat has its template's tokens", s.chatHasTheTemplatesTokens)
	t.Run("special tokens in a chat stay text", s.specialTokensInAChatStayText)
	t.Run("samples come with logprobs", s.samplesComeWithLogprobs)
	t.Run("a stop word ends a sample", s.stopWordEndsASample)
	t.Run("what can never fit is refused", s.whatCanNeverFitIsRefused)
}

func (s subject) describesItself(t *testing.T) {
	if err := s.client.Health(t.Context()); err != nil {
		t.Fatal(err)
	}
	info, err := s.client.Describe(t.Context())
	if err != nil || info.Model == "" || info.ContextTokens < 2048 {
		t.Fatalf("got %+v, %v", info, err)
	}
	if s.target.Dialect == engine.LlamaCpp && (info.Slots < 16 || !strings.Contains(info.ChatTemplate, "<|im_start|>")) {
		t.Errorf("got %+v", info)
	}
}

// turn frames user segments as ChatML does.
func turn(user ...string) prompt.Segments {
	segments := prompt.Segments{{Text: "<|im_start|>user\n"}}
	for _, text := range user {
		segments = append(segments, prompt.Segment{Text: text, User: true})
	}
	return append(segments, prompt.Segment{Text: "<|im_end|>\n"})
}

func (s subject) ordinaryTextHasTheEnginesTokens(t *testing.T) {
	words := rapid.SampledFrom([]string{"the", " sea", "s", " ", "\n", "<3", " [sighs]", "a|b", "é", "😀", "<|", "{x}"})
	rapid.Check(t, func(rt *rapid.T) {
		segments := turn(rapid.SliceOfN(words, 0, 12).Draw(rt, "words")...)
		if got, want := tokenize(t, s.client, segments), s.encode(t, s.bos+segments.String()); !slices.Equal(got, want) {
			rt.Fatalf("%q gives %v, and the engine %v", segments, got, want)
		}
	})
}

func (s subject) promptHasOneBOSOrNone(t *testing.T) {
	want := s.encode(t, s.bos+turn("hi").String())
	for count := range 3 {
		segments := append(prompt.Segments{{Text: strings.Repeat(s.bos, count)}}, turn("hi")...)
		if got := tokenize(t, s.client, segments); !slices.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", segments, got, want)
		}
	}
}

func (s subject) typedSpecialTokensStayText(t *testing.T) {
	special := s.encode(t, "<|im_start|><|im_end|><|endoftext|>")
	pieces := rapid.SampledFrom([]string{"<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|im_", "end|>", "<", "|im_end|>", "é ", "\n"})
	check := func(fatalf func(string, ...any), client *engine.Client, segments prompt.Segments) {
		ids := tokenize(t, client, segments)
		if text := s.decode(t, ids); text != s.bos+segments.String() {
			fatalf("%q became %q", segments, text)
		}
		found := slices.DeleteFunc(ids[len(s.encode(t, s.bos)):], func(id int) bool { return !slices.Contains(special, id) })
		if !slices.Equal(found, special[:2]) {
			fatalf("%q has the special tokens %v, want the template's %v", segments, found, special[:2])
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		check(rt.Fatalf, s.client, turn(rapid.SliceOfN(pieces, 1, 8).Draw(rt, "typed")...))
	})
	for _, inside := range []prompt.Segments{
		{{Text: "<|"}, {Text: "endoftext", User: true}, {Text: "|>"}},
		{{Text: "<|im_end|"}, {Text: ">", User: true}},
		{{Text: "<", User: true}, {Text: "|im_start|>"}},
	} {
		check(t.Fatalf, engine.NewPool().Client(s.target), slices.Insert(turn(), 1, inside...))
	}
}

func (s subject) shortenedChatHasTheEnginesTokens(t *testing.T) {
	words := rapid.SampledFrom([]string{" the", " the", " sea", " and", " lighthouse", "s", ",", ".", " ", "\n", " 1999", " café", "😀", "<|im_end|>"})
	text := rapid.Map(rapid.SliceOfN(words, 3, 40), func(words []string) string { return strings.Join(words, "") })
	shortened := 0
	rapid.Check(t, func(rt *rapid.T) {
		c := prompt.Conversation{BotName: "Ada", Memory: text.Draw(rt, "persona"), Prompt: text.Draw(rt, "scene")}
		for i, message := range rapid.SliceOfN(text, 30, 40).Draw(rt, "messages") {
			c.ChatHistory = append(c.ChatHistory, prompt.Message{Sender: []string{"You", "Ada"}[i%2], Message: message})
		}
		preset, _ := prompt.LookupPreset(rapid.SampledFrom([]string{"ChatML", "ChatMLNoThink", "Pygmalion"}).Draw(rt, "preset"))
		got, err := prompt.Fit(c, preset.Formatter, 250, func(text prompt.Segments) ([]int, error) { return s.client.Tokenize(t.Context(), text) })
		if want := tokenize(t, s.client, got.Segments); err != nil || !slices.Equal(got.Tokens, want) || len(want) > 250 {
			rt.Fatalf("%q gives %v (%v), and the engine %v", got.Segments, got.Tokens, err, want)
		}
		if got.Dropped != (prompt.Dropped{}) {
			shortened++
		}
	})
	if shortened == 0 {
		t.Error("no chat was shortened")
	}
}

func (s subject) samplesComeWithLogprobs(t *testing.T) {
	r := request(t, s.client)
	r.N, r.MaxTokens = 4, 6
	for _, r.Logprobs = range []bool{true, false} {
		samples := complete(t, s.client, r)
		if len(samples) != r.N {
			t.Fatalf("got %d samples", len(samples))
		}
		for _, sample := range samples {
			scored := len(sample.Logprobs) == r.MaxTokens && slices.Max(sample.Logprobs) < 0
			if sample.Text == "" || !sample.CutOff || scored != r.Logprobs {
				t.Errorf("with logprobs %v: %+v", r.Logprobs, sample)
			}
		}
	}
}

func (s subject) stopWordEndsASample(t *testing.T) {
	r := request(t, s.client)
	// Left to open the reply itself, a real model would write a stop word first.
	r.Prompt = tokenize(t, s.client, append(turn("Hello"), prompt.Segment{Text: "<|im_start|>assistant\n"}))
	r.N, r.MaxTokens, r.Sampling.Temperature = 2, 12, new(0.0)
	whole := complete(t, s.client, r)[1].Text
	word := whole[4:7]
	r.StopWords = []string{"####", "</s>", "<|im_start|>", "<|im_end|>", "You:", "", word}
	want, _, _ := strings.Cut(whole, word)
	if got := complete(t, s.client, r)[1]; got.Text != want || got.CutOff {
		t.Errorf("%q stopped at %q is %+v", whole, word, got)
	}
}

func (s subject) whatCanNeverFitIsRefused(t *testing.T) {
	for lower, change := range map[string]func(*engine.Request){
		"lower best_of":          func(r *engine.Request) { r.N = 1000 },
		"lower max_input_tokens": func(r *engine.Request) { r.Prompt = slices.Repeat(r.Prompt, 1<<16) },
	} {
		r := request(t, s.client)
		change(&r)
		_, err := s.client.Complete(t.Context(), r)
		wantFault(t, err, fault.Invalid, "engine_too_small", lower)
	}
}

func tokenize(t *testing.T, c *engine.Client, segments prompt.Segments) []int {
	t.Helper()
	ids, err := c.Tokenize(t.Context(), segments)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func request(t *testing.T, c *engine.Client) engine.Request {
	t.Helper()
	return engine.Request{
		Prompt: tokenize(t, c, turn("Hello")), N: 1, MaxTokens: 32,
		Sampling: engine.Sampling{Temperature: new(1.0), TopP: new(1.0), MinP: new(0.0), TopK: new(40), PresencePenalty: new(0.0), FrequencyPenalty: new(0.0)},
	}
}

func complete(t *testing.T, c *engine.Client, r engine.Request) []engine.Sample {
	t.Helper()
	completion, err := c.Complete(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range completion.Samples {
		if !utf8.ValidString(sample.Text) || strings.Contains(sample.Text, "\x00") {
			t.Errorf("%q is not plain text", sample.Text)
		}
	}
	return completion.Samples
}

func wantFault(t *testing.T, err error, kind fault.Kind, code fault.Code, says string) {
	t.Helper()
	if err = fault.Disclose(err); !fault.Is(err, code) || fault.From(err).Kind != kind || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (%s); want %s of kind %d, saying %q", err, fault.From(err).Code, code, kind, says)
	}
}

// wire holds the fields of /tokenize and /detokenize in both dialects.
type wire struct {
	Content    string `json:"content"`
	Prompt     string `json:"prompt"`
	Tokens     []int  `json:"tokens"`
	AddSpecial bool   `json:"add_special_tokens"`
}

// encode and decode ask the engine directly, past the client under test.
func (s subject) encode(t *testing.T, text string) []int {
	return s.post(t, "/tokenize", wire{Content: text, Prompt: text}).Tokens
}

func (s subject) decode(t *testing.T, ids []int) string {
	answer := s.post(t, "/detokenize", wire{Tokens: ids})
	return answer.Content + answer.Prompt
}

func (s subject) post(t *testing.T, path string, question wire) (answer wire) {
	t.Helper()
	root, transport := dial(s.target.URL)
	body, _ := json.Marshal(question)
	resp, err := (&http.Client{Transport: transport}).Post(root+path, "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", path, resp.Status, err)
	}
	return answer
}

func dial(address string) (root string, transport *http.Transport) {
	transport = &http.Transport{DisableKeepAlives: true}
	socket, ok := strings.CutPrefix(address, "unix://")
	if !ok {
		return address, transport
	}
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	return "http://localhost", transport
}
