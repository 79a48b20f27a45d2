package api

import (
	"context"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web"
)

func (a *API) comparisonRoutes() {
	handle(a, route{"compare", "POST /comparisons", web.Developers, "Start a comparison, or go on with the same one that is not done"}, a.compare)
	handle(a, route{"plan-comparison", "POST /comparisons/plan", web.Developers, "Check a comparison and count its calls, and start nothing"}, a.planComparison)
	handle(a, route{"list-comparisons", "GET /comparisons", web.Developers, "List your comparisons, newest first; an admin gets everyone's"}, a.listComparisons)
	handle(a, route{"get-comparison", "GET /comparisons/{comparison}", web.Developers, "Read your comparison's state and progress"}, a.getComparison)
	handle(a, route{"get-comparison-report", "GET /comparisons/{comparison}/report", web.Developers, "Read your comparison's winner, win rates and checks"}, a.comparisonReport)
	handle(a, route{"cancel-comparison", "POST /comparisons/{comparison}/cancel", web.Developers, "Stop your comparison; what it has stored stays"}, a.cancelComparison)
	handle(a, route{"delete-comparison", "DELETE /comparisons/{comparison}", web.Developers, "Delete your comparison, with its replies and votes"}, a.deleteComparison)
	a.comparisonOutputRoutes()
}

// OfComparison is the path of a route that concerns one comparison.
type OfComparison struct {
	ID comparison.ID `path:"comparison" pattern:"^[\\w-]{1,64}$"`
}

// DeletedComparison names a comparison that is gone.
type DeletedComparison struct {
	ID comparison.ID `json:"id"`
}

type compareInput struct{ Body comparison.Spec }

func (a *API) compare(ctx context.Context, c account.Caller, in *compareInput) (comparison.Comparison, error) {
	return a.Comparisons.Start(ctx, c, in.Body)
}

func (a *API) planComparison(ctx context.Context, c account.Caller, in *compareInput) (comparison.Plan, error) {
	return a.Comparisons.Plan(ctx, c, in.Body)
}

func (a *API) listComparisons(ctx context.Context, c account.Caller, in *Paging) (Page[comparison.Comparison], error) {
	all, err := a.Comparisons.List(ctx, c, comparison.ID(in.Cursor), in.Limit+1)
	return pageOf(all, in.Limit, func(last int) string { return string(all[last].ID) }), err
}

func (a *API) getComparison(ctx context.Context, c account.Caller, in *OfComparison) (comparison.Comparison, error) {
	return a.Comparisons.Get(ctx, c, in.ID)
}

func (a *API) cancelComparison(ctx context.Context, c account.Caller, in *OfComparison) (comparison.Comparison, error) {
	return a.Comparisons.Cancel(ctx, c, in.ID)
}

func (a *API) deleteComparison(ctx context.Context, c account.Caller, in *OfComparison) (DeletedComparison, error) {
	return DeletedComparison{in.ID}, a.Comparisons.Delete(ctx, c, in.ID)
}

func (a *API) comparisonReport(ctx context.Context, c account.Caller, in *OfComparison) (comparison.Report, error) {
	return a.Comparisons.Report(ctx, c, in.ID)
}
