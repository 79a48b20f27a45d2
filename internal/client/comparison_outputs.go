package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/evaluation/submission"
)

// ComparisonPage returns a comparison's report, as one HTML file.
func (c Client) ComparisonPage(ctx context.Context, id comparison.ID) ([]byte, error) {
	page, err := c.download(ctx, ofComparison(id, "/report.html"), nil, "text/html; charset=utf-8")
	if err != nil {
		return nil, err
	}
	defer page.Close()
	return io.ReadAll(page)
}

// ComparisonPairs opens a stream of a comparison's pairs to train on, as [Client.Export] does. An empty source is both.
func (c Client) ComparisonPairs(ctx context.Context, id comparison.ID, source comparison.Source) (io.ReadCloser, error) {
	return c.download(ctx, ofComparison(id, "/pairs"), url.Values{"source": {string(source)}}, export.FormatPairs.MediaType())
}

// SubmitWinner submits a comparison's winner to a live trial, unless it is there already.
func (c Client) SubmitWinner(ctx context.Context, id comparison.ID, hubToken string) (submission.Record, error) {
	return call[submission.Record](ctx, c, request{method: http.MethodPost, path: ofComparison(id, "/submit"), body: map[string]string{"hf_token": hubToken}})
}
