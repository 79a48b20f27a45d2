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

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/lifecycle"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/serving/pipeline"
	"gauntlet/internal/web"
	"gauntlet/internal/webhook"
)

// App is a server that is ready to run.
type App struct {
	URL      string // where this machine reaches it
	AdminKey string // empty if it joined other replicas, and does not know theirs
	Folder   Folder
	Routes   []string // the pattern of each

	alone       bool // no other replica may share the database
	scope       Scope
	log         *slog.Logger
	listener    net.Listener
	handler     http.Handler
	atOnce      int // the most requests that it answers
	jobs        *job.Queue
	runtime     settings.Runtime // zero unless engines may run on this machine
	builder     *pipeline.Builder
	fleet       *fleet.Fleet
	leases      *lease.Leases
	lifecycle   *lifecycle.Lifecycle
	arenas      *arena.Arenas
	battles     *battle.Battles
	board       *leaderboard.Board
	comparisons *comparison.Comparisons
	feed        *webhook.Feed
	sessions    *account.Sessions
	closers     []func() error
}

// Environment is what a server takes from its process rather than from its settings.
type Environment struct {
	AdminKey string // the first admin key; if empty, the one in the data folder is used or made
	Hub      hub.Config
	Log      *slog.Logger
	Scope    Scope
}

// Scope is how much of a server's work is done. A command's own server does less, since it may not have the arena's usual settings.
type Scope int

// The scopes.
const (
	Everything   Scope = iota
	EnginesOnly        // it runs jobs and engines, but decides no trial and deactivates nothing
	RequestsOnly       // it starts no job or engine, and other commands do not find it
)

// Open claims the data folder, the database and the address.
func Open(ctx context.Context, s settings.Settings, env Environment) (*App, error) {
	a := &App{scope: env.Scope, log: env.Log, atOnce: s.Limits.RequestsAtOnce}
	if err := a.wire(ctx, s, env); err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

// Run serves until ctx ends. Then it lets requests finish, stops the stages and
// the engines, and releases what Open claimed.
func (a *App) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, a.close()) }()
	if err := a.comparisons.ForgetAgain(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	if a.scope == RequestsOnly {
		return web.Serve(ctx, a.listener, a.handler, a.atOnce, a.log)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer a.fleet.Wait()
	defer cancel()
	// No engine outlives a server that is alone, so rows that say one is ready must be put right before anything reads them.
	for _, site := range a.fleet.Sites() {
		if !a.alone {
			break
		}
		if err := a.fleet.Reconcile(ctx, site); err != nil && ctx.Err() == nil {
			return err
		}
	}

	if a.scope == Everything {
		if err := a.arenas.RejudgeTrials(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return web.Serve(ctx, a.listener, a.handler, a.atOnce, a.log) })
	parts.Go(func() error {
		return a.jobs.Run(ctx, func(ctx context.Context) { a.runTasks(ctx, a.leaderTasks()) })
	})
	parts.Go(func() error {
		a.runTasks(ctx, a.replicaTasks())
		return nil
	})
	parts.Go(func() error {
		if warning := GPUWarning(ctx, a.runtime); warning != "" {
			a.log.WarnContext(ctx, "a GPU is not used", "why", warning)
		}
		return nil
	})
	err = parts.Wait()
	_ = a.battles.SaveLiveFigures(ctx) // a second's worth is no reason to fail a stop
	return err
}

func (a *App) onClose(release func() error) { a.closers = append(a.closers, release) }

func (a *App) close() (err error) {
	for _, release := range slices.Backward(a.closers) {
		err = errors.Join(err, release())
	}
	return err
}
