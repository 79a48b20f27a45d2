package engine

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/platform/fault"
)

const maxQuotedRunes = 300

var errSilent = fault.New(fault.Unavailable, codeTimeout, "the engine did not answer within %s", queryTimeout).
	WithHint("check that it is running and not overloaded")

const (
	codeTimeout  fault.Code = "engine_timeout"
	codeFailed   fault.Code = "engine_failed"
	codeRejected fault.Code = "engine_rejected"
)

func badAnswer(format string, args ...any) *fault.Error {
	return fault.New(fault.Unavailable, "engine_bad_answer", "the engine's answer "+format, args...).
		WithHint("check that the address and the dialect are those of the engine")
}

func notJSON(path string, cause error) error {
	return badAnswer("to %s is not the JSON of its dialect", path).WithCause(cause)
}

// refused turns an answer other than 200 into a fault whose kind says whether to try again.
func (c *conn) refused(path string, status int, body []byte) error {
	said := c.quote(errorMessage(body))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		// What it said is left out, as some servers repeat a part of the key.
		return fault.New(fault.Blocked, "engine_denied", "the engine refused Gauntlet's API key (HTTP %d)", status).
			WithHint("give the endpoint its right key in the settings")
	case status == http.StatusTooManyRequests:
		return fault.New(fault.Busy, codeBusy, "the engine is overloaded (HTTP %d)", status).WithQuote(said).WithHint("try again soon")
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		c.lost()
		return fault.New(fault.Invalid, "engine_mismatch", "the engine does not serve %s for this model (HTTP %d)", path, status).WithQuote(said).
			WithHint("check the endpoint's address, dialect and model")
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		if status > http.StatusInternalServerError { // loading, or a proxy with nothing behind it
			c.lost()
		}
		return fault.New(fault.Unavailable, codeFailed, "the engine failed (HTTP %d)", status).WithQuote(said).
			WithHint("try again; if it keeps failing, read the engine's log")
	case status >= http.StatusBadRequest:
		return fault.New(fault.Invalid, codeRejected, "the engine rejected the request (HTTP %d)", status).WithQuote(said).
			WithHint("change the generation_params that it objects to")
	default:
		return fault.New(fault.Invalid, "engine_mismatch", "the engine's address answered HTTP %d", status).
			WithHint("give the engine's own address, as redirects are not followed")
	}
}

// errorMessage finds the message in an error's body, which each provider shapes in its own way.
func errorMessage(body []byte) string {
	e := gjson.ParseBytes(body)
	if e.IsArray() {
		e = e.Get("0")
	}
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if said := e.Get(path); said.Str != "" || said.IsArray() || said.IsObject() {
			return said.String()
		}
	}
	return ""
}

// quote makes an engine's words fit for a fault's quote: one short line, without the API key.
func (c *conn) quote(said string) string {
	if c.apiKey != "" {
		said = strings.ReplaceAll(said, c.apiKey, "[key]")
	}
	return fmt.Sprintf("%.*s", maxQuotedRunes, strings.Join(strings.Fields(plainText(said)), " "))
}

// plainText returns s as valid UTF-8 without NUL, which is what databases accept.
func plainText(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "")
}
