package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"gauntlet/internal/platform/fault"
)

const (
	dialTimeout      = 10 * time.Second
	queryTimeout     = 30 * time.Second // for all but generation, which has its caller's timeout
	maxResponseBytes = 32 << 20
	maxErrorBytes    = 64 << 10
	writeBufferBytes = 32 << 10 // so that most prompts go in one write
	maxIdleConns     = 256
	// Both engines close a connection that has been idle for 5 s.
	idleTimeout = 4 * time.Second
)

var errTooLarge = badAnswer("is over %d MB", maxResponseBytes>>20)

// wire has the rules of encoding/json, at several times its speed.
var wire = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), jsontext.EscapeForHTML(false), fastIDs)

// conn exchanges JSON with one engine and turns its failures into faults.
type conn struct {
	http    *http.Client
	root    string
	apiKey  string
	limiter rateLimiter
	lost    func()      // called when the engine seems to have gone, or been replaced
	ollama  atomic.Bool // an answer has come from Ollama
}

// rootURL drops the /v1 of an OpenAI-style address: /tokenize and /health lie above it.
func rootURL(address string) string {
	if strings.HasPrefix(address, "unix:") {
		return address
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1")
}

// newConn always returns a conn; the error says that it must not be used.
func newConn(t Target, lost func()) (*conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: maxIdleConns,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
		WriteBufferSize:     writeBufferBytes,
	}
	c := &conn{root: t.URL, apiKey: t.APIKey, lost: lost, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if t.RequestsPerMinute > 0 {
		c.limiter.interval = time.Minute / time.Duration(t.RequestsPerMinute)
	}
	if socket, ok := strings.CutPrefix(t.URL, "unix://"); ok && strings.HasPrefix(socket, "/") {
		c.root, transport.Proxy = "http://localhost", nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", socket)
		}
		return c, nil
	}
	u, err := url.Parse(t.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.ContainsAny(t.URL, "?#") {
		return c, fault.New(fault.Invalid, "invalid_engine", "the engine's address cannot be used").
			WithHint("write it as http://host:port/v1, https://host/v1 or unix:///path/to.sock")
	}
	return c, nil
}

// query is call for a request that a working engine answers at once.
func (c *conn) query(ctx context.Context, path string, request, response any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, errSilent)
	defer cancel()
	return c.call(ctx, path, request, response)
}

// call posts request, or makes a GET if it is nil, and decodes the answer into
// response unless that is nil. If ctx ends first, the error is its cause.
func (c *conn) call(ctx context.Context, path string, request, response any) error {
	resp, err := c.send(ctx, path, request)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes+1))
	if err != nil {
		return c.broken(ctx, err)
	}
	if len(body) > maxResponseBytes {
		return errTooLarge
	}
	if response == nil {
		return nil
	}
	if err := json.Unmarshal(body, response, wire); err != nil {
		return notJSON(resp.Request.URL.Path, err)
	}
	return nil
}

// send returns an answer of 200, whose body the caller must close.
func (c *conn) send(ctx context.Context, path string, request any) (*http.Response, error) {
	req, err := c.newRequest(ctx, path, request)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.broken(ctx, err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		c.limiter.block(resp.Header)
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status says enough
	return nil, c.refused(req.URL.Path, resp.StatusCode, body)
}

func (c *conn) newRequest(ctx context.Context, path string, request any) (*http.Request, error) {
	method, body := http.MethodGet, io.Reader(http.NoBody)
	if request != nil {
		encoded, err := json.Marshal(request, wire)
		if err != nil {
			return nil, fmt.Errorf("encode a request to %s: %w", path, err)
		}
		method, body = http.MethodPost, bytes.NewReader(encoded)
	}
	address := c.root + path
	if strings.HasPrefix(path, ollamaAPI) {
		address = strings.TrimSuffix(c.root, "/v1") + path
	}
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, fmt.Errorf("make a request to %s: %w", path, err)
	}
	req.Header.Set("Content-Type", "application/json")
	// This header is not sent. It lets net/http repeat a POST that met a dead
	// pooled connection, as the first one after an engine's restart does.
	req.Header["Idempotency-Key"] = nil
	if c.apiKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.apiKey)
	}
	return req, nil
}

// broken explains a failed exchange by its innermost error. Any but the system's own may name a host.
func (c *conn) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.lost()
	inner := err
	for errors.Unwrap(inner) != nil {
		inner = errors.Unwrap(inner)
	}
	why, said := "", ""
	if errno, ok := errors.AsType[syscall.Errno](inner); ok {
		why = " (" + errno.Error() + ")"
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		why = " (it closed the connection)"
	} else {
		said = c.quote(inner.Error())
	}
	return fault.New(fault.Unavailable, "engine_unreachable", "the engine cannot be reached%s", why).WithQuote(said).
		WithHint("check that it is running, and that its address is right").WithCause(err)
}
