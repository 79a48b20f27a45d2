package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"gauntlet/internal/evaluation/export"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

// Export opens a stream of votes. The query, which may be nil, has the route's format and
// filters. Reading gives [io.EOF] only at the end of the whole export.
func (c Client) Export(ctx context.Context, query url.Values) (io.ReadCloser, error) {
	return c.download(ctx, "/export", query, export.Format(query.Get("format")).MediaType())
}

func (c Client) download(ctx context.Context, path string, query url.Values, mediaType string) (io.ReadCloser, error) {
	req, err := c.newRequest(ctx, request{method: http.MethodGet, path: path, query: query})
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if resp.StatusCode == http.StatusOK && resp.Header.Get("Content-Type") == mediaType {
		return exportBody{resp.Body, ctx}, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, web.MaxBody)) // the status says enough
	return nil, c.refusal(resp.Status, body)
}

type exportBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b exportBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, cmp.Or[error](b.ctx.Err(), fault.New(fault.Unavailable, "export_broke_off", "the export broke off before its end (%v)", err).
		WithHint("run it again; if the server failed, its log says why"))
}
