package process_test

import (
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	engines "gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/fleet/process/processtest"
)

func TestAScorerOnVLLMIsServedForItsTaskAndItsOwnContext(t *testing.T) {
	t.Parallel()
	host, s := newStandIn(t), vllmSpec(modeltest.Classifier(t, "no", "yes"))
	s.Scoring = &checkpoint.Scoring{Task: checkpoint.Classify, MaxTokens: 300, Pooling: checkpoint.FirstToken}
	url, start := host.serve(t, s)
	if start.Flag("--convert") != "classify" || start.Flag("--max-model-len") != "300" {
		t.Errorf("it was started with %q", start.Args)
	}
	client := engines.NewPool().Client(engines.Target{URL: url, Dialect: engines.VLLM})
	if logits, err := client.Classify(t.Context(), [][]int{{1}}, engines.Live); err != nil || len(logits[0]) != 2 {
		t.Errorf("got %v, %v", logits, err)
	}
	processtest.SetScores(t, host.binDir, processtest.ScoreRule{Scores: enginetest.Scores{Status: 500}})
	if _, err := client.Classify(t.Context(), [][]int{{1}}, engines.Live); err == nil {
		t.Error("the stand-in did not fail as it was told")
	}
}
