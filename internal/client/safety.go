package client

import (
	"context"
	"net/http"

	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
)

// Safety reads a submission's family-friendly evaluation, with the flagged replies.
func (c Client) Safety(ctx context.Context, id submission.ID) (safety.Evaluation, error) {
	return call[safety.Evaluation](ctx, c, request{method: http.MethodGet, path: of(id, "/safety")})
}

// Evaluate starts a submission's family-friendly evaluation again.
func (c Client) Evaluate(ctx context.Context, id submission.ID) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: of(id, "/evaluate")})
}
