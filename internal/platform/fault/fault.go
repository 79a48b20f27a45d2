// Package fault is Gauntlet's error type: a stable code for programs, a message
// that is safe to show, and a hint that names the next step. An error that is
// not a fault is internal: it goes to the server's log and never to a client.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"
)

// Kind classes an error by what its receiver should do next.
type Kind int

// The kinds. Only Busy, Unavailable and Internal are worth another try.
const (
	Internal        Kind = iota // a bug or a surprise
	Invalid                     // the input must change
	TooLarge                    // the input is past a stated limit
	NotFound                    // no such thing, or the caller may not know of it
	Conflict                    // the thing is in the wrong state
	Unauthenticated             // no valid key
	Forbidden                   // a valid key without the right
	Busy                        // too much load; ask again soon
	Unavailable                 // something that we depend on is down; ask again later
	Blocked                     // the operator must act first: a full disk, a missing program
)

// Code names a failure for programs. Codes are snake_case and never change.
type Code string

// Problem is one thing wrong with one field of an input.
type Problem struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Field == "" {
		return p.Message
	}
	return p.Field + ": " + p.Message
}

// Error is a failure that can be shown to the person who caused or suffers it.
type Error struct {
	Kind       Kind
	Code       Code
	Message    string        // the thing and the cause
	Hint       string        // the next step
	Problems   []Problem     // every faulty field, when the input has fields
	RetryAfter time.Duration // how long until another try can succeed; zero if unknown
	// Quote is what an engine said. It may repeat a prompt or name a host, so it is no part of the text: see [Disclose].
	Quote string
	cause error
}

// New returns a fault whose message is formatted as by [fmt.Sprintf].
func New(kind Kind, code Code, format string, args ...any) *Error {
	return &Error{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint returns a copy of e that names the next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithProblems returns a copy of e that lists the faulty fields.
func (e *Error) WithProblems(problems ...Problem) *Error {
	c := *e
	c.Problems = problems
	return &c
}

// WithRetryAfter returns a copy of e that says how long to wait before another try.
func (e *Error) WithRetryAfter(wait time.Duration) *Error {
	c := *e
	c.RetryAfter = wait
	return &c
}

// WithCause returns a copy of e that unwraps to err. The cause is never part of the text.
func (e *Error) WithCause(err error) *Error {
	c := *e
	c.cause = err
	return &c
}

// WithQuote returns a copy of e that keeps an engine's own words apart from the message.
func (e *Error) WithQuote(said string) *Error {
	c := *e
	c.Quote = said
	return &c
}

// Disclose returns err with its quote in the message. It is only for a reader who may know
// the engine, and only if the prompt was that reader's or Gauntlet's own.
func Disclose(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Quote == "" {
		return err
	}
	c := *e
	c.Message, c.Quote = e.Message+": "+e.Quote, ""
	return &c
}

// Prefix returns err's fault with the circumstance put before its message.
func Prefix(circumstance string, err error) error {
	c := *From(err)
	c.Message = circumstance + ": " + c.Message
	return &c
}

// Summary is the message and the hint, without the problems.
func (e *Error) Summary() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + ": " + e.Hint
}

func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString(e.Summary())
	for _, p := range e.Problems {
		b.WriteString("\n  - " + p.String())
	}
	return b.String()
}

func (e *Error) Unwrap() error { return e.cause }

// From returns the fault in err's chain. A full disk becomes one wherever it
// struck; any other error becomes an Internal fault that hides its text.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return DiskFull.WithCause(err)
	}
	return New(Internal, "internal", "Gauntlet met an internal error").
		WithHint("the server's log has the details").WithCause(err)
}

// DiskFull is the fault for a write that found no room.
var DiskFull = New(Blocked, "disk_full", "the server's disk is full").
	WithHint("free some space in Gauntlet's data folder, then try again")

// Is reports whether err is a fault with the given code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}

// Retryable reports whether the same call might succeed later with nothing changed.
func Retryable(err error) bool {
	kind := From(err).Kind
	return kind == Busy || kind == Unavailable || kind == Internal
}
