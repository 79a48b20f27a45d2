package job

import (
	"context"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// Args are a job's arguments, which are stored as JSON. Kind names its worker. Neither may change once released.
type Args interface{ Kind() string }

// Register has open make the task for each attempt at a job of its type. Call it before [Queue.Run].
func Register[A Args](q *Queue, policy Policy, open func(context.Context, A) (Task, error)) {
	river.AddWorker(q.workers, &worker[A]{queue: q, policy: policy, open: open})
}

// worker connects the runner to River.
type worker[A Args] struct {
	river.WorkerDefaults[A]

	queue  *Queue
	policy Policy
	open   func(context.Context, A) (Task, error)
}

func (w *worker[A]) Work(ctx context.Context, job *river.Job[A]) error {
	w.queue.working.Store(job.ID, true)
	defer w.queue.working.Delete(job.ID)
	past := historyOf(job.JobRow)
	a := attempt{number: past.Failures + 1, enqueued: past.Enqueued, policy: w.policy, log: w.queue.log.With("job", job.Kind, "args", string(job.EncodedArgs))}
	next := a.run(ctx, func(ctx context.Context) (Task, error) {
		if err := w.queue.db.Confirm(ctx); err != nil { // a replica that was taken for dead starts nothing
			return Task{}, err
		}
		return w.open(ctx, job.Args)
	})
	if next.again {
		return river.JobSnooze(next.delay)
	}
	return next.err
}

func (w *worker[A]) NextRetry(job *river.Job[A]) time.Time {
	return time.Now().Add(w.policy.Backoff(historyOf(job.JobRow).Failures + 1))
}

// history is what the copy of a job keeps of the original, in its metadata.
type history struct {
	Failures int       `json:"failures"`
	Enqueued time.Time `json:"enqueued"`
}

// historyOf does not count an attempt that is still running.
func historyOf(row *rivertype.JobRow) history {
	h := history{Enqueued: row.CreatedAt}
	_ = json.Unmarshal(row.Metadata, &h) // an original has none
	h.Failures += row.Attempt
	if row.State == rivertype.JobStateRunning {
		h.Failures--
	}
	return h
}
