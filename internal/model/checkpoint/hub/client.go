package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/watchdog"
)

const maxRedirects = 10

// Client talks to one Hub as one user. It is safe for concurrent use.
type Client struct {
	config    Config
	transport http.RoundTripper

	firstAnswer time.Duration // how long the Hub has to show that it is there
	backoff     time.Duration // the first pause between tries
	rangeSize   int64         // the most that one request asks for; each costs a unit of the rate limit
}

// New returns a client. It makes no request.
func New(config Config) *Client {
	config.Endpoint = strings.TrimRight(cmp.Or(config.Endpoint, defaultEndpoint), "/")
	config.IdleTimeout = cmp.Or(config.IdleTimeout, defaultIdleTimeout)
	return &Client{
		config:      config,
		transport:   http.DefaultTransport,
		firstAnswer: 7 * time.Second,
		backoff:     time.Second,
		rangeSize:   256 << 20,
	}
}

// WithToken returns a client that uses token instead of c's. An empty token keeps c's.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.config.Token = cmp.Or(strings.TrimSpace(token), c.config.Token)
	return &other
}

// check refuses settings that no request could succeed with.
func (c *Client) check() error {
	if u, err := url.Parse(c.config.Endpoint); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fault.New(fault.Blocked, "hub_endpoint_invalid", "the Hub's address is not an http or https URL").
			WithHint("correct HF_ENDPOINT, for example to %s", defaultEndpoint)
	}
	if strings.ContainsFunc(c.config.Token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII-1 }) {
		return errBadToken
	}
	return nil
}

// request is one GET, with what its errors should name.
type request struct {
	url         string
	byteRange   string        // a Range header, or empty
	idleTimeout time.Duration // the longest wait for a byte

	repo, revision string
}

// get is send, but does without a token that the Hub refuses: it does so even for a public repo.
func (c *Client) get(ctx context.Context, req request) (*http.Response, error) {
	resp, err := c.send(ctx, req)
	if !errors.Is(err, errBadToken) || c.config.Token == "" {
		return resp, err
	}
	anonymous := *c
	anonymous.config.Token = ""
	resp, err = anonymous.send(ctx, req)
	if fault.Is(err, codeRepoNotFound) || fault.Is(err, codeGated) {
		return nil, errBadToken
	}
	return resp, err
}

// send returns a successful response, whose body fails once it has been silent for too long.
func (c *Client) send(ctx context.Context, req request) (*http.Response, error) {
	explain := func(err error) error { return cmp.Or(ctx.Err(), c.connectionError(err)) }
	resp, err := c.follow(ctx, req)
	if err != nil {
		return nil, explain(err)
	}
	resp.Body = explainedBody{resp.Body, explain}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		_ = resp.Body.Close()
		return nil, c.statusError(req, resp)
	}
	return resp, nil
}

// follow sends req, and then a request to wherever each redirect points. net/http would pass the token
// on to other ports, schemes and subdomains.
func (c *Client) follow(ctx context.Context, req request) (*http.Response, error) {
	client := http.Client{
		Transport:     watchdog.Transport{Next: c.transport, Timeout: func(*http.Request) time.Duration { return req.idleTimeout }},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	target := req.url
	for range maxRedirects {
		hop, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
		if err != nil {
			return nil, err
		}
		hop.Header.Set("User-Agent", "gauntlet")
		hop.Header.Set("Accept-Encoding", "identity")
		if req.byteRange != "" {
			hop.Header.Set("Range", req.byteRange)
		}
		if c.config.Token != "" && c.config.Token != Anonymous && c.isEndpoint(hop.URL) {
			hop.Header.Set("Authorization", "Bearer "+c.config.Token)
		}
		resp, err := client.Do(hop)
		if err != nil {
			return nil, err
		}
		next, err := resp.Location()
		if resp.StatusCode/100 != 3 || err != nil {
			return resp, nil //nolint:nilerr // With no Location, the response is the answer.
		}
		_ = resp.Body.Close()
		target = next.String()
	}
	return nil, errRedirectLoop
}

func (c *Client) isEndpoint(u *url.URL) bool {
	endpoint, err := url.Parse(c.config.Endpoint)
	return err == nil && u.Scheme == endpoint.Scheme && strings.EqualFold(u.Host, endpoint.Host)
}

// host names the Hub in messages, without any password that its address holds.
func (c *Client) host() string {
	if endpoint, err := url.Parse(c.config.Endpoint); err == nil {
		return endpoint.Host
	}
	return ""
}

// explainedBody turns the errors of a body into faults.
type explainedBody struct {
	io.ReadCloser
	explain func(error) error
}

func (b explainedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}
