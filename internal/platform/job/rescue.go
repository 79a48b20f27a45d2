package job

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivertype"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
)

// An orphan is a job that is marked as running, and that no worker has. Its replica has died, or
// a connection broke as it was fetched or its end was reported. River rescues no job that has no timeout.
type orphan struct {
	ID        int64 `json:"id"`
	StartedAt int64 `json:"started_at"` // tells it from a later attempt
}

func orphanOf(row *rivertype.JobRow) orphan { return orphan{row.ID, row.AttemptedAt.UnixMicro()} }

// rescueJob replaces orphans with copies. It is a job because only a worker may end a running job.
type rescueJob struct {
	Orphans []orphan `json:"orphans"`
}

func (rescueJob) Kind() string { return "rescue" }

// watchForOrphans removes expired replicas until ctx ends. It looks for orphans whenever the replicas change, and every few heartbeats.
func (q *Queue) watchForOrphans(ctx context.Context) {
	var scanned []string
	var scannedAt time.Time
	idleSince := map[orphan]time.Time{}
	look := func() error {
		if err := q.removeExpired(ctx); err != nil {
			return err
		}
		ids, err := q.replicas(ctx)
		if err != nil || slices.Equal(ids, scanned) && time.Since(scannedAt) < 5*q.config.Heartbeat {
			return err
		}
		if idleSince, err = q.requestRescue(ctx, idleSince, time.Now()); err == nil {
			scanned, scannedAt = ids, time.Now()
		}
		return err
	}
	for logged := ""; ctx.Err() == nil; _ = retry.Sleep(ctx, q.config.Heartbeat/2) {
		if err := look(); err != nil && ctx.Err() == nil && !store.Interrupted(err) && err.Error() != logged {
			logged = err.Error()
			q.log.Error("cannot look for the jobs of dead replicas", "err", err)
		}
	}
}

// requestRescue enqueues a rescue if there are orphans. One of this replica's own jobs is an orphan
// once no worker has had it for a TTL, so the caller passes each call the idle jobs that the last returned.
func (q *Queue) requestRescue(ctx context.Context, wasIdle map[orphan]time.Time, now time.Time) (idle map[orphan]time.Time, err error) {
	running, err := list(river.NewJobListParams().States(rivertype.JobStateRunning), func(p *river.JobListParams) (*river.JobListResult, error) {
		return q.client.JobList(ctx, p)
	})
	if err != nil {
		return wasIdle, err
	}
	live, err := q.replicas(ctx) // after the jobs, so that it has every live replica that they name
	if err != nil {
		return wasIdle, err
	}
	idle = map[orphan]time.Time{}
	var rescue rescueJob
	for _, row := range running {
		o, owner := orphanOf(row), row.AttemptedBy[len(row.AttemptedBy)-1]
		if _, worked := q.working.Load(row.ID); owner == q.member.id && !worked {
			if idle[o] = wasIdle[o]; idle[o].IsZero() {
				idle[o] = now
			}
		}
		if since, ok := idle[o]; ok && now.Sub(since) >= q.config.TTL || !slices.Contains(live, owner) {
			rescue.Orphans = append(rescue.Orphans, o)
		}
	}
	if rescue.Orphans == nil {
		return idle, nil
	}
	return idle, q.db.Write(ctx, func(tx store.Tx) error { return q.Enqueue(ctx, tx, rescueLane, rescue) })
}

func (q *Queue) rescueTask(_ context.Context, rescue rescueJob) (Task, error) {
	work := func(ctx context.Context) error {
		for _, o := range rescue.Orphans {
			if err := q.db.Write(ctx, func(tx store.Tx) error { return q.replace(ctx, tx, o) }); err != nil {
				return err
			}
		}
		return nil
	}
	return Task{Work: work, Failed: func(context.Context, *fault.Error) error { return nil }}, nil // the next look asks again
}

// replace ends an orphan and enqueues its copy, which is charged no attempt. The copy has a
// new id, so a replica that wakes up and reports how the orphan ended changes nothing.
func (q *Queue) replace(ctx context.Context, tx store.Tx, o orphan) error {
	if err := tx.Lock(ctx, store.Replicas); err != nil { // every replica may have asked for this rescue
		return err
	}
	row, err := q.client.JobGetTx(ctx, tx.SQL, o.ID)
	if err != nil || row.State != rivertype.JobStateRunning || orphanOf(row) != o {
		return err
	}
	ended, err := river.JobCompleteTx[*riverdatabasesql.Driver, *sql.Tx](ctx, tx.SQL, &river.Job[rawArgs]{JobRow: row})
	if err != nil {
		return err
	}
	if ended.State != rivertype.JobStateCompleted || orphanOf(ended.JobRow) != o {
		return ErrStale // its replica reported on it just now
	}
	_, err = q.client.InsertManyTx(ctx, tx.SQL, []river.InsertManyParams{copyOf(row)})
	return err
}
