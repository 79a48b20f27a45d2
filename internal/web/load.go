package web

import (
	"net/http"
	"sync/atomic"
	"time"

	"gauntlet/internal/platform/fault"
)

// lingering is how long the body of a refused request may go on arriving. To close on it at once would reset the connection, and lose the refusal.
const lingering = time.Second

// shed refuses a request at once while limit others are being answered. That bounds every wait behind
// it, such as for the database. Probes are let through, or a busy server would be restarted or lose its share.
func shed(next http.Handler, limit int) http.Handler {
	overloaded := fault.New(fault.Unavailable, "overloaded", "the server is answering %d requests already", limit).
		WithHint("try again shortly; its operator can add replicas, or raise limits.requests_at_once")
	var answering atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer answering.Add(-1)
		if answering.Add(1) <= int64(limit) || isProbe(r) {
			next.ServeHTTP(w, r)
			return
		}
		if r.ContentLength != 0 {
			w.Header().Set("Connection", "close")
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingering)) // it fails only on a closed connection
		}
		WriteProblem(w, overloaded)
	})
}

func isProbe(r *http.Request) bool {
	return r.ContentLength == 0 && (r.URL.Path == "/healthz" || r.URL.Path == "/readyz")
}
