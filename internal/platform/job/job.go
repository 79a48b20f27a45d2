// Package job is the durable queue: River on the store's own database, so that
// a job is enqueued in the same transaction as the change that calls for it.
// On PostgreSQL several replicas share it. Each works under a lease, one of them
// leads, and the work of one that dies or stalls passes to the rest.
package job

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"gauntlet/internal/platform/store"
)

// A Lane has workers of its own, so that slow jobs never keep quick ones waiting.
type Lane string

// The lanes.
const (
	Quick   Lane = "quick"
	Upload  Lane = "upload"
	Stress  Lane = "stress"
	Safety  Lane = "safety"
	Learn   Lane = "learn"
	Webhook Lane = "webhook"
)

// WebhookWorkers are enough for every webhook's whole backlog, so that none waits for a worker while another hangs.
const WebhookWorkers = river.QueueNumWorkersMax

// Config says which replica this is.
type Config struct {
	Home  string        // its host and data folder, which no two live replicas share
	Alone bool          // it can share the database with no other
	Lease time.Duration // after which a silent replica is taken for dead; zero for five seconds
}

// Queue enqueues jobs and runs them.
type Queue struct {
	db      *store.DB
	config  Config
	log     *slog.Logger
	client  *river.Client[*sql.Tx] // on PostgreSQL it only enqueues, and each term has its own
	workers *river.Workers

	enqueued chan struct{} // wakes the lookout, on SQLite

	listeners *pgxpool.Pool
	term      *term
	joined    bool
	working   sync.Map // the ids of the jobs that a worker has
}

// Open migrates River's tables and joins the replicas. Jobs can be enqueued at once, and run after [Queue.Run].
func Open(ctx context.Context, db *store.DB, config Config, log *slog.Logger) (q *Queue, err error) {
	config.Lease = cmp.Or(config.Lease, 5*time.Second)
	q = &Queue{db: db, config: config, log: log, workers: river.NewWorkers(), enqueued: make(chan struct{}, 1)}
	if err := migrate(ctx, db); err != nil {
		return nil, err
	}
	if q.client, err = q.newClient(ctx, driverFor(db), ""); err != nil || !db.Postgres() {
		return q, err
	}
	if q.listeners, err = db.NewListenerPool(ctx); err != nil {
		return nil, err
	}
	if q.term, err = q.join(ctx); err != nil {
		q.listeners.Close()
		return nil, err
	}
	q.joined = q.term.peers > 0
	return q, nil
}

// JoinedOthers reports whether other replicas were at work when this one was opened.
func (q *Queue) JoinedOthers() bool { return q.joined }

// Close leaves the replicas. If that fails, the lease runs out instead.
func (q *Queue) Close() error {
	if q.db.Postgres() {
		q.leave()
		q.listeners.Close()
	}
	return nil
}

func driverFor(db *store.DB) riverdriver.Driver[*sql.Tx] {
	if db.Postgres() {
		return riverdatabasesql.New(db.Pool())
	}
	return riversqlite.New(db.Pool())
}

func migrate(ctx context.Context, db *store.DB) error {
	migrator, err := rivermigrate.New(driverFor(db), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	return db.Migrating(ctx, func() error {
		if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
			return fmt.Errorf("migrate the job queue: %w", err)
		}
		return nil
	})
}

// newClient returns a client that logs nothing once lease has ended.
func (q *Queue) newClient(lease context.Context, driver riverdriver.Driver[*sql.Tx], id string) (*river.Client[*sql.Tx], error) {
	poll := 5 * time.Second // only in case a notice is lost: see lookout.go
	if !q.db.Postgres() {
		driver, poll = withLookout{driver, q}, time.Hour
	}
	return river.NewClient(driver, &river.Config{
		ID: id,
		Queues: map[string]river.QueueConfig{
			string(Quick):   {MaxWorkers: 8},
			string(Upload):  {MaxWorkers: 8},
			string(Stress):  {MaxWorkers: 8},
			string(Safety):  {MaxWorkers: 2},
			string(Learn):   {MaxWorkers: 1},
			string(Webhook): {MaxWorkers: WebhookWorkers},
		},
		Workers:             q.workers,
		Logger:              slog.New(quiet{q.log.Handler(), lease.Done()}),
		JobTimeout:          -1,     // a download or a stress check takes as long as it takes
		MaxAttempts:         10_000, // workers decide when to give up, since they must record it
		FetchCooldown:       10 * time.Millisecond,
		FetchPollInterval:   poll,
		SkipUnknownJobCheck: true, // a job may be enqueued where its worker is not registered
	})
}

// Enqueue adds a job that starts once tx commits.
func (q *Queue) Enqueue(ctx context.Context, tx store.Tx, lane Lane, args Args) error {
	_, err := q.client.InsertTx(ctx, tx.SQL, args, &river.InsertOpts{Queue: string(lane)})
	select {
	case q.enqueued <- struct{}{}:
	default:
	}
	return err
}

// Unfinished counts a lane's jobs that have not ended, and whose arguments have a field with that value.
func Unfinished(ctx context.Context, tx store.Tx, lane Lane, field, value string) (n int, err error) {
	err = tx.SQL.QueryRowContext(ctx, `
		select count(*) from river_job
		where state in ('available', 'retryable', 'running', 'scheduled') and queue = $1 and args ->> cast($2 as text) = $3`,
		string(lane), field, value).Scan(&n)
	return n, err
}

// Run works jobs until ctx ends, then cancels those that run and waits for them. It calls lead
// each time that this replica becomes the leader, with a context that ends when it no longer is.
// The contexts of jobs and of lead are fenced: see [store.Fenced].
func (q *Queue) Run(ctx context.Context, lead func(context.Context)) error {
	if q.db.Postgres() {
		q.serveTerms(ctx, lead)
		return nil
	}
	err := q.reclaim(ctx)
	if err == nil {
		err = q.client.Start(ctx)
	}
	if err == nil {
		lead(ctx)
		<-q.client.Stopped()
	} else if ctx.Err() == nil {
		return fmt.Errorf("start the job queue: %w", err)
	}
	return nil
}

// reclaim frees the jobs and the leadership of SQLite's one server, if it was killed.
// River itself never rescues a job that has no timeout. Being killed is not the job's
// fault, so it costs no attempt.
func (q *Queue) reclaim(ctx context.Context) error {
	return q.db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.SQL.ExecContext(ctx, `
			update river_job set state = 'available', attempt = attempt - 1 where state = 'running';
			delete from river_leader`)
		return err
	})
}
