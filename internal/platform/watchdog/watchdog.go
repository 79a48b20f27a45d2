// Package watchdog gives HTTP requests an idle timeout: it ends one that moves no byte for a while.
// No deadline could do that, as a healthy transfer may take hours.
package watchdog

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// ErrSilent is the error of a request, or of a read of its response, that has timed out.
var ErrSilent = errors.New("it has fallen silent")

// Transport is Next with an idle timeout for each request.
type Transport struct {
	Next    http.RoundTripper
	Timeout func(*http.Request) time.Duration
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	timeout := t.Timeout(r)
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(timeout, func() {
		(&http.Client{Transport: t.Next}).CloseIdleConnections() // They are likely to be as dead as this one.
		cancel(ErrSilent)
	})
	moved := func() { timer.Reset(timeout) }
	end := func() { timer.Stop(); cancel(nil) }

	r = r.WithContext(ctx)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = watched{ctx, r.Body, func() {}, moved, func() {}}
	}
	response, err := t.Next.RoundTrip(r)
	if err != nil {
		defer end()
		return nil, orSilent(ctx, err)
	}
	// From here only the time inside a read counts, so that a slow disk is not taken for a silent server.
	timer.Stop()
	response.Body = watched{ctx, response.Body, moved, func() { timer.Stop() }, end}
	return response, nil
}

type watched struct {
	ctx                           context.Context
	body                          io.ReadCloser
	beforeRead, afterRead, closed func()
}

func (w watched) Read(p []byte) (int, error) {
	w.beforeRead()
	n, err := w.body.Read(p)
	if w.ctx.Err() == nil {
		w.afterRead()
	}
	return n, orSilent(w.ctx, err)
}

func (w watched) Close() error {
	defer w.closed()
	return w.body.Close()
}

// orSilent names the timeout if that caused err: HTTP/2 reports only that the request was cancelled.
func orSilent(ctx context.Context, err error) error {
	if err != nil && !errors.Is(err, io.EOF) && errors.Is(context.Cause(ctx), ErrSilent) {
		return ErrSilent
	}
	return err
}
