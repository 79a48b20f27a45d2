//go:build peers

package scorer_test

import (
	"encoding/json"
	"os"
	"testing"
)

// bench/peers/test_scorers.py names a file that holds a model and texts, to which this adds their scores.
func TestScoreForAPeer(t *testing.T) {
	path := os.Getenv("GAUNTLET_TEST_PEER")
	var exchange struct {
		Model     string      `json:"model"`
		Texts     []string    `json:"texts"`
		MaxTokens int         `json:"max_tokens"`
		Scores    [][]float64 `json:"scores"`
	}
	if err := json.Unmarshal(must(os.ReadFile(path)), &exchange); err != nil {
		t.Fatal(err)
	}
	m := start(t, exchange.Model)
	exchange.MaxTokens, exchange.Scores = m.Scoring.MaxTokens, must(scores(t, m, exchange.Texts...))
	if err := os.WriteFile(path, must(json.Marshal(exchange)), 0o600); err != nil {
		t.Fatal(err)
	}
}
