// Package client calls a Gauntlet server's API, for the commands and the
// end-to-end tests. An answer that is not a success comes back as a [*web.ProblemDetails].
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
	"gauntlet/internal/web/api"
)

// Unreachable is the code of the fault for a server that does not answer.
const Unreachable fault.Code = "server_unreachable"

// Client is one key's view of one server.
type Client struct {
	URL string
	Key string
	// Arena is the one to work in, which only an operator may choose. Empty means the key's own.
	Arena account.Arena
}

// request is one call. A body of bytes is sent as it is, and any other as JSON.
type request struct {
	method, path   string
	query          url.Values
	body           any
	idempotencyKey string
}

func call[T any](ctx context.Context, c Client, r request) (out T, err error) {
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return out, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return out, c.unreachable(ctx, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return out, c.unreachable(ctx, err)
	}

	if resp.StatusCode == http.StatusOK && json.Unmarshal(body, &out) == nil {
		return out, nil
	}
	return out, c.refusal(resp.Status, body)
}

// refusal explains an answer that is not what was asked for.
func (c Client) refusal(status string, body []byte) error {
	if problem := new(web.ProblemDetails); json.Unmarshal(body, problem) == nil && problem.Code != "" {
		return problem
	}
	return fault.New(fault.Unavailable, "not_gauntlet", "%s answered %q, and not as Gauntlet would", c.URL, status).
		WithHint("check GAUNTLET_URL")
}

func (c Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	body, raw := r.body.([]byte)
	if !raw && r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, strings.TrimRight(c.URL, "/")+api.Prefix+r.path, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" {
		return nil, fault.New(fault.Invalid, "bad_url", "%q is not a server's address", c.URL).
			WithHint("set GAUNTLET_URL to one such as http://127.0.0.1:8420")
	}
	req.URL.RawQuery = r.query.Encode()
	req.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	if c.Arena != "" {
		req.Header.Set(web.ArenaHeader, string(c.Arena))
	}
	if r.idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	return req, nil
}

func (c Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fault.New(fault.Unavailable, Unreachable, "no Gauntlet server answers at %s (%v)", c.URL, err).
		WithHint("start one with `gauntlet serve`, or set GAUNTLET_URL")
}

// all reads every page of a list.
func all[T any](ctx context.Context, c Client, path string, filters url.Values) ([]T, error) {
	rows, query := []T{}, url.Values{"limit": {"1000"}}
	maps.Copy(query, filters)
	for {
		page, err := call[api.Page[T]](ctx, c, request{method: http.MethodGet, path: path, query: query})
		if rows = append(rows, page.Rows...); err != nil || page.NextCursor == nil {
			return rows, err
		}
		query.Set("cursor", *page.NextCursor)
	}
}
