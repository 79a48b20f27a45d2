package processtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/serving/engine/enginetest"
)

// ScoreRule gives scores to the texts that hold a phrase. An empty phrase is in every text.
type ScoreRule struct {
	Phrase string
	enginetest.Scores
}

const rulesFile = "scores.json"

// SetScores has every vllm of a [FakeGPUHost], running or not, score each text by the first rule that fits it.
func SetScores(t testing.TB, binDir string, rules ...ScoreRule) {
	t.Helper()
	path := filepath.Join(binDir, rulesFile)
	content, err := json.Marshal(rules)
	if err == nil {
		err = os.WriteFile(path+".new", content, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func scoreByRules(binDir string, text enginetest.Text) enginetest.Scores {
	var rules []ScoreRule
	content, _ := os.ReadFile(filepath.Join(binDir, rulesFile)) // Without the file there are no rules.
	_ = json.Unmarshal(content, &rules)
	for _, rule := range rules {
		if strings.Contains(text.Text, rule.Phrase) {
			return rule.Scores
		}
	}
	return enginetest.Scores{}
}
