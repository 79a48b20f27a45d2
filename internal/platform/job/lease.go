package job

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// now is the database's clock, since those of the replicas may differ.
const now = "cast(extract(epoch from clock_timestamp()) * 1000 as bigint)"

var errReaped = errors.New("its lease ran out, and another replica took its work")

// A term is one spell of a replica's membership, under one id. Its row in the table
// replicas is its right to work: it is renewed at each beat, and deleted by whoever finds it expired.
type term struct {
	id    string
	peers int             // how many others there were when it began
	lease context.Context // ends, with the cause, once the row cannot be renewed
	end   func()          // stops renewing it
}

func (q *Queue) beat() time.Duration { return q.config.Lease / 5 }

// join begins a term. A rival, with which the database cannot be shared, either
// renews its lease, and this replica is refused, or is dead and is waited out.
func (q *Queue) join(ctx context.Context) (*term, error) {
	t := &term{id: rand.Text()}
	for first := int64(0); ; {
		var rival rival
		err := q.db.Write(ctx, func(tx store.Tx) (err error) {
			rival, err = q.enrol(ctx, tx, t)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case rival.expiresAt == 0:
			q.keep(ctx, t)
			return t, nil
		case first == 0:
			first = rival.expiresAt
		case rival.expiresAt > first:
			return nil, fault.New(fault.Conflict, "database_in_use",
				"another Gauntlet server (%s) is using this database, and one with runtime.kind = \"process\" cannot share it", rival.home).
				WithHint("stop it, give this one a database of its own, or give every replica another runtime.kind")
		}
		if !pause(ctx, q.beat()/4) {
			return nil, ctx.Err()
		}
	}
}

type rival struct {
	home      string
	expiresAt int64
}

// enrol adds the term's row, unless there is a rival. This replica's last term is known
// to be over and so, at its start, is any that had its home.
func (q *Queue) enrol(ctx context.Context, tx store.Tx, t *term) (r rival, err error) {
	predecessor, is := "home = $1", q.config.Home
	if q.term != nil {
		predecessor, is = "id = $1", q.term.id
	}
	if err := reap(ctx, tx, predecessor+" or "+expired, is); err != nil {
		return r, err
	}
	err = tx.SQL.QueryRowContext(ctx, "select home, expires_at from replicas where alone or $1 order by expires_at desc limit 1", q.config.Alone).
		Scan(&r.home, &r.expiresAt)
	if !store.Absent(err) {
		return r, err
	}
	return r, tx.SQL.QueryRowContext(ctx, `
		insert into replicas (id, home, alone, expires_at, format) values ($1, $2, $3, `+now+` + $4, $5)
		returning (select count(*) from replicas)`,
		t.id, q.config.Home, q.config.Alone, q.config.Lease.Milliseconds(), store.Format()).Scan(&t.peers)
}

// keep renews the term's lease in the background. It goes on after ctx ends, while jobs wind down.
func (q *Queue) keep(ctx context.Context, t *term) {
	lease, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	t.lease, t.end = lease, func() {
		lose(nil)
		<-stopped
	}
	go func() {
		defer close(stopped)
		lose(q.renew(lease, t.id))
	}()
}

// renew returns when it fails. It keeps one connection, so that a busy pool cannot delay it,
// and so that it notices any outage, after which nobody knows which of River's writes arrived.
func (q *Queue) renew(ctx context.Context, id string) error {
	conn, err := q.db.Pool().Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for pause(ctx, q.beat()) {
		ctx, cancel := context.WithTimeout(ctx, q.config.Lease)
		err := conn.QueryRowContext(ctx, "update replicas set expires_at = "+now+" + $2 where id = $1 returning id", id, q.config.Lease.Milliseconds()).
			Scan(new(string))
		cancel()
		if errors.Is(err, sql.ErrNoRows) {
			return errReaped
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// leave ends the term, and hands on whatever it still has.
func (q *Queue) leave() {
	q.term.end()
	ctx, cancel := context.WithTimeout(context.Background(), q.config.Lease)
	defer cancel()
	_ = q.db.Write(ctx, func(tx store.Tx) error { return reap(ctx, tx, "id = $1", q.term.id) })
}

// pause reports whether it slept for all of d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
