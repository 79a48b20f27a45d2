package pipeline

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// StressConfig is how hard a submission is tried before people see it.
type StressConfig struct {
	Requests    int // in a round
	Concurrency int
	Rounds      int           // tried before the submission fails
	WarmUps     int           // tried until one is answered in time
	P95Limit    time.Duration // zero for none
}

// stressCheck warms the engine up, then passes the submission on its first clean round.
func (r *run) stressCheck(ctx context.Context) error {
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	if err := r.warmUp(ctx); err != nil {
		return err
	}
	for number := 1; ; number++ {
		result := r.stressRound(ctx, number)
		if result.Passed && r.lease.Purpose == lease.ForContestant {
			result.Abilities = r.findAbilities(ctx)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.recordRound(ctx, result); err != nil || result.Passed {
			return err
		}
		if err := r.beforeRetry(ctx, result.failure, number < r.Config.Stress.Rounds, r.Config.Policy().Backoff(number)); err != nil {
			return err
		}
	}
}

// awaitTurn queues the checks that share an engine, oldest first. Run at once, each
// would measure the others' load, and none would end until nearly all had.
func (r *run) awaitTurn(ctx context.Context) error {
	if r.lease.Deployment == "" {
		return nil
	}
	newestFirst, err := r.DB.PendingOnDeployment(ctx, string(r.lease.Deployment))
	for _, other := range newestFirst {
		if stage := lease.Stage(other.Stage); other.Seq < r.lease.Seq && (stage == lease.Deploy || stage == lease.StressCheck) {
			return job.Wait("the stress check of another submission, which shares its engine")
		}
	}
	return err
}

// warmUp keeps a cold engine's first, slow replies out of the figures.
func (r *run) warmUp(ctx context.Context) error {
	if err := r.enginesReady(ctx); err != nil {
		return err
	}
	for try := 1; try <= r.Config.Stress.WarmUps; try++ {
		r.report(lease.Progress{Step: "warm-up"})
		answer, err := r.ask(ctx, warmUpConversation)
		if err == nil {
			r.readToEnd(ctx, answer)
			r.infof(ctx, "Warmed up with a reply in %.2fs", answer.Latency.Seconds())
			return nil
		}
		if err := r.beforeRetry(ctx, fault.Prefix("a warm-up request failed", err), try < r.Config.Stress.WarmUps, r.Config.RetryDelay); err != nil {
			return err
		}
	}
	return nil
}

// readToEnd asks a hosted model again for a warm-up reply that the check cut short. What it wrote may be thinking whose
// tag its template opened, and the engine's client learns that only from the closing tag.
func (r *run) readToEnd(ctx context.Context, start reply.Reply) {
	if r.lease.Dialect == engine.OpenAI && start.FinishReason == reply.Length && !start.CutOff && start.Thinking == "" {
		_, _ = r.Generator.Brief(ctx, r.lease, warmUpConversation, wholeReplyTokens) // the round meets any lasting fault
	}
}

// beforeRetry follows a failed warm-up or round. It returns nil when another should be
// tried, a wait if the engine is restarting, and otherwise the stage's failure.
func (r *run) beforeRetry(ctx context.Context, failure error, triesLeft bool, delay time.Duration) error {
	cause := fault.From(failure)
	if fault.Retryable(cause) && triesLeft {
		r.logf(ctx, lease.Warning, "%s, retrying in %s", cause.Message, delay)
	} else {
		delay = 2 * job.CheckInterval // time for the fleet to notice a death
	}
	if err := retry.Sleep(ctx, delay); err != nil {
		return err
	}
	if err := r.enginesReady(ctx); err != nil || (fault.Retryable(cause) && triesLeft) {
		return err
	}
	return r.finalFailure(cause)
}

// finalFailure makes a stress check's last failure final, with the step that would help.
func (r *run) finalFailure(cause *fault.Error) error {
	final := fault.New(fault.Blocked, "stress_check_failed", "%s", cause.Message).WithCause(cause)
	p := r.lease.Params()
	lower := fmt.Sprintf("lower best_of (now %d), max_input_tokens (%d) or max_output_tokens (%d)", p.BestOf, p.MaxInputTokens, p.MaxOutputTokens)
	if p.MaxInputTokens == 0 || p.MaxOutputTokens == 0 {
		lower = fmt.Sprintf("lower best_of (now %d), or set a low max_input_tokens and max_output_tokens", p.BestOf)
	}
	switch {
	case cause.Code == "engine_timeout" || cause.Code == tooSlow:
		return final.WithHint("%s, or use a smaller model", lower)
	case cause.Code == thinkingUsedLimit:
		return final.WithHint("raise max_output_tokens, which counts thinking too, or lower reasoning_effort")
	case cause.Code == unscored:
		return final.WithHint("check the reward model, or choose another")
	case fault.Retryable(cause):
		return final.WithHint("check the engine; if it is short of memory, %s", lower)
	default:
		return final.WithHint("%s", cause.Hint)
	}
}

// recordRound logs a round as Chaiverse does, and keeps its figures on the record.
func (r *run) recordRound(ctx context.Context, result round) error {
	encoded, err := json.Marshal(result.Stress)
	if err != nil {
		return err
	}
	return r.write(ctx, func(tx store.Tx, l lease.Lease) error {
		for _, line := range result.lines() {
			if err := lease.Log(ctx, tx, l.ID, line.Level, "%s", line.Entry); err != nil {
				return err
			}
		}
		median := sql.NullFloat64{Float64: result.Percentile(50), Valid: result.Requests > 0}
		return tx.SetStress(ctx, query.SetStressParams{ID: string(l.ID), Stress: string(encoded), MedianLatency: median})
	})
}
