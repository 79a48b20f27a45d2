// Package generate is where evaluation meets serving: given a lease, a conversation goes
// in and a reply comes out. Battles, chats, stress checks and safety evaluations all come this way.
package generate

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/reply"
)

// Generator answers conversations.
type Generator struct {
	DB       *store.DB
	Fleet    *fleet.Fleet
	Timeouts Timeouts
}

// Timeouts are how long a short reply may take, counted from its admission to the engine, and how long a long one may be silent.
type Timeouts struct{ GPU, CPU time.Duration }

func (t Timeouts) on(dialect engine.Dialect) time.Duration {
	if dialect == engine.VLLM {
		return t.GPU
	}
	return t.CPU
}

// Reply answers by the lease's recipe, or by that of a member drawn from a blend. The lease must be past its Templater.
func (g Generator) Reply(ctx context.Context, l lease.Lease, c prompt.Conversation, priority engine.Priority) (reply.Reply, error) {
	return g.ReplyWith(ctx, l, c, priority, nil)
}

// ReplyWith is [Generator.Reply] for a caller that may change the request first.
func (g Generator) ReplyWith(ctx context.Context, l lease.Lease, c prompt.Conversation, priority engine.Priority, change func(*reply.Request)) (reply.Reply, error) {
	m := l.Draw(rand.Float64())
	client, _, err := m.Connect(ctx, g.Fleet)
	if err != nil {
		return reply.Reply{}, err
	}
	request := reply.Request{
		Conversation: c, Native: m.Recipe.Native(), Params: m.Recipe.GenerationParams,
		Priority: priority, Timeout: g.Timeouts.on(m.Dialect), OpensThinking: l.Stress != nil && l.Stress.OpensThinking,
	}
	if !request.Native {
		request.Formatter = *m.Recipe.Formatter
	}
	if m.Reward.NeedsScorer() {
		request.Reward = func(ctx context.Context, replies []string) ([]float64, error) {
			return g.Score(ctx, m.Reward, m.Recipe.RewardFormatter, c, replies, priority)
		}
	}
	if change != nil {
		change(&request)
	}
	answer, err := reply.Generate(ctx, client, request)
	answer.Cost = g.Fleet.Cost(m.Recipe.Endpoint, m.Deployment, answer.Usage)
	return answer, err
}

// Ready reports whether every engine that may answer for l is running. It asks none of them.
func (g Generator) Ready(ctx context.Context, l lease.Lease) bool {
	return !slices.ContainsFunc(l.Instances(), func(m lease.Instance) bool {
		_, err := m.Engine(ctx, g.Fleet)
		return err != nil
	})
}
