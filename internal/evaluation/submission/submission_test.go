package submission_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

func TestPercentilesInterpolateLinearly(t *testing.T) {
	s := lease.Summarise([]float64{4, 1, 2, 13})
	for p, want := range map[int]float64{5: 1.15, 50: 3, 90: 10.3, 99: 12.73} {
		if got := s.Percentile(p); math.Abs(got-want) > 1e-12 {
			t.Errorf("percentile %d is %v, want %v", p, got, want)
		}
	}
	if s.Mean != 5 {
		t.Errorf("the mean is %v, want 5", s.Mean)
	}
}

func eachRecord(t *testing.T, test func(t *testing.T, page string)) {
	for i := range 5 {
		name := fmt.Sprintf("%03d.txt", i)
		t.Run(name, func(t *testing.T) {
			page, err := os.ReadFile(testenv.Shared(t, "records", name))
			if err != nil {
				t.Fatal(err)
			}
			test(t, string(page))
		})
	}
}

// numbers returns the number that pattern captures, at each match.
func numbers(t *testing.T, pattern, text string) []float64 {
	var all []float64
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, n)
	}
	return all
}

func TestChaiversesCleanRoundsReproduceTheirPrintedFigures(t *testing.T) {
	eachRecord(t, func(t *testing.T, page string) {
		requests, report, _ := strings.Cut(page, "30 requests\n0 failed requests\n")
		latencies := numbers(t, `Received healthy response to inference request in ([\d.]+)s`, requests)
		got := lease.Summarise(latencies[len(latencies)-30:])
		printed := numbers(t, `percentile: ([\d.]+)`, report)
		for i, p := range lease.StressPercentiles {
			if math.Abs(got.Percentile(p)-printed[i]) > 1e-9 {
				t.Errorf("percentile %d is %v, and the record prints %v", p, got.Percentile(p), printed[i])
			}
		}
		if mean := numbers(t, `mean time: ([\d.]+)`, report)[0]; math.Abs(got.Mean-mean) > 1e-9 {
			t.Errorf("the mean is %v, and the record prints %v", got.Mean, mean)
		}
	})
}

func TestARecordDerivesChaiversesFields(t *testing.T) {
	eachRecord(t, func(t *testing.T, page string) {
		draft, err := recipe.Read([]byte(page))
		if err != nil {
			t.Fatal(err)
		}
		var s submission.Submission
		s.Kind = submission.Basic
		s.Weights = &model.Weights{Facts: checkpoint.Facts{Parameters: int64(numbers(t, `model_num_parameters: (\d+)`, page)[0])}}
		s.Standing = submission.Standing{Battles: int64(numbers(t, `num_battles: (\d+)`, page)[0]), Wins: int64(numbers(t, `num_wins: (\d+)`, page)[0])}
		if s.Recipe, _, err = draft.Resolve(recipe.Defaults{}); err != nil {
			t.Fatal(err)
		}
		ours := map[string]string{}
		for _, field := range s.Record(submission.Eligibility{MaxOutputTokens: 64}, account.Caller{}).Fields() {
			ours[field.Name] = field.Value
		}
		for name := range strings.FieldsSeq(`model_group submission_type model_repo best_of max_input_tokens
			max_output_tokens reward_model language_model model_size ranking_group win_ratio ineligible_reason`) {
			if line := "\n" + name + ": " + ours[name] + "\n"; !strings.Contains(page, line) {
				t.Errorf("the record does not have the line %q", line)
			}
		}
	})
}

func TestARecordsDateIsCalifornianAndSmallModelsHaveASize(t *testing.T) {
	r := submission.Submission{
		Entry: submission.Entry{CreatedAt: time.Date(2026, 3, 28, 6, 30, 0, 0, time.UTC)},
		Lease: lease.Lease{Weights: &model.Weights{Facts: checkpoint.Facts{Parameters: 134_515_008}}},
	}.Record(submission.Eligibility{MaxOutputTokens: 64}, account.Caller{})
	if r.USPacificDate != "2026-03-27" || *r.ModelSize != "135M" || r.WinRatio != nil {
		t.Errorf("got %s, %s and %v; want 2026-03-27, 135M and no win ratio", r.USPacificDate, *r.ModelSize, r.WinRatio)
	}
}

func TestTextFromOutsideCannotForgeALineOrSteerATerminal(t *testing.T) {
	got := lease.Printable("died\x00\xff \x1b[2J\r\nx status is now deployed")
	if want := "died\uFFFD [2J\n  x status is now deployed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
