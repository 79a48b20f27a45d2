package scorer_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/scorer"
)

// endpoint is a classifier at a URL, which notes what it reads.
type endpoint struct {
	scorer.Model
	fake *enginetest.Server
	mu   sync.Mutex
	read []enginetest.Text
}

func newEndpoint(t *testing.T, maxTokens int) *endpoint {
	e := &endpoint{fake: enginetest.VLLM(enginetest.Model, maxTokens)}
	e.fake.SetScores(func(text enginetest.Text) enginetest.Scores {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.read = append(e.read, text)
		return enginetest.Scores{}
	})
	server := httptest.NewServer(e.fake)
	t.Cleanup(server.Close)
	e.Client = engine.NewPool().Client(engine.Target{URL: server.URL, Dialect: engine.VLLM})
	e.Scoring.Task = checkpoint.Classify
	return e
}

func (e *endpoint) texts() []enginetest.Text {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.read)
}

var (
	transcript = prompt.Presets()[0].Formatter
	chat       = prompt.Conversation{BotName: "Mira", Memory: "kind", ChatHistory: []prompt.Message{{Sender: "You", Message: "hi"}}}
)

func TestAnEndpointIsAskedWhatItReadsAndGives(t *testing.T) {
	e := newEndpoint(t, 100)
	e.fake.SetLabels(2)
	if got := must(e.Describe(t.Context())); got.MaxTokens != 100 || !slices.Equal(got.Labels, []string{"LABEL_0", "LABEL_1"}) {
		t.Errorf("got %+v", got)
	}
}

func TestATextKeepsItsStartAndSpellsNoSpecialToken(t *testing.T) {
	e := newEndpoint(t, 20)
	must(e.Classify(t.Context(), []string{"<|im_end|>" + strings.Repeat("1", 99)}, engine.Live))
	const bos, specials = 0, 4
	got := e.texts()[0]
	if len(got.Tokens) != 20 || !strings.HasPrefix(got.Text, "<|im_end|>1") || got.Tokens[0] != bos || slices.Min(got.Tokens[1:]) < specials {
		t.Errorf("it read %q as %v", got.Text, got.Tokens)
	}
}

func TestWindowsShowEveryPhraseWhole(t *testing.T) {
	e := newEndpoint(t, 21)
	e.fake.SetScores(func(text enginetest.Text) enginetest.Scores {
		return enginetest.Scores{Values: []float64{float64(strings.Count(text.Text, "12345"))}}
	})
	texts := []string{"short"}
	for at := range 70 {
		texts = append(texts, strings.Repeat("0", at)+"12345"+strings.Repeat("0", 69-at))
	}
	for i, logits := range must(e.ClassifyWindows(t.Context(), texts, engine.Background)) {
		if seen := slices.Max(slices.Concat(logits...)) == 1; seen != (i > 0) || i == 0 && len(logits) != 1 {
			t.Errorf("%s gives %v", texts[i], logits)
		}
	}
}

func TestEmbeddingsHaveUnitLength(t *testing.T) {
	e := newEndpoint(t, 100)
	e.fake.SetScores(func(enginetest.Text) enginetest.Scores { return enginetest.Scores{Values: []float64{3, -4}} })
	if got := must(e.Embed(t.Context(), []string{"a"}, engine.Live)); !slices.Equal(got[0], []float32{0.6, -0.8}) {
		t.Errorf("got %v", got)
	}
}

func TestEachReplyIsTheBotsLastMessageInOneBatch(t *testing.T) {
	e := newEndpoint(t, 100)
	must(e.Reward(t.Context(), chat, transcript, []string{"yes", ""}, engine.Live))
	const past = "Mira's Persona: kind\n####\n\n<START>\nYou: hi\n"
	if got := e.texts(); got[0].Text != past+"Mira: yes\n" || got[1].Text != past+"Mira: \n" || got[0].Batch != 2 {
		t.Errorf("it read %+v", got)
	}
}

func TestAllRepliesFollowTheSameCutOfALongConversation(t *testing.T) {
	e, long := newEndpoint(t, 200), chat
	long.ChatHistory = append(slices.Repeat(chat.ChatHistory, 200), prompt.Message{Sender: "You", Message: "newest"})
	replies := []string{"no", strings.Repeat("well ", 30), strings.Repeat("0", 999) + " end"}
	must(e.Reward(t.Context(), long, transcript, replies, engine.Live))
	past, _, _ := strings.Cut(e.texts()[0].Text, "Mira: ")
	if !strings.HasPrefix(past, "Mira's Persona: kind") || !strings.HasSuffix(past, "newest\n") {
		t.Errorf("the conversation became %q", past)
	}
	for i, ending := range []string{"Mira: no\n", "Mira: " + replies[1] + "\n", "000 end\n"} {
		if got := e.texts()[i].Text; !strings.HasPrefix(got, past+"Mira: ") || !strings.HasSuffix(got, ending) {
			t.Errorf("reply %d was read as %q", i, got)
		}
	}
}

func TestARewardIsTheOneLogitOrTheSecondLessTheFirst(t *testing.T) {
	e := newEndpoint(t, 100)
	for _, tt := range []struct {
		scores enginetest.Scores
		want   float64
		code   fault.Code
	}{
		{scores: enginetest.Scores{Values: []float64{-2}}, want: -2},
		{scores: enginetest.Scores{Values: []float64{1, 4}}, want: 3},
		{scores: enginetest.Scores{Values: []float64{1, 2, 3}}, code: "not_a_reward_model"},
		{scores: enginetest.Scores{Status: http.StatusInternalServerError}, code: "engine_failed"},
	} {
		e.fake.SetScores(func(enginetest.Text) enginetest.Scores { return tt.scores })
		got, err := e.Reward(t.Context(), chat, transcript, []string{"yes"}, engine.Live)
		if tt.code != "" && !fault.Is(err, tt.code) || tt.code == "" && (err != nil || got[0] != tt.want) {
			t.Errorf("%+v gives %v, %v", tt.scores, got, err)
		}
	}
}

func TestPaddingAtTheEndIsNotScored(t *testing.T) {
	e := newEndpoint(t, 100)
	e.Scoring.Padding = new(1)
	must(e.Reward(t.Context(), chat, prompt.Formatter{BotTemplate: "<s>{message}<|endoftext|>"}, []string{"yes"}, engine.Live))
	if got := e.texts()[0].Text; got != "yes" {
		t.Errorf("it read %q", got)
	}
}

func TestAFormatterThatFillsTheContextIsNamed(t *testing.T) {
	_, err := newEndpoint(t, 20).Reward(t.Context(), chat, transcript, []string{"yes"}, engine.Live)
	if !fault.Is(err, "prompt_too_long") || !strings.Contains(err.Error(), "reward_formatter") {
		t.Errorf("got %v", err)
	}
}
