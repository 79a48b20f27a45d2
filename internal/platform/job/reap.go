package job

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"gauntlet/internal/platform/store"
)

const expired = "expires_at < " + now

// freeJobs replaces each job whose replica is gone with a copy, at no cost in attempts. The copy
// has a new id, so a replica that wakes up and reports how the job ended changes nothing.
const freeJobs = `
	with orphans as (
		delete from river_job
		where state = 'running' and attempted_by[cardinality(attempted_by)] not in (select id from replicas)
		returning *
	)
	insert into river_job (kind, args, queue, priority, max_attempts, attempt, errors, metadata, created_at, scheduled_at)
	select kind, args, queue, priority, max_attempts, attempt - 1, errors, metadata, created_at, scheduled_at from orphans`

// freeLeadership resigns for a leader that is gone, with the notice that has River's clients elect another at once.
const freeLeadership = `
	with gone as (delete from river_leader where leader_id not in (select id from replicas) returning leader_id)
	select pg_notify(current_schema() || '.river_leadership', json_build_object('leader_id', leader_id, 'action', 'resigned')::text)
	from gone`

// reap deletes the replicas that meet a condition on arg. Then it frees all that belongs to no replica,
// which includes what the client of one that was reaped before has taken since.
func reap(ctx context.Context, tx store.Tx, condition, arg string) error {
	if err := tx.Lock(ctx, store.Replicas); err != nil {
		return err
	}
	if _, err := tx.SQL.ExecContext(ctx, "delete from replicas where "+condition, arg); err != nil { //nolint:gosec // Conditions are constants.
		return err
	}
	_, err := tx.SQL.ExecContext(ctx, freeJobs+";"+freeLeadership)
	return err
}

// reapOthers runs until ctx ends. A replica that is late, and that nobody has reaped, may carry on.
func (q *Queue) reapOthers(ctx context.Context, t *term) {
	for pause(ctx, q.beat()/2) {
		err := q.db.Write(ctx, func(tx store.Tx) error { return reap(ctx, tx, "id <> $1 and "+expired, t.id) })
		if err != nil && ctx.Err() == nil && !store.Interrupted(err) {
			q.log.Error("cannot look for dead replicas", "err", err)
			pause(ctx, q.config.Lease)
		}
	}
}

// disownLost hands the reapers those of the term's jobs that no worker has had for a whole lease. River leaves
// a job running for ever if one connection breaks as the job is fetched, or as its end is reported.
func (q *Queue) disownLost(ctx context.Context, t *term) {
	const ours = "state = 'running' and attempted_by[cardinality(attempted_by)] = $1"
	type attempt struct {
		ID int64     `json:"id"`
		At time.Time `json:"attempted_at"`
	}
	var suspects []attempt
	for pause(ctx, q.config.Lease) {
		var encoded []byte
		var running []attempt
		err := q.db.Pool().QueryRowContext(ctx, "select json_agg(j) from (select id, attempted_at from river_job where "+ours+") as j", t.id).Scan(&encoded)
		if err == nil && encoded != nil && json.Unmarshal(encoded, &running) != nil {
			continue
		}
		running = slices.DeleteFunc(running, func(a attempt) bool {
			_, worked := q.working.Load(a.ID)
			return worked
		})
		for _, a := range running {
			if slices.ContainsFunc(suspects, func(s attempt) bool { return s.ID == a.ID && s.At.Equal(a.At) }) {
				// If this fails, the next round tries again.
				_, _ = q.db.Pool().ExecContext(ctx, "update river_job set attempted_by = '{lost}' where "+ours+" and id = $2 and attempted_at = $3", t.id, a.ID, a.At)
			}
		}
		suspects = running
	}
}
