package blob

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

var errSilent = errors.New("it has fallen silent")

// watchdog ends a request that moves no byte for a while. No deadline could do that, as a healthy one may take hours.
type watchdog struct {
	next        *http.Transport
	idleTimeout time.Duration
}

// A store may say nothing while it joins thousands of parts, and so gets this many times as long.
const joinTimeoutFactor = 6

func (w watchdog) RoundTrip(r *http.Request) (*http.Response, error) {
	idleTimeout := w.idleTimeout
	if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
		idleTimeout *= joinTimeoutFactor
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(idleTimeout, func() {
		w.next.CloseIdleConnections() // They are likely to be as dead as this one.
		cancel(errSilent)
	})
	moved := func() { timer.Reset(idleTimeout) }
	end := func() { timer.Stop(); cancel(nil) }

	r = r.WithContext(ctx)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = watched{ctx, r.Body, moved, func() {}}
	}
	response, err := w.next.RoundTrip(r)
	if err != nil {
		defer end()
		return nil, orSilent(ctx, err)
	}
	moved()
	response.Body = watched{ctx, response.Body, moved, end}
	return response, nil
}

type watched struct {
	ctx           context.Context
	body          io.ReadCloser
	moved, closed func()
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if w.ctx.Err() == nil {
		w.moved()
	}
	return n, orSilent(w.ctx, err)
}

func (w watched) Close() error {
	defer w.closed()
	return w.body.Close()
}

// orSilent names the silence if that caused err: HTTP/2 reports only that the request was cancelled.
func orSilent(ctx context.Context, err error) error {
	if err != nil && !errors.Is(err, io.EOF) && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}
