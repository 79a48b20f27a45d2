package engine_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
)

func TestAPersonsTextsAreOneBatchAndAJobsAreShortOnes(t *testing.T) {
	fake := enginetest.New(t, engine.VLLM)
	fake.SetScores(func(text enginetest.Text) enginetest.Scores {
		return enginetest.Scores{Values: []float64{float64(len(text.Tokens)), float64(text.Batch)}}
	})
	target := fake.Target()
	target.Slots = 2
	client := engine.NewPool().Client(target)
	inputs := [][]int{make([]int, 3000), make([]int, 1000), make([]int, 900), make([]int, 800)}
	for p, want := range map[engine.Priority][][]float64{
		engine.Live:       {{3000, 4}, {1000, 4}, {900, 4}, {800, 4}},
		engine.Background: {{3000, 1}, {1000, 2}, {900, 2}, {800, 1}},
	} {
		if got, err := client.Classify(t.Context(), inputs, p); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("priority %d: got %v, %v; want %v", p, got, err, want)
		}
	}
}

func TestScoringPassesTheGate(t *testing.T) {
	client := engine.NewPool().Client(enginetest.New(t, engine.VLLM).Target())
	if err := client.Drain(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, err := client.Embed(t.Context(), [][]int{{1}}, engine.Live)
	wantFault(t, err, fault.Unavailable, "engine_draining", "shutting down")
}

func TestAnAnswerThatLacksANumberIsAFault(t *testing.T) {
	for data, says := range map[string]string{
		`{"index":0,"probs":[1]}`:                              "lacks the scores",
		`{"index":0,"probs":[1]},{"index":0,"probs":[1]}`:      "lacks the scores",
		`{"index":0,"probs":[1]},{"index":1,"probs":[1,2]}`:    "lacks the scores",
		`{"index":0,"probs":[1]},{"index":2,"probs":[1]}`:      "was not given",
		`{"index":0,"probs":[1]},{"index":1,"probs":[ null ]}`: "not the JSON",
	} {
		mux := http.NewServeMux()
		mux.Handle("/", enginetest.VLLM(enginetest.Model, enginetest.ContextTokens))
		mux.HandleFunc("/classify", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"data":[`+data+`]}`) })
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		client := engine.NewPool().Client(engine.Target{URL: server.URL, Dialect: engine.VLLM})
		_, err := client.Classify(t.Context(), [][]int{{1}, {2}}, engine.Live)
		wantFault(t, err, fault.Unavailable, "engine_bad_answer", says)
	}
}
