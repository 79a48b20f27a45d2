package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

const (
	// maxFailuresInARow is the run of failures that ends a round early: thirty timeouts would take an hour.
	maxFailuresInARow = 10

	// A native recipe has all of an engine's context, which would take a CPU many minutes to fill
	// and cost a hosted model's owner money. Its check has these bounds instead.
	nativeRequests     = 10
	nativePromptTokens = 1024
	stressReplyTokens  = 64
	wholeReplyTokens   = 1024 // for one reply, which is read to its end

	thinkingUsedLimit fault.Code = "thinking_used_limit"
	tooSlow           fault.Code = "p95_over_limit"
	unscored          fault.Code = "unscored"
)

// round is the outcome of one pass over the conversations.
type round struct {
	lease.Stress
	failure  error // why it did not pass
	unranked int   // the replies that were picked from several candidates with no reward
}

// ask sends one conversation down the path that battles take, behind live traffic.
func (r *run) ask(ctx context.Context, c prompt.Conversation) (reply.Reply, error) {
	answer, err := r.Generator.Brief(ctx, r.lease, c, stressReplyTokens)
	if answer.Unscored != nil {
		err = fault.New(fault.Unavailable, unscored, "the reward model gave no scores: %s", fault.From(fault.Disclose(answer.Unscored)).Message)
	}
	return answer, fault.Disclose(err)
}

func (r *run) stressRound(ctx context.Context, number int) round {
	config, promptTokens := r.Config.Stress, r.lease.Params().MaxInputTokens
	if slices.ContainsFunc(r.lease.Instances(), func(m lease.Instance) bool { return m.Recipe.Native() }) {
		config.Requests, promptTokens = min(config.Requests, nativeRequests), min(cmp.Or(promptTokens, nativePromptTokens), nativePromptTokens)
	}
	progress := lease.Progress{Step: "round " + strconv.Itoa(number), Total: int64(config.Requests)}
	r.report(progress)

	var seen observations
	var requests sync.WaitGroup
	slots := make(chan struct{}, config.Concurrency)
	for i := range config.Requests {
		slots <- struct{}{}
		if ctx.Err() != nil || seen.tooManyFailures() {
			break
		}
		requests.Go(func() {
			defer func() { <-slots }()
			answer, err := r.ask(ctx, stressConversation(i, promptTokens))
			if err != nil {
				r.logf(ctx, lease.Warning, "Received unhealthy response to inference request! %s", fault.From(err).Message)
			} else {
				r.infof(ctx, "Received healthy response to inference request in %.3fs", answer.Latency.Seconds())
			}
			now := progress
			now.Done = int64(seen.add(answer, err))
			r.report(now)
		})
	}
	requests.Wait()
	result := seen.judge(number, config)
	result.OpensThinking = r.lease.Dialect == engine.OpenAI && !r.lease.Recipe.IsBlend() && seen.unopened*2 > result.Requests
	return result
}

// observations are the replies of a round so far.
type observations struct {
	mu                     sync.Mutex
	latencies              []float64
	failed, empty, cutOff  int
	failedInARow, unranked int
	emptyAtLimit, unopened int
	lastErr                error
}

func (o *observations) add(answer reply.Reply, err error) (count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latencies = append(o.latencies, answer.Latency.Seconds())
	if err != nil {
		o.failed, o.failedInARow, o.lastErr = o.failed+1, o.failedInARow+1, err
		return len(o.latencies)
	}
	o.failedInARow = 0
	if answer.Unopened {
		o.unopened++
	}
	if len(answer.Candidates) > 1 && !slices.ContainsFunc(answer.Candidates, func(c reply.Candidate) bool { return c.Reward != nil }) && answer.Text != "" {
		o.unranked++
	}
	if answer.Text == "" {
		o.empty++
		if answer.CutOff {
			o.emptyAtLimit++
		}
	} else if answer.CutOff {
		o.cutOff++
	}
	return len(o.latencies)
}

func (o *observations) tooManyFailures() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failedInARow >= maxFailuresInARow
}

// judge passes a round in which nothing failed, at most half of the replies were blank, and the 95th percentile is within its limit.
func (o *observations) judge(number int, config StressConfig) round {
	result := round{Stress: lease.Summarise(o.latencies), unranked: o.unranked}
	result.Round, result.Failed, result.Empty, result.CutOff = number, o.failed, o.empty, o.cutOff
	switch p95 := result.Percentile(95); {
	case o.failed > 0:
		result.failure = fault.Prefix(fmt.Sprintf("%d of %d requests failed in round %d", o.failed, result.Requests, number), o.lastErr)
	case o.empty*2 > result.Requests:
		result.failure = fault.New(fault.Invalid, "blank_replies", "%d of %d replies in round %d were blank, %s", o.empty, result.Requests, number, o.whyBlank()).
			WithHint("check that the formatter suits the model, that no stop word matches at once, and that max_output_tokens leaves room for a reply")
	case config.P95Limit > 0 && p95 > config.P95Limit.Seconds():
		result.failure = fault.New(fault.Unavailable, tooSlow, "the 95th percentile of round %d is %.2fs, over the limit of %s", number, p95, config.P95Limit)
	default:
		result.Passed = true
	}
	return result
}

func (o *observations) whyBlank() string {
	if o.emptyAtLimit*2 > o.empty {
		return "as the model used up max_output_tokens before it wrote any text, as one that thinks first may"
	}
	return "as the model stopped at once"
}

// lines is the round's report.
func (r round) lines() []lease.LogLine {
	var lines []lease.LogLine
	add := func(level lease.Level, format string, args ...any) {
		lines = append(lines, lease.LogLine{Level: level, Entry: fmt.Sprintf(format, args...)})
	}
	add(lease.Info, "%d requests", r.Requests)
	add(lease.Info, "%d failed requests", r.Failed)
	for _, p := range lease.StressPercentiles {
		add(lease.Info, "%dth percentile: %.4f", p, r.Percentile(p))
	}
	add(lease.Info, "mean time: %.4f", r.Mean)

	answered := r.Requests - r.Failed
	if r.Empty*5 > answered {
		add(lease.Warning, "%d of %d replies were empty: check that the formatter suits the model, and that no stop word matches at once", r.Empty, answered)
	}
	if r.CutOff*2 > answered {
		add(lease.Warning, "%d of %d replies were cut off at max_output_tokens: raise it, or add a stop word such as a newline", r.CutOff, answered)
	}
	if r.unranked*2 > answered {
		add(lease.Warning, "%d of %d replies were simply the first of best_of, as the engine gives no log-probabilities: set best_of to 1, or name a reward_model", r.unranked, answered)
	}
	return lines
}
