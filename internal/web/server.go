// Package web is what Gauntlet's protocols share: the listener with its limits,
// authentication, and the mapping from faults to HTTP. Each
// protocol is a package below it, and holds no rules of its own.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/plaintext"
)

const (
	shutdownGrace = 3 * time.Second  // for requests in flight to finish when the server stops
	writeTimeout  = 30 * time.Second // with a client that has stopped reading its answer
	// quietPerRequest leaves room for the pools of many clients, most of whose connections are idle.
	quietPerRequest = 4
)

// Listen opens the address.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fault.New(fault.Blocked, "address_in_use", "another program is listening on %s", address).
			WithHint("stop it, or choose another address with --listen")
	case err != nil:
		return nil, fault.New(fault.Invalid, "bad_address", "cannot listen on %q (%v)", address, err).
			WithHint("give --listen a host and a port, as in 127.0.0.1:8420")
	}
	return listener, nil
}

// Serve answers requests, up to so many at once, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, atOnce int, log *slog.Logger) error {
	clients := &connections{Listener: listener, maxQuiet: quietPerRequest * atOnce}
	server := &http.Server{
		Handler:           guard(shed(handler, atOnce)),
		ConnState:         clients.track,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       bodyTime,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(clients) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// guard refuses what no route should see: another site's form posts, oversized
// bodies, and addresses that a database could not store.
func guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		limit := BodyLimitOf(r.Method, r.URL.Path)
		switch badQuery := checkQuery(r.URL.RawQuery); {
		case crossOrigin.Check(r) != nil:
			WriteProblem(w, fault.New(fault.Forbidden, "cross_site", "a page on another site may not send this request").
				WithHint("call Gauntlet from your app's server"))
		case r.ContentLength > limit.Bytes && !wantsPage(r): // for a person, the route meets the limit as it reads, and answers with a page
			WriteProblem(w, Unread(&http.MaxBytesError{Limit: limit.Bytes}))
		case !plaintext.Valid(r.URL.Path):
			WriteProblem(w, ErrNoRoute)
		case badQuery != nil:
			WriteProblem(w, badQuery)
		default:
			if limit.Time > bodyTime {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(limit.Time)) // it fails only on a closed connection
			}
			// This leaves r's own body in place. Otherwise net/http waits for an unread body before it sends a refusal.
			http.MaxBytesHandler(next, limit.Bytes).ServeHTTP(w, r)
		}
	})
}

func wantsPage(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Accept"), "text/html") }

// Health adds /healthz, which answers while the process runs, and /readyz, which answers while ready does.
func Health(mux *Mux, ready func(context.Context) error) {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if ready(r.Context()) != nil {
			WriteProblem(w, fault.New(fault.Unavailable, "not_ready", "the database does not answer").WithHint("check that it runs"))
			return
		}
		ok(w, r)
	})
}
