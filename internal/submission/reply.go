package submission

import (
	"context"
	"time"

	"gauntlet/internal/engine"
	"gauntlet/internal/fleet"
	"gauntlet/internal/prompt"
	"gauntlet/internal/reply"
)

// Engine returns the client of the engine that answers for s.
func (s Submission) Engine(ctx context.Context, f *fleet.Fleet) (*engine.Client, error) {
	if s.Recipe.Endpoint != nil {
		return f.Endpoint(*s.Recipe.Endpoint)
	}
	return f.Client(ctx, s.Deployment)
}

// Reply answers a conversation by the submission's recipe. Battles, chats and
// stress checks all come this way. The submission must be past its Templater.
func (s Submission) Reply(ctx context.Context, f *fleet.Fleet, c prompt.Conversation, priority engine.Priority, timeout time.Duration) (reply.Reply, error) {
	client, err := s.Engine(ctx, f)
	if err != nil {
		return reply.Reply{}, err
	}
	return reply.Generate(ctx, client, reply.Request{
		Conversation: c, Formatter: *s.Recipe.Formatter, Params: s.Recipe.GenerationParams,
		Priority: priority, Timeout: timeout,
	})
}

// Timeouts are how long a reply may take, counted from its admission to the engine.
type Timeouts struct{ GPU, CPU time.Duration }

// For returns the timeout that suits the submission's engine.
func (t Timeouts) For(s Submission) time.Duration {
	if s.Dialect == engine.LlamaCpp {
		return t.CPU
	}
	return t.GPU
}
