// Package job runs background jobs. They are stored by River in the store's own database, so a job is
// enqueued in the same transaction as the change that calls for it. One runner gives every job its waits, retries and
// stale checks: see [Task]. On PostgreSQL several replicas share the queue, the oldest leads, and the
// work of one that dies or stalls passes to the rest.
package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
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
	"github.com/riverqueue/river/rivertype"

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
	Compare Lane = "compare"
	Webhook Lane = "webhook"

	rescueLane Lane = "rescue"
)

// WebhookWorkers are enough for every webhook's whole backlog, so that none waits for a worker while another hangs.
const WebhookWorkers = river.QueueNumWorkersMax

// River hears of a new job at once, but must poll to find that one which was put off has come due.
var lanes = map[string]river.QueueConfig{
	string(Quick):      {MaxWorkers: 8, FetchPollInterval: CheckInterval},
	string(Upload):     {MaxWorkers: 8, FetchPollInterval: CheckInterval},
	string(Stress):     {MaxWorkers: 8, FetchPollInterval: CheckInterval},
	string(Safety):     {MaxWorkers: 2, FetchPollInterval: CheckInterval},
	string(Learn):      {MaxWorkers: 1, FetchPollInterval: time.Second},
	string(Compare):    {MaxWorkers: 4, FetchPollInterval: time.Second},
	string(Webhook):    {MaxWorkers: WebhookWorkers, FetchPollInterval: time.Second},
	string(rescueLane): {MaxWorkers: 1, FetchPollInterval: time.Second},
}

const (
	maxAttempts   = 10_000 // the runner decides when to give up, since the job must record it
	fetchCooldown = 10 * time.Millisecond
)

// Config says which replica this is.
type Config struct {
	Home  string // its host and data folder, which no two live replicas share
	Alone bool   // it can share the database with no other

	Heartbeat time.Duration // between renewals of its membership; zero for one second
	TTL       time.Duration // after which a silent replica is taken for dead; zero for five seconds
}

type riverClient = river.Client[*sql.Tx]

// Queue enqueues jobs and runs them.
type Queue struct {
	db      *store.DB
	config  Config
	log     *slog.Logger
	client  *riverClient // only enqueues and reads: each membership has its own to work jobs
	workers *river.Workers

	listeners *pgxpool.Pool
	member    *membership
	joined    bool
	working   sync.Map // the ids of the jobs that a worker has
}

// Open migrates River's tables and joins the replicas. Jobs can be enqueued at once, and run after [Queue.Run].
func Open(ctx context.Context, db *store.DB, config Config, log *slog.Logger) (q *Queue, err error) {
	config.Heartbeat, config.TTL = cmp.Or(config.Heartbeat, time.Second), cmp.Or(config.TTL, 5*time.Second)
	q = &Queue{db: db, config: config, log: log, workers: river.NewWorkers()}
	Register(q, Policy{Attempts: 1, Delay: time.Second}, q.rescueTask)
	if err := migrate(ctx, db); err != nil {
		return nil, err
	}
	q.client, err = river.NewClient(driverFor(db), &river.Config{
		MaxAttempts: maxAttempts, FetchCooldown: fetchCooldown, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	if !db.Postgres() { // the data folder's lock makes this the only server
		q.member = &membership{id: rand.Text(), alive: context.Background()}
		return q, nil
	}
	if q.listeners, err = db.NewListenerPool(ctx); err != nil {
		return nil, err
	}
	if q.member, err = q.join(ctx); err != nil {
		q.listeners.Close()
		return nil, err
	}
	q.joined = q.member.peers > 0
	return q, nil
}

// JoinedOthers reports whether other replicas were at work when this one was opened.
func (q *Queue) JoinedOthers() bool { return q.joined }

// Close leaves the replicas.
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

// Enqueue adds a job that starts once tx commits.
func (q *Queue) Enqueue(ctx context.Context, tx store.Tx, lane Lane, args Args) error {
	_, err := q.client.InsertTx(ctx, tx.SQL, args, &river.InsertOpts{Queue: string(lane)})
	return err
}

// Unfinished returns the arguments of the jobs of one type that have not ended.
func Unfinished[A Args](ctx context.Context, q *Queue, tx store.Tx) ([]A, error) {
	var kind A
	rows, err := listTx(ctx, q.client, tx.SQL, unfinished().Kinds(kind.Kind()))
	all := make([]A, len(rows))
	for i, row := range rows {
		err = cmp.Or(err, json.Unmarshal(row.EncodedArgs, &all[i]))
	}
	return all, err
}

func unfinished() *river.JobListParams {
	return river.NewJobListParams().States(rivertype.JobStateAvailable, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled)
}

func listTx(ctx context.Context, client *riverClient, tx *sql.Tx, params *river.JobListParams) ([]*rivertype.JobRow, error) {
	return list(params, func(p *river.JobListParams) (*river.JobListResult, error) { return client.JobListTx(ctx, tx, p) })
}

// list returns the jobs of every page, oldest first.
func list(params *river.JobListParams, page func(*river.JobListParams) (*river.JobListResult, error)) (rows []*rivertype.JobRow, err error) {
	const size = 1000
	for params = params.OrderBy(river.JobListOrderByID, river.SortOrderAsc).First(size); ; {
		got, err := page(params)
		if err != nil {
			return nil, err
		}
		if rows = append(rows, got.Jobs...); len(got.Jobs) < size {
			return rows, nil
		}
		params = params.After(got.LastCursor)
	}
}
