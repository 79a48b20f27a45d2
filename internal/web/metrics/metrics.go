// Package metrics is Prometheus's protocol, at /metrics, and the watch on requests that feeds it.
// Every label's values come from the code or from an operator, and none from another caller.
package metrics

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/web"
)

// Metrics is what is measured.
type Metrics struct {
	Auth    web.Auth
	DB      *store.DB
	Battles *battle.Battles
	Log     *slog.Logger
}

// Watch adds /metrics to mux, and returns a handler that serves mux and measures its requests.
func (m *Metrics) Watch(mux *web.Mux) http.Handler {
	requests := newWatch(mux, m.Log)
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		requests.total, requests.seconds, rowCollector{m.DB},
		counter("gauntlet_battles_total", "Battles with two replies that this replica has started.", m.Battles.Counts.Battles.Load),
		counter("gauntlet_votes_total", "Votes that this replica has taken, without repeats and imports.", m.Battles.Counts.Votes.Load),
	)
	byArena := prometheus.NewRegistry()
	byArena.MustRegister(arenaCollector{m.DB})
	// If the counting fails, the rest is still worth having.
	options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(m.Log.Handler(), slog.LevelWarn)}
	totals, withArenas := promhttp.HandlerFor(registry, options), promhttp.HandlerFor(prometheus.Gatherers{registry, byArena}, options)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		c, err := m.Auth.Admit(r, web.BearerKey(r), account.App, account.Developer)
		if err == nil && c.Arena != account.DefaultArena { // the figures are the whole server's
			err = c.Require(account.Operator)
		}
		if err != nil {
			web.WriteProblem(w, web.Report(m.Log, r.Pattern, err))
			return
		}
		if c.Operator() {
			withArenas.ServeHTTP(w, r)
		} else {
			totals.ServeHTTP(w, r)
		}
	})
	return requests
}

func counter(name, help string, read func() int64) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
}
