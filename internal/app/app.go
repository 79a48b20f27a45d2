// Package app wires Gauntlet together from its settings, and runs it. It is the
// only package that knows all the parts of the server.
package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/arena"
	"gauntlet/internal/artifact"
	"gauntlet/internal/checkpoint/hub"
	"gauntlet/internal/fleet"
	"gauntlet/internal/job"
	"gauntlet/internal/lifecycle"
	"gauntlet/internal/web"
)

// App is a server that is ready to run.
type App struct {
	URL      string // where this machine reaches it
	AdminKey string
	Folder   Folder

	log       *slog.Logger
	listener  net.Listener
	handler   http.Handler
	jobs      *job.Queue
	artifacts *artifact.Store
	fleet     *fleet.Fleet
	lifecycle *lifecycle.Lifecycle
	arena     *arena.Arena
	closers   []func() error
}

// Environment is what a server takes from its process rather than from its settings.
type Environment struct {
	AdminKey string // the first admin key; if empty, the one in the data folder is used or made
	Hub      hub.Config
	Log      *slog.Logger
}

// Open claims the data folder, the database and the address.
func Open(ctx context.Context, s settings.Settings, env Environment) (*App, error) {
	a := &App{log: env.Log}
	if err := a.wire(ctx, s, env); err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

// Run serves until ctx ends. Then it lets requests finish, stops the stages and
// the engines, and releases what Open claimed.
func (a *App) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, a.close()) }()
	// No engine outlives a server, so rows that say one is ready must be put right before anything reads them.
	if err := a.fleet.Reconcile(ctx); err != nil && ctx.Err() == nil {
		return err
	}

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return web.Serve(ctx, a.listener, a.handler, a.log) })
	parts.Go(func() error { return a.jobs.Run(ctx) })
	parts.Go(func() error { return a.arena.KeepRatings(ctx) })
	parts.Go(a.every(ctx, 200*time.Millisecond, "reconcile the fleet", a.fleet.Reconcile))
	parts.Go(a.every(ctx, 500*time.Millisecond, "tend the submissions", a.lifecycle.Tend))
	parts.Go(a.every(ctx, 2*time.Second, "sweep the data folder", a.artifacts.Sweep))
	parts.Go(a.every(ctx, 2*time.Second, "check the contestants' health", a.arena.CheckHealth))
	parts.Go(a.every(ctx, 2*time.Second, "expire the battles", a.arena.ExpireBattles))
	defer a.fleet.Wait()
	return parts.Wait()
}

// every repeats a duty until ctx ends. A failure is logged, once for as long as it stays the same.
func (a *App) every(ctx context.Context, period time.Duration, duty string, do func(context.Context) error) func() error {
	return func() error {
		tick := time.NewTicker(period)
		defer tick.Stop()
		for logged := ""; ; {
			select {
			case <-ctx.Done():
				return nil
			case <-tick.C:
			}
			if err := do(ctx); err == nil {
				logged = ""
			} else if ctx.Err() == nil && err.Error() != logged {
				logged = err.Error()
				a.log.Error("cannot "+duty, "err", err)
			}
		}
	}
}

func (a *App) onClose(release func() error) { a.closers = append(a.closers, release) }

func (a *App) close() (err error) {
	for _, release := range slices.Backward(a.closers) {
		err = errors.Join(err, release())
	}
	return err
}
