package job

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

const shortLease = time.Second

type errand struct{ Name string }

func (errand) Kind() string { return "errand" }

// A call is a job that has started. It goes on until it is given its result, even if its context ends.
type call struct {
	*river.Job[errand]
	ctx    context.Context
	result chan error
}

// replica is a running queue that hands its jobs and its reigns to the test.
type replica struct {
	*Queue
	calls  chan call
	reigns chan context.Context
	stop   func()
}

func open(t testing.TB, location string, config Config) (*Queue, error) {
	q, err := Open(t.Context(), storetest.Open(t, location), config, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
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
	r := &replica{Queue: q, calls: make(chan call, 10), reigns: make(chan context.Context, 10)}
	river.AddWorker(q.workers, river.WorkFunc(func(jobCtx context.Context, job *river.Job[errand]) error {
		c := call{job, jobCtx, make(chan error, 1)}
		r.calls <- c
		select {
		case err := <-c.result:
			return err
		case <-ctx.Done():
			<-jobCtx.Done()
			return jobCtx.Err()
		}
	}))
	ended := make(chan error)
	go func() {
		ended <- q.Run(ctx, func(ctx context.Context) {
			r.reigns <- ctx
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
	return r, <-r.calls, <-r.reigns
}

func wantTheSameErrand(t *testing.T, c call) {
	t.Helper()
	if c.Args.Name != "fetch" || c.Attempt != 1 || c.Queue != string(Stress) {
		t.Errorf("got %+v in the lane %s at attempt %d, want the same errand and lane at its first", c.Args, c.Queue, c.Attempt)
	}
}

func awaitNumber(t testing.TB, location, query string, want int64) {
	t.Helper()
	for storetest.Number(t, location, query) != want {
		time.Sleep(20 * time.Millisecond)
	}
}
