package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"gauntlet/internal/platform/fault"
)

// The most that one request asks a scorer to read. Nothing overtakes a request
// once it is admitted, so those of jobs are short.
const (
	maxBatchTexts         = 64
	backgroundBatchTokens = 2048
	batchTimeout          = 2 * time.Minute
)

var errSlowBatch = fault.New(fault.Unavailable, codeTimeout, "the scorer did not finish within %s", batchTimeout).
	WithHint("lower best_of, or use a smaller scorer or a faster engine")

// indexed is the vector of one text in a batch.
type indexed struct {
	index  int
	values []float64
}

// Classify returns the logits of each input, which is token ids with the model's special tokens around them.
func (c *Client) Classify(ctx context.Context, inputs [][]int, p Priority) ([][]float64, error) {
	return c.score(ctx, inputs, p, dialect.classify)
}

// Embed returns the pooled states of each input's tokens, at whatever length the engine gives them.
func (c *Client) Embed(ctx context.Context, inputs [][]int, p Priority) ([][]float64, error) {
	return c.score(ctx, inputs, p, dialect.embed)
}

type scoreFunc func(d dialect, ctx context.Context, c *conn, model string, inputs [][]int) ([]indexed, error)

func (c *Client) score(ctx context.Context, inputs [][]int, p Priority, ask scoreFunc) ([][]float64, error) {
	vectors := make([][]float64, 0, len(inputs))
	for len(inputs) > 0 {
		n := batchSize(inputs, p)
		batch, err := c.scoreBatch(ctx, inputs[:n], p, ask)
		if err != nil {
			return nil, err
		}
		inputs, vectors = inputs[n:], append(vectors, batch...)
	}
	if slices.ContainsFunc(vectors, func(v []float64) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, badAnswer("lacks the scores of a text")
	}
	return vectors, nil
}

func batchSize(inputs [][]int, p Priority) int {
	inputs = inputs[:min(len(inputs), maxBatchTexts)]
	tokens := 0
	for i, input := range inputs {
		if tokens += len(input); p == Background && i > 0 && tokens > backgroundBatchTokens {
			return i
		}
	}
	return len(inputs)
}

func (c *Client) scoreBatch(ctx context.Context, inputs [][]int, p Priority, ask scoreFunc) ([][]float64, error) {
	if err := c.AwaitTurn(ctx, p); err != nil {
		return nil, err
	}
	known, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	// A scorer queues the texts that it has no slot for, and its cache cannot overfill.
	t, err := c.gate.enter(ctx, load{slots: min(len(inputs), c.dialect.capacity(known.Info).slots)}, p, 0)
	if err != nil {
		return nil, err
	}
	defer c.gate.leave(t, true)
	ctx, cancel := context.WithTimeoutCause(ctx, batchTimeout, errSlowBatch)
	defer cancel()
	answers, err := ask(c.dialect, ctx, c.conn, known.Model, inputs)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float64, len(inputs))
	for _, a := range answers {
		if a.index < 0 || a.index >= len(vectors) {
			return nil, badAnswer("scores a text that it was not given")
		}
		vectors[a.index] = a.values
	}
	return vectors, nil
}

// numbers is a list that refuses null, which is how both engines write NaN.
type numbers []float64

func (n *numbers) UnmarshalJSON(data []byte) error {
	if bytes.Contains(data, []byte("null")) {
		return errors.New("a score is not a number")
	}
	return json.Unmarshal(data, (*[]float64)(n))
}
