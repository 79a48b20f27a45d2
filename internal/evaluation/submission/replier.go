package submission

import (
	"context"
	"math/rand/v2"
	"time"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/reply"
)

// Replier answers conversations for submissions. Battles, chats, stress checks and evaluations all come this way.
type Replier struct {
	DB       *store.DB
	Fleet    *fleet.Fleet
	Timeouts Timeouts
}

// Timeouts are how long a reply may take, counted from its admission to the engine.
type Timeouts struct{ GPU, CPU time.Duration }

func (t Timeouts) on(dialect engine.Dialect) time.Duration {
	if dialect == engine.VLLM {
		return t.GPU
	}
	return t.CPU
}

// Reply answers by the submission's recipe, or by that of a member drawn from a blend.
// The submission must be past its Templater.
func (r Replier) Reply(ctx context.Context, s Submission, c prompt.Conversation, priority engine.Priority) (reply.Reply, error) {
	return r.ReplyWith(ctx, s, c, priority, nil)
}

// ReplyWith is [Replier.Reply] for a caller that may change the request first.
func (r Replier) ReplyWith(ctx context.Context, s Submission, c prompt.Conversation, priority engine.Priority, change func(*reply.Request)) (reply.Reply, error) {
	m := s.draw(rand.Float64())
	client, _, err := m.Connect(ctx, r.Fleet)
	if err != nil {
		return reply.Reply{}, err
	}
	request := reply.Request{
		Conversation: c, Formatter: *m.Recipe.Formatter, Params: m.Recipe.GenerationParams,
		Priority: priority, Timeout: r.Timeouts.on(m.Dialect),
	}
	if m.Reward.NeedsScorer() {
		request.Reward = func(ctx context.Context, replies []string) ([]float64, error) {
			return r.Score(ctx, m.Reward, m.Recipe.RewardFormatter, c, replies, priority)
		}
	}
	if change != nil {
		change(&request)
	}
	return reply.Generate(ctx, client, request)
}

// Ready reports whether every engine that may answer for s is running. It asks none of them.
func (r Replier) Ready(ctx context.Context, s Submission) bool {
	for _, m := range s.Speakers() {
		if _, err := m.Engine(ctx, r.Fleet); err != nil {
			return false
		}
	}
	return true
}
