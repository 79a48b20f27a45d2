package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
)

func TestAnEndpointPassesEveryStageWithChaiversesLog(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		c := newContestant(t, "Hi.")
		var filled atomic.Int64
		c.SetReply(func(call enginetest.Call) enginetest.Answer {
			if len(call.Tokens) > 1024 || call.N != 8 {
				t.Errorf("the engine got %d tokens and n=%d, want the GPU defaults: at most 1024, and 8", len(call.Tokens), call.N)
			}
			if len(call.Tokens) > 900 {
				filled.Add(1)
			}
			return enginetest.Answer{}
		})
		id := s.submit(`{endpoint: {url: "` + c.URL + `"}, formatter: ChatML}`)
		record := s.await(id, lease.Deployed)

		wantInOrder(t, s.log(id),
			"Running pipeline stage VLLMUploader\n", "VLLMUploader skipped", "Pipeline stage VLLMUploader completed in ",
			"Running pipeline stage VLLMUploaderAMD", "Running pipeline stage VLLMTemplater", "VLLMDeployer skipped",
			"Running pipeline stage StressChecker", "Warmed up", "Received healthy response to inference request in ",
			"\n30 requests\n0 failed requests\n5th percentile: ", "\n99th percentile: ", "\nmean time: ",
			"Pipeline stage OfflineFamilyFriendlyTriggerPipeline completed in ",
			string(id)+" status is now deployed due to DeploymentManager action")
		if filled.Load() != 3 {
			t.Errorf("%d conversations filled the prompt, want 3", filled.Load())
		}
		if record.Stage != nil || !record.Stress.Passed || record.Stress.Requests != 30 || record.FamilyFriendlyScore != nil {
			t.Errorf("got %+v, want no stage, a passed round of 30 and no safety score", record)
		}
		if asked := s.hub.Requests(); len(asked) > 0 {
			t.Errorf("the Hub was asked for %v", asked)
		}
	}, func(s *settings.Settings) { s.Stress.Count = 30 })
}

func TestAnEndpointWithChaiversesDefaultsGetsThePresetOfItsChatTemplateOrAWarning(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.submit(`{endpoint: {url: "` + enginetest.New(t, engine.LlamaCpp).URL + `", dialect: llama.cpp}, defaults: chaiverse}`)
	if r := s.await(id, lease.Deployed); *r.Preset != "ChatML" || r.BestOf != 1 {
		t.Errorf("got preset %s and best_of %d, want ChatML and the CPU default of 1", *r.Preset, r.BestOf)
	}
	wantInOrder(t, s.log(id), "LlamaCppTemplater", "Using formatter preset ChatML")

	// vLLM does not show its template.
	id = s.submit(`{endpoint: {url: "` + enginetest.New(t, engine.VLLM).URL + `"}, defaults: chaiverse}`)
	s.await(id, lease.Deployed)
	if !slices.ContainsFunc(must(s.Logs(t.Context(), id, 0)), func(line lease.LogLine) bool {
		return line.Level == lease.Warning && strings.Contains(line.Entry, "Pygmalion") && strings.Contains(line.Entry, "set formatter")
	}) {
		t.Errorf("no warning says to set formatter:\n%s", s.log(id))
	}
}

func TestAColdEnginesSlowRepliesAreKeptOutOfTheFigures(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Stress.Timeout.Duration = time.Second })
	c := newContestant(t, "Hi.")
	var calls atomic.Int64
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		if calls.Add(1) <= 2 {
			return untilAbandoned(call)
		}
		return enginetest.Answer{}
	})
	id := s.submit(c.recipe())
	if stress := s.await(id, lease.Deployed).Stress; stress.Requests != 3 || stress.Failed != 0 {
		t.Errorf("got %+v, want three clean requests", stress)
	}
	wantInOrder(t, s.log(id), "warm-up request failed", "warm-up request failed", "Warmed up")
}

func TestOneFailureFailsARoundAndTheNextMayPass(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := newContestant(t, "Hi.")
	var calls atomic.Int64
	c.SetReply(func(enginetest.Call) enginetest.Answer {
		if calls.Add(1) == 3 {
			return enginetest.Answer{Status: http.StatusInternalServerError}
		}
		return enginetest.Answer{}
	})
	id := s.submit(c.recipe())
	if round := s.await(id, lease.Deployed).Stress.Round; round != 2 {
		t.Errorf("it passed in round %d, want 2", round)
	}
	wantInOrder(t, s.log(id), "Received unhealthy response", "3 requests\n1 failed requests", "retrying in", "0 failed requests")
}

func TestAStressCheckThatKeepsFailingSaysWhatToLower(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		set       option
		misbehave func(*contestant)
		want      []string
	}{
		"timeouts": {
			func(s *settings.Settings) { s.Stress.Timeout.Duration = 20 * time.Millisecond },
			(*contestant).hang,
			[]string{"3 of 3 requests failed in round 3", "lower best_of (now 2), max_input_tokens (256)"},
		},
		"errors, with rounds cut short": {
			func(s *settings.Settings) { s.Stress.Count = 30 },
			(*contestant).fail,
			[]string{"10 of 10 requests failed in round 3", "CUDA out of memory", "lower best_of"},
		},
		"over the p95 limit": {
			func(s *settings.Settings) { s.Stress.P95Limit.Duration = time.Nanosecond },
			(*contestant).behave,
			[]string{"95th percentile of round 3", "lower best_of"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, tc.set, func(s *settings.Settings) { s.Stress.WarmUps = 0 })
			c := newContestant(t, "Hi.")
			tc.misbehave(c)
			record := s.await(s.submit(c.recipe()), lease.Failed)
			wantInOrder(t, record.StatusReason, append([]string{"DeploymentManager action: StressChecker failed"}, tc.want...)...)
			if *record.Stage != "StressChecker" || record.Stress.Passed {
				t.Errorf("got stage %s and %+v, want the failed round", *record.Stage, record.Stress)
			}
		})
	}
}

func TestEmptyAndCutOffRepliesEarnAWarning(t *testing.T) {
	t.Parallel()
	s := start(t, func(s *settings.Settings) { s.Stress.WarmUps = 0 })
	hesitant := newContestant(t, "Hi.")
	var asked atomic.Bool
	hesitant.SetReply(func(enginetest.Call) enginetest.Answer {
		if asked.Swap(true) {
			return enginetest.Answer{Texts: []string{hesitant.text}}
		}
		return enginetest.Answer{Texts: []string{" "}}
	})
	wantInOrder(t, s.log(s.await(s.submit(hesitant.recipe()), lease.Deployed).SubmissionID), "1 of 3 replies were empty")
	wantInOrder(t, s.log(s.deploy(strings.Repeat("on and ", 500))[0].id), "3 of 3 replies were cut off")
}

func TestAnEndpointThatIsDownFailsAfterItsAttempts(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.submit(`{endpoint: {url: "` + closedPort() + `"}}`)
	s.await(id, lease.Failed)
	wantInOrder(t, s.log(id), "retrying in", "retrying in", "status is now failed due to DeploymentManager action: VLLMTemplater failed")
}

func TestALongStageBeatsAndEndsWhenItIsNoLongerWanted(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		c, abandoned := newContestant(t, "Hi."), make(chan bool, 10)
		c.SetReply(func(call enginetest.Call) enginetest.Answer {
			defer func() { abandoned <- true }()
			return untilAbandoned(call)
		})
		id := s.submit(c.recipe())
		s.awaitLog(id, "monitor updated for "+string(id)+": StressChecker")

		must(s.Deactivate(t.Context(), id))
		<-abandoned
		c.behave()
		// It never passed its stress check, so a running engine is not enough.
		if status := must(s.Redeploy(t.Context(), id, "")).Status; status != lease.Pending {
			t.Errorf("it was redeployed as %s, want pending", status)
		}
		s.await(id, lease.Deployed)
		wantInOrder(t, s.log(id), "now inactive due to admin request", "now pending", "now deployed")
		wantNone(t, s.log(id), "failed due", "retrying")
	}, func(s *settings.Settings) {
		s.Pipeline.Heartbeat.Duration, s.Stress.Timeout.Duration = 100*time.Millisecond, patience
	})
}

func TestStoppingTheServerCostsAStageNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		c := newContestant(t, "Hi.")
		c.hang()
		id := s.submit(c.recipe())
		s.awaitLog(id, "Running pipeline stage StressChecker")
		s.stop()
		c.behave()
		s.run()
		s.await(id, lease.Deployed)
		if log := s.log(id); strings.Count(log, "Running pipeline stage") != 6 {
			t.Errorf("want each stage started once:\n%s", log)
		}
	}, func(s *settings.Settings) { s.Pipeline.Attempts = 1 })
}
