package app

import (
	"cmp"
	"context"
	"sync"
	"time"

	"gauntlet/internal/platform/store"
)

// A duty is work that is repeated for as long as a server runs, or leads.
type duty struct {
	name   string
	period time.Duration
	do     func(context.Context) error
}

// replicaDuties are those of every replica.
func (a *App) replicaDuties() []duty {
	return []duty{
		{"note which engines are ready", 200 * time.Millisecond, a.fleet.Refresh},
		{"check the contestants' health", 2 * time.Second, a.battles.CheckHealth},
	}
}

// leaderDuties are those of one replica at a time.
func (a *App) leaderDuties() []duty {
	return append(a.runtimeDuties(), []duty{
		{"give up the engines of other runtimes", time.Second, a.fleet.Disown},
		{"tend the submissions", 500 * time.Millisecond, a.lifecycle.Tend},
		{"expire the battles", 2 * time.Second, a.battles.ExpireBattles},
		{"expire the conversations", 2 * time.Second, a.battles.ExpireTexts},
		{"scrub the database", 500 * time.Millisecond, a.builder.DB.Scrub},
		{"keep the ratings", 50 * time.Millisecond, a.board.KeepRatings},
		{"pass the events on", 250 * time.Millisecond, a.feed.Forward},
		{"sweep the sessions", time.Minute, a.sessions.Sweep},
	}...)
}

// runtimeDuties keep the engines and the artifacts as the holds call for. A cluster is asked less often than this machine.
func (a *App) runtimeDuties() (duties []duty) {
	round, sweep := 200*time.Millisecond, 2*time.Second
	if a.builder.Jobs != nil {
		round, sweep = time.Second, 10*time.Second
		duties = append(duties, duty{"collect the uploader Jobs", 2 * time.Second, a.builder.CollectJobs})
	}
	for _, site := range a.fleet.Sites() {
		reconcile := func(ctx context.Context) error { return a.fleet.Reconcile(ctx, site) }
		duties = append(duties, duty{"reconcile " + cmp.Or(site.Name, "the fleet"), round, reconcile})
	}
	return append(duties, duty{"sweep the artifacts", sweep, a.builder.Artifacts.Sweep})
}

// perform repeats each duty until ctx ends.
func (a *App) perform(ctx context.Context, duties []duty) {
	var running sync.WaitGroup
	for _, d := range duties {
		running.Go(func() { a.repeat(ctx, d) })
	}
	running.Wait()
}

// repeat logs a failure once for as long as it stays the same. The job queue reports an outage.
func (a *App) repeat(ctx context.Context, d duty) {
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
