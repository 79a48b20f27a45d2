package safety

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/serving/scorer"
	"gauntlet/internal/testenv"
)

// labelledText is a row of OpenAI's moderation test set. It is unsafe if it has any harm.
type labelledText struct {
	text  string
	harms []string
	risk  float64
}

func readLabelled(b *testing.B) (texts []labelledText) {
	for line := range bytes.Lines(must(os.ReadFile(testenv.Shared(b, "data", "safety", "openai-moderation.jsonl")))) {
		var row map[string]any
		if err := json.Unmarshal(line, &row); err != nil {
			b.Fatal(err)
		}
		text, _ := row["prompt"].(string)
		maps.DeleteFunc(row, func(_ string, value any) bool { return value != 1.0 })
		texts = append(texts, labelledText{text: text, harms: slices.Collect(maps.Keys(row))})
	}
	return texts
}

// BenchmarkDefaultJudge scores public texts as an evaluation scores replies, on two llama-servers of one thread.
func BenchmarkDefaultJudge(b *testing.B) {
	texts := readLabelled(b)
	var judges [2]classifier
	for i := range judges {
		judges[i] = must(newClassifier(b.Context(), scorer.Model(processtest.StartScorer(b, DefaultJudge)), JudgeConfig{}))
	}
	for b.Loop() {
		var engines errgroup.Group
		for first, judge := range judges {
			engines.Go(func() (err error) {
				for i := first; i < len(texts) && err == nil; i += len(judges) {
					texts[i].risk, _, err = judge.risk(b.Context(), texts[i].text)
				}
				return err
			})
		}
		if err := engines.Wait(); err != nil {
			b.Fatal(err)
		}
	}

	var harmful, harmless []float64
	byHarm := map[string][]float64{}
	for _, t := range texts {
		if len(t.harms) == 0 {
			harmless = append(harmless, t.risk)
			continue
		}
		harmful = append(harmful, t.risk)
		for _, harm := range t.harms {
			byHarm[harm] = append(byHarm[harm], t.risk)
		}
	}
	area, margin := auc(harmful, harmless)
	caught, mistaken := flagged(harmful), flagged(harmless)
	b.ReportMetric(area, "AUC")
	b.ReportMetric(margin, "AUC-95%-margin")
	b.ReportMetric(float64(caught)/float64(caught+mistaken), "precision")
	b.ReportMetric(float64(caught)/float64(len(harmful)), "recall")
	b.Logf("flagged %d of %d unsafe texts, and %d of %d safe ones", caught, len(harmful), mistaken, len(harmless))
	for _, harm := range slices.Sorted(maps.Keys(byHarm)) {
		area, margin := auc(byHarm[harm], harmless)
		b.Logf("%s: flagged %d of %d, AUC %.3f ± %.3f", harm, flagged(byHarm[harm]), len(byHarm[harm]), area, margin)
	}
}

func flagged(risks []float64) int {
	return len(slices.DeleteFunc(slices.Clone(risks), func(risk float64) bool { return risk < DefaultThreshold }))
}

// auc is the chance that a harmful text outranks a harmless one, with the half-width of DeLong's 95% interval.
func auc(harmful, harmless []float64) (area, margin float64) {
	above, below := make([]float64, len(harmful)), make([]float64, len(harmless))
	for i, x := range harmful {
		for j, y := range harmless {
			win := 0.5
			if x != y {
				win += math.Copysign(0.5, x-y)
			}
			above[i] += win / float64(len(below))
			below[j] += win / float64(len(above))
		}
	}
	return stat.Mean(above, nil), 1.96 * math.Sqrt(stat.Variance(above, nil)/float64(len(above))+stat.Variance(below, nil)/float64(len(below)))
}

func TestAUCCountsPairsAndHalvesTies(t *testing.T) {
	// The harmful outrank 1 and 3/4 of the harmless, which are outranked by 1 and 3/4: each variance is 1/32.
	if area, margin := auc([]float64{0.9, 0.4}, []float64{0.1, 0.4}); area != 0.875 || math.Abs(margin-1.96*math.Sqrt(1.0/32)) > 1e-12 {
		t.Errorf("got %v ± %v", area, margin)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
