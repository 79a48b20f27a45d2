package hub

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/watchdog"
)

// CodeUnreachable is the code of the fault for a Hub that gives no usable answer.
const CodeUnreachable fault.Code = "hub_unreachable"

const (
	codeRepoNotFound fault.Code = "repo_not_found"
	codeGated        fault.Code = "repo_gated"
)

var (
	errRedirectLoop = errors.New("it redirects in a loop")

	errBadToken = fault.New(fault.Invalid, "hub_token_invalid", "the Hugging Face token is not valid, or has expired").
			WithHint("make a new one in your settings on the Hub, and give it with --hf-token or HF_TOKEN")

	// refusedToken matches what the Hub says of a revoked token, and of the expired one that `hf auth login` saved.
	refusedToken = regexp.MustCompile(`Invalid credentials|(?i:token.*(?:expired|verification failed))`)
)

// statusError says what a failed response means. The Hub's code goes before its
// message, and both before the status, which it uses loosely.
func (c *Client) statusError(req request, resp *http.Response) error {
	status, code, message := resp.StatusCode, resp.Header.Get("X-Error-Code"), resp.Header.Get("X-Error-Message")
	pause, asked := retryAfter(resp.Header)
	switch {
	case code == "GatedRepo":
		return fault.New(fault.Invalid, codeGated, "%s is gated", req.repo).
			WithHint("accept its terms on the Hub and submit again with --hf-token")
	case code == "RevisionNotFound":
		return fault.New(fault.NotFound, "revision_not_found", "%s has no revision %q", req.repo, req.revision).
			WithHint("name one of its branches, tags or commits")
	case code == "EntryNotFound":
		return fault.New(fault.NotFound, "file_not_found", "the Hub lists a file in %s that it does not have", req.repo).
			WithHint("upload the model again")
	case code == "EgressLimitReached":
		return fault.New(fault.Blocked, "hub_allowance_used", "the Hub sends no more of %s: this account has used its download allowance", req.repo).
			WithHint("raise the allowance on the Hub, or submit again with another account's --hf-token")
	case strings.Contains(message, "Access to this resource is disabled"):
		return fault.New(fault.Invalid, "repo_disabled", "%s has been disabled on the Hub", req.repo).
			WithHint("submit another repo")
	case refusedToken.MatchString(message):
		return errBadToken
	case status == http.StatusTooManyRequests:
		limited := fault.New(fault.Busy, "hub_rate_limited", "the Hub at %s is limiting Gauntlet's requests", c.host()).
			WithHint("try again in a few minutes; a token in HF_TOKEN raises the limit")
		return &transientError{error: limited, pause: pause, asked: asked}
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return &transientError{error: c.unreachable("it answered " + http.StatusText(status)), pause: pause, asked: asked}
	case req.byteRange != "" && code == "" && !c.isEndpoint(resp.Request.URL):
		// A signed address has expired, and the next try gets a new one.
		return &transientError{error: c.unreachable("its file server answered " + http.StatusText(status))}
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusNotFound:
		return fault.New(fault.NotFound, codeRepoNotFound, "%s is missing or private", req.describe()).
			WithHint("check the name; for a private repo, submit again with --hf-token")
	case status == http.StatusForbidden:
		return fault.New(fault.Invalid, "repo_forbidden", "the Hub at %s refuses access to %s%s", c.host(), req.repo, c.quote(message)).
			WithHint("check the name, and submit again with an --hf-token that may read it")
	default:
		return c.badAnswer("status " + strconv.Itoa(status))
	}
}

// quote passes on a refusal's text, which names the permission that a fine-grained token lacks. A mirror may echo the token in it.
func (c *Client) quote(message string) string {
	if message == "" || c.config.Token != "" && strings.Contains(message, c.config.Token) {
		return ""
	}
	return fmt.Sprintf(" (it says %.300q)", message)
}

// describe names the revision too, since a mirror answers a bare 404 for either.
func (req request) describe() string {
	if req.revision == defaultRevision {
		return req.repo
	}
	return req.repo + " at revision " + req.revision
}

// connectionError keeps nothing of err's text, which may hold a signed address.
func (c *Client) connectionError(err error) error {
	reason := "the connection failed"
	switch {
	case errors.As(err, new(*net.DNSError)):
		reason = "the name does not resolve"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		reason = "its certificate is not trusted"
	case errors.Is(err, syscall.ECONNREFUSED):
		reason = "the connection was refused"
	case errors.Is(err, watchdog.ErrSilent):
		reason = "it did not answer in time"
	case errors.Is(err, errRedirectLoop):
		reason = errRedirectLoop.Error()
	}
	return &transientError{error: c.unreachable(reason)}
}

func (c *Client) unreachable(reason string) error {
	return fault.New(fault.Unavailable, CodeUnreachable, "the Hub at %s cannot be reached (%s)", c.host(), reason).
		WithHint("check the network, or set HF_ENDPOINT to a mirror")
}

func (c *Client) badAnswer(what string) error {
	return fault.New(fault.Unavailable, "hub_bad_answer", "the Hub at %s gave an answer that Gauntlet cannot use (%s)", c.host(), what).
		WithHint("check that HF_ENDPOINT is a Hugging Face Hub or a mirror of one")
}
