package web

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"strconv"
	"time"

	"gauntlet/internal/platform/fault"
)

// ProblemDetails is an error as RFC 9457 describes it.
type ProblemDetails struct {
	Title  string          `json:"title"`
	Status int             `json:"status"`
	Code   fault.Code      `json:"code" doc:"Names the failure for programs. It never changes."`
	Detail string          `json:"detail" doc:"The cause and the next step, for people."`
	Errors []fault.Problem `json:"errors,omitempty" doc:"Every faulty field."`

	retryAfter time.Duration
}

// ErrNoRoute answers an address that nothing is served at.
var ErrNoRoute = fault.New(fault.NotFound, "no_such_route", "nothing answers that method at that address").
	WithHint("/api/v1/openapi.json lists the routes")

var statuses = map[fault.Kind]int{
	fault.Internal:        http.StatusInternalServerError,
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.Busy:            http.StatusTooManyRequests,
	fault.Unavailable:     http.StatusServiceUnavailable,
	fault.Blocked:         http.StatusServiceUnavailable,
}

// ProblemFor returns what a client may be told of err.
func ProblemFor(err error) *ProblemDetails {
	f := fault.From(err)
	status := statuses[f.Kind]
	return &ProblemDetails{Title: http.StatusText(status), Status: status, Code: f.Code, Detail: f.Error(), Errors: f.Problems, retryAfter: f.RetryAfter}
}

// Report is [ProblemFor], and logs the errors whose text clients are not shown.
func Report(log *slog.Logger, route string, err error) *ProblemDetails {
	if fault.From(err).Kind == fault.Internal && !errors.Is(err, context.Canceled) {
		log.Error("a request met an internal error", "route", route, "err", err)
	}
	return ProblemFor(err)
}

func (p *ProblemDetails) Error() string { return p.Detail }

// GetStatus returns the HTTP status.
func (p *ProblemDetails) GetStatus() int { return p.Status }

// ContentType returns the media type of a problem, whatever the client asked for.
func (p *ProblemDetails) ContentType(string) string { return "application/problem+json" }

// GetHeaders returns the headers that HTTP expects beside the status.
func (p *ProblemDetails) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		seconds := max(1, int(math.Ceil(p.retryAfter.Seconds())))
		return http.Header{"Retry-After": {strconv.Itoa(seconds)}}
	}
	return nil
}

// WriteProblem answers with err.
func WriteProblem(w http.ResponseWriter, err error) {
	p, ok := errors.AsType[*ProblemDetails](err)
	if !ok {
		p = ProblemFor(err)
	}
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client may have gone
}
