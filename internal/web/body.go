package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

// MaxBody is the most bytes that a request may carry, unless it brings a character's card or a comparison.
const MaxBody = 4 << 20

// MaxComparison is the most bytes that a comparison's prompts and ready replies may have together.
const MaxComparison = 64 << 20

// bodyTime is how long such a request may take to arrive.
const bodyTime = 30 * time.Second

// BodyLimit is how large a request's body may be, and how long it may take to arrive.
type BodyLimit struct {
	Bytes int64
	Time  time.Duration
}

// BodyLimitOf returns the limit at a route. A route that may take more than [MaxBody] admits its caller before it reads.
func BodyLimitOf(method, path string) BodyLimit {
	if method == http.MethodPost && (path == "/api/v1/characters" || path == "/characters/import") {
		const formParts = 64 << 10
		return BodyLimit{Bytes: card.MaxArchive + formParts, Time: 10 * time.Minute}
	}
	if method == http.MethodPost && (path == "/api/v1/comparisons" || path == "/api/v1/comparisons/plan") {
		return BodyLimit{Bytes: MaxComparison, Time: 2 * time.Minute}
	}
	return BodyLimit{Bytes: MaxBody, Time: bodyTime}
}

// Unread returns the fault for a body that err kept from being read.
func Unread(err error) *fault.Error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(fault.TooLarge, "body_too_large", "the request is over the limit of %d MiB", over.Limit>>20).WithHint("send less")
	}
	return fault.New(fault.Invalid, "invalid_request", "the request did not arrive whole").WithHint("send it again").WithCause(err)
}

// ReadBody returns a request's whole body.
func ReadBody(r *http.Request) ([]byte, error) {
	const trusted = 32 << 10 // of a length that is only announced
	body := bytes.NewBuffer(make([]byte, 0, min(max(0, r.ContentLength), trusted)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return nil, Unread(err)
	}
	return body.Bytes(), nil
}

// Upload is a body that is read as it arrives. It fails with the fault from [Unread].
type Upload struct{ Body io.Reader }

func (u Upload) Read(p []byte) (int, error) {
	n, err := u.Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, Unread(err)
	}
	return n, err
}

// ParseForm reads a posted form, so that every value of it is whole and is text. It leaves an upload unread.
func ParseForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return Unread(err)
	}
	return checkText(r.PostForm)
}

// checkQuery refuses what net/url would drop in silence, which would turn a filter off, and what is not text.
func checkQuery(query string) error {
	if query == "" {
		return nil
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return fault.New(fault.Invalid, "invalid_request", "the query in the address cannot be read").WithHint("write %% as %%25, and ; as %%3B")
	}
	return checkText(values)
}

func checkText(values url.Values) error {
	for name, texts := range values {
		if !plaintext.Valid(strings.Join(texts, " ")) {
			return fault.New(fault.Invalid, "invalid_request", "%.40q is not text", name).WithHint("send UTF-8, with no NUL character")
		}
	}
	return nil
}
