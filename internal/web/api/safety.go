package api

import (
	"context"

	"gauntlet/internal/evaluation/safety"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) safetyRoutes() {
	handle(a, route{"get-safety", "GET /submissions/{id}/safety", web.Developers, "Read your submission's family-friendly evaluation, with the flagged replies"}, a.safety)
	handle(a, route{"evaluate", "POST /submissions/{id}/evaluate", web.Developers, "Measure your submission's family-friendly score again"}, a.evaluate)
}

func (a *API) safety(ctx context.Context, c account.Caller, in *Addressed) (safety.Evaluation, error) {
	return a.Evaluator.Report(ctx, c, in.ID)
}

func (a *API) evaluate(ctx context.Context, c account.Caller, in *Addressed) (submission.Record, error) {
	return a.recordFor(c)(a.Evaluator.Evaluate(ctx, c, in.ID))
}
