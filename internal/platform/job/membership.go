package job

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/store"
)

const (
	now     = "cast(extract(epoch from clock_timestamp()) * 1000 as bigint)" // the database's clock, since those of the replicas may differ
	expired = "expires_at < " + now
)

var errExpired = errors.New("it was silent for too long, and another replica took its work")

// A membership is a replica's right to work. On PostgreSQL it is a row of the table replicas, which is renewed
// at each heartbeat and deleted by whoever finds it expired. A replica that loses it joins again under a new id.
type membership struct {
	id    string          // ids sort in the order of joining
	peers int             // how many others there were when it began
	alive context.Context // ends, with the cause, once the row cannot be renewed
	end   func()          // stops renewing it
}

// holds is the fence of a replica's jobs and duties. A key share lock keeps a row from being deleted, but not from being renewed.
func (m *membership) holds(ctx context.Context, tx store.Tx) (holds bool, err error) {
	err = tx.SQL.QueryRowContext(ctx, "select exists (select from replicas where id = $1 for key share)", m.id).Scan(&holds)
	return holds, err
}

// A conflict is a replica with which the database cannot be shared.
type conflict struct {
	home      string
	expiresAt int64
}

// join begins a membership. A conflicting replica either renews its own, and this one is refused, or is dead and is waited out.
func (q *Queue) join(ctx context.Context) (*membership, error) {
	m := new(membership)
	for first := int64(0); ; {
		var other conflict
		err := q.db.Write(ctx, func(tx store.Tx) (err error) {
			other, err = q.insertReplica(ctx, tx, m)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case other.expiresAt == 0:
			q.keepAlive(ctx, m)
			return m, nil
		case first == 0:
			first = other.expiresAt
		case other.expiresAt > first:
			return nil, fault.New(fault.Conflict, "database_in_use",
				"another Gauntlet server (%s) is using this database, and one with runtime.kind = \"process\" cannot share it", other.home).
				WithHint("stop it, give this one a database of its own, or give every replica another runtime.kind")
		}
		if err := retry.Sleep(ctx, q.config.Heartbeat/4); err != nil {
			return nil, err
		}
	}
}

// rejoin ends the membership, and tries until it has a new one or ctx ends.
func (q *Queue) rejoin(ctx context.Context) {
	q.member.end()
	for logged := ""; retry.Sleep(ctx, q.config.Heartbeat/2) == nil; {
		m, err := q.join(ctx)
		if err == nil {
			q.member = m
			q.log.Info("this replica is at work again")
			return
		}
		if ctx.Err() == nil && !store.Interrupted(err) && err.Error() != logged {
			logged = err.Error()
			q.log.Error("this replica cannot join the others", "err", err)
		}
	}
}

// insertReplica adds the membership's row, unless there is a conflict. This replica's last
// membership is known to be over and so, at its start, is any that had its home.
func (q *Queue) insertReplica(ctx context.Context, tx store.Tx, m *membership) (c conflict, err error) {
	previous, is := "home = $1", q.config.Home
	if q.member != nil {
		previous, is = "id = $1", q.member.id
	}
	if err := deleteReplicas(ctx, tx, previous+" or "+expired, is); err != nil {
		return c, err
	}
	err = tx.SQL.QueryRowContext(ctx, "select home, expires_at from replicas where alone or $1 order by expires_at desc limit 1", q.config.Alone).
		Scan(&c.home, &c.expiresAt)
	if !store.Absent(err) {
		return c, err
	}
	number, err := tx.NextNumber(ctx, "replicas")
	if err != nil {
		return c, err
	}
	m.id = fmt.Sprintf("%012d%s", number, rand.Text()) // a restored counter may repeat a number
	return c, tx.SQL.QueryRowContext(ctx, `
		insert into replicas (id, home, alone, expires_at, format) values ($1, $2, $3, `+now+` + $4, $5)
		returning (select count(*) from replicas)`,
		m.id, q.config.Home, q.config.Alone, q.config.TTL.Milliseconds(), store.Format()).Scan(&m.peers)
}

// keepAlive renews the membership in the background. It goes on after ctx ends, while jobs wind down.
func (q *Queue) keepAlive(ctx context.Context, m *membership) {
	alive, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	m.alive, m.end = alive, func() {
		lose(nil)
		<-stopped
	}
	go func() {
		defer close(stopped)
		lose(q.renew(alive, m.id))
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
	for retry.Sleep(ctx, q.config.Heartbeat) == nil {
		ctx, cancel := context.WithTimeout(ctx, q.config.TTL)
		err := conn.QueryRowContext(ctx, "update replicas set expires_at = "+now+" + $2 where id = $1 returning id", id, q.config.TTL.Milliseconds()).
			Scan(new(string))
		cancel()
		if errors.Is(err, sql.ErrNoRows) {
			return errExpired
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// leave ends the membership. If its row cannot be deleted, that expires instead.
func (q *Queue) leave() {
	q.member.end()
	ctx, cancel := context.WithTimeout(context.Background(), q.config.TTL)
	defer cancel()
	_ = q.db.Write(ctx, func(tx store.Tx) error { return deleteReplicas(ctx, tx, "id = $1", q.member.id) })
}

// removeExpired spares this replica: one that is late, and that no other has removed, may carry on.
func (q *Queue) removeExpired(ctx context.Context) error {
	if !q.db.Postgres() {
		return nil
	}
	return q.db.Write(ctx, func(tx store.Tx) error { return deleteReplicas(ctx, tx, "id <> $1 and "+expired, q.member.id) })
}

func deleteReplicas(ctx context.Context, tx store.Tx, condition, arg string) error {
	if err := tx.Lock(ctx, store.Replicas); err != nil {
		return err
	}
	_, err := tx.SQL.ExecContext(ctx, "delete from replicas where "+condition, arg) //nolint:gosec // Conditions are constants.
	return err
}

// replicas returns the id of each member, oldest first.
func (q *Queue) replicas(ctx context.Context) ([]string, error) {
	if !q.db.Postgres() {
		return []string{q.member.id}, nil
	}
	var ids string
	err := q.db.Pool().QueryRowContext(ctx, `select coalesce(string_agg(id, ' ' order by id collate "C"), '') from replicas`).Scan(&ids)
	return strings.Fields(ids), err
}
