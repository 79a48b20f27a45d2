package client

import (
	"context"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/web/api"
)

func ofComparison(id comparison.ID, action string) string {
	return "/comparisons/" + url.PathEscape(string(id)) + action
}

// Compare starts a comparison, or goes on with the same one that is not done.
func (c Client) Compare(ctx context.Context, spec comparison.Spec) (comparison.Comparison, error) {
	return call[comparison.Comparison](ctx, c, request{method: http.MethodPost, path: "/comparisons", body: spec})
}

// PlanComparison checks a comparison and counts its calls.
func (c Client) PlanComparison(ctx context.Context, spec comparison.Spec) (comparison.Plan, error) {
	return call[comparison.Plan](ctx, c, request{method: http.MethodPost, path: "/comparisons/plan", body: spec})
}

// Comparisons lists the key's comparisons, newest first.
func (c Client) Comparisons(ctx context.Context) ([]comparison.Comparison, error) {
	return all[comparison.Comparison](ctx, c, "/comparisons", nil)
}

// Comparison reads a comparison's state and progress.
func (c Client) Comparison(ctx context.Context, id comparison.ID) (comparison.Comparison, error) {
	return call[comparison.Comparison](ctx, c, request{method: http.MethodGet, path: ofComparison(id, "")})
}

// CancelComparison stops a comparison.
func (c Client) CancelComparison(ctx context.Context, id comparison.ID) (comparison.Comparison, error) {
	return call[comparison.Comparison](ctx, c, request{method: http.MethodPost, path: ofComparison(id, "/cancel")})
}

// DeleteComparison deletes a comparison.
func (c Client) DeleteComparison(ctx context.Context, id comparison.ID) (api.DeletedComparison, error) {
	return call[api.DeletedComparison](ctx, c, request{method: http.MethodDelete, path: ofComparison(id, "")})
}

// ComparisonReport reads what a comparison shows so far.
func (c Client) ComparisonReport(ctx context.Context, id comparison.ID) (comparison.Report, error) {
	return call[comparison.Report](ctx, c, request{method: http.MethodGet, path: ofComparison(id, "/report")})
}
