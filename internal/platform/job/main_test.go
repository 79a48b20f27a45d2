package job

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

type errand struct{ Name string }

func (errand) Kind() string { return "errand" }

// A call is a job that has started. It goes on until it is given its result, even if its context ends.
type call struct {
	ctx    context.Context
	args   errand
	result chan error
}

// replica is a running queue that hands the test its jobs, the contexts in which it leads, and its log.
type replica struct {
	*Queue
	calls  chan call
	leads  chan context.Context
	failed chan *fault.Error
	stop   func()
}

// logSignal is a log that reports when a replica has joined again.
type logSignal struct {
	slog.Handler
	rejoined chan struct{}
}

func (h logSignal) Handle(ctx context.Context, r slog.Record) error {
	if r.Message == "this replica is at work again" {
		select {
		case h.rejoined <- struct{}{}:
		default:
		}
	}
	return h.Handler.Handle(ctx, r)
}

func (q *Queue) awaitRejoin() { <-q.log.Handler().(logSignal).rejoined }

// open gives a replica a membership that only the test makes expire, unless config says otherwise.
func open(t testing.TB, location string, config Config) (*Queue, error) {
	config.Heartbeat, config.TTL = cmp.Or(config.Heartbeat, 50*time.Millisecond), cmp.Or(config.TTL, time.Hour)
	log := slog.New(logSignal{slog.NewTextHandler(t.Output(), nil), make(chan struct{}, 1)})
	q, err := Open(t.Context(), storetest.Open(t, location), config, log)
	if err == nil {
		t.Cleanup(func() { _ = q.Close() })
	}
	return q, err
}

func run(t testing.TB, location string, config Config) *replica {
	t.Helper()
	q, err := open(t, location, config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	r := &replica{Queue: q, calls: make(chan call, 10), leads: make(chan context.Context, 10), failed: make(chan *fault.Error, 10)}
	Register(q, Policy{Attempts: 2, Delay: 100 * time.Millisecond}, func(_ context.Context, args errand) (Task, error) {
		work := func(jobCtx context.Context) error {
			c := call{jobCtx, args, make(chan error, 1)}
			r.calls <- c
			select {
			case err := <-c.result:
				return err
			case <-ctx.Done():
				<-jobCtx.Done()
				return jobCtx.Err()
			}
		}
		return Task{Work: work, Failed: func(_ context.Context, cause *fault.Error) error {
			r.failed <- cause
			return nil
		}}, nil
	})
	ended := make(chan error)
	go func() {
		ended <- q.Run(ctx, func(ctx context.Context) {
			r.leads <- ctx
			<-ctx.Done()
		})
	}()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		_ = q.Close()
	})
	t.Cleanup(r.stop)
	return r
}

func (q *Queue) send(t testing.TB, name string) {
	t.Helper()
	if err := q.db.Write(t.Context(), func(tx store.Tx) error { return q.Enqueue(t.Context(), tx, Stress, errand{name}) }); err != nil {
		t.Fatal(err)
	}
}

// busy returns a replica that leads, and is in the middle of a job.
func busy(t testing.TB, location string, config Config) (*replica, call, context.Context) {
	r := run(t, location, config)
	r.send(t, "fetch")
	return r, <-r.calls, <-r.leads
}

// running returns the jobs that are marked as running.
func (r *replica) running(t *testing.T) []*rivertype.JobRow {
	t.Helper()
	got, err := r.client.JobList(t.Context(), river.NewJobListParams().States(rivertype.JobStateRunning).Kinds("errand"))
	if err != nil {
		t.Fatal(err)
	}
	return got.Jobs
}

// next returns the replica's next call, which must be the errand that busy sent, with so many failures behind it.
func (r *replica) next(t *testing.T, failures int) call {
	t.Helper()
	c := <-r.calls
	rows := r.running(t)
	if row := rows[len(rows)-1]; c.args.Name != "fetch" || historyOf(row).Failures != failures || row.Queue != string(Stress) {
		t.Errorf("got %+v in the lane %s after %d failures, want the same errand and lane after %d", c.args, row.Queue, historyOf(row).Failures, failures)
	}
	return c
}

// expire makes the replica at a home look as if it had been silent for its TTL.
func expire(t *testing.T, location, home string) {
	t.Helper()
	storetest.Number(t, location, "update replicas set expires_at = 1 where home = '"+home+"' returning 1")
}

func exec(t *testing.T, db *store.DB, statement string) {
	t.Helper()
	if _, err := db.Pool().ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}
