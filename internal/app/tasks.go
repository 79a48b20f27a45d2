package app

import (
	"cmp"
	"context"
	"sync"
	"time"

	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
)

// A task is work that is repeated for as long as a server runs, or leads.
type task struct {
	name   string
	period time.Duration
	do     func(context.Context) error
}

// replicaTasks are those of every replica.
func (a *App) replicaTasks() []task {
	tasks := []task{
		{"note which engines are ready", 200 * time.Millisecond, a.fleet.Refresh},
		{"save the live figures", time.Second, a.battles.SaveLiveFigures},
	}
	if a.scope == EnginesOnly {
		return tasks
	}
	return append(tasks, task{"check the contestants' health", 2 * time.Second, a.battles.CheckHealth})
}

// leaderTasks are those of one replica at a time.
func (a *App) leaderTasks() []task {
	if a.scope == EnginesOnly {
		return append(a.runtimeTasks(), task{"settle the scorers", 500 * time.Millisecond, a.leases.SettleScorers})
	}
	return append(a.runtimeTasks(), []task{
		{"give up the engines of other runtimes", time.Second, a.fleet.Disown},
		{"apply verdicts and time limits", 500 * time.Millisecond, a.lifecycle.Tend},
		{"expire the battles", 2 * time.Second, a.battles.ExpireBattles},
		{"expire the swipes", 2 * time.Second, a.battles.ExpireTurns},
		{"expire the conversations", 2 * time.Second, a.battles.ExpireTexts},
		{"expire the comparisons", 2 * time.Second, a.comparisons.ExpireTexts},
		{"scrub the database", 500 * time.Millisecond, a.builder.DB.Scrub},
		{"refit the ratings", 50 * time.Millisecond, a.board.KeepRatings},
		{"forward the events", 250 * time.Millisecond, a.feed.Forward},
		{"sweep the sessions", time.Minute, a.sessions.Sweep},
	}...)
}

// runtimeTasks keep the engines and the artifacts as the holds call for. A cluster is asked less often than this machine.
func (a *App) runtimeTasks() (tasks []task) {
	round, sweep := 200*time.Millisecond, 2*time.Second
	if a.builder.Jobs != nil {
		round, sweep = time.Second, 10*time.Second
		tasks = append(tasks, task{"collect the uploader Jobs", 2 * time.Second, a.builder.CollectJobs})
	}
	for _, site := range a.fleet.Sites() {
		reconcile := func(ctx context.Context) error { return a.fleet.Reconcile(ctx, site) }
		tasks = append(tasks, task{"reconcile " + cmp.Or(site.Name, "the fleet"), round, reconcile})
	}
	return append(tasks, task{"sweep the artifacts", sweep, a.builder.Artifacts.Sweep})
}

// waitsForFullServer puts off a kind of job that a command's own server must not work.
func waitsForFullServer[J any](scope Scope, task func(context.Context, J) (job.Task, error)) func(context.Context, J) (job.Task, error) {
	if scope == Everything {
		return task
	}
	return func(context.Context, J) (job.Task, error) {
		return job.Task{Work: func(context.Context) error { return job.Wait("") }}, nil
	}
}

// runTasks repeats each task until ctx ends.
func (a *App) runTasks(ctx context.Context, tasks []task) {
	var running sync.WaitGroup
	for _, d := range tasks {
		running.Go(func() { a.repeat(ctx, d) })
	}
	running.Wait()
}

// repeat logs a failure once for as long as it stays the same. The job queue reports an outage.
func (a *App) repeat(ctx context.Context, d task) {
	tick := time.NewTicker(d.period)
	defer tick.Stop()
	for logged := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if err := d.do(ctx); err == nil {
			logged = ""
		} else if ctx.Err() == nil && !store.Interrupted(err) && err.Error() != logged {
			logged = err.Error()
			a.log.Error("cannot "+d.name, "err", err)
		}
	}
}
