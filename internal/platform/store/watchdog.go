package store

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"gauntlet/internal/platform/retry"
)

// A probe that goes unanswered for silentTicks means that the server is silent. Ticks are counted
// and not timed, so that a process that was paused or starved does not blame the server.
const (
	probeTick   = 250 * time.Millisecond
	silentTicks = 12
)

var errSilent = errors.New("the server is silent")

// A connWatchdog watches all the connections to one PostgreSQL server. TCP takes minutes to notice
// that a peer has gone silent, so it probes the server, and while it gets
// no answer it closes every connection and refuses new ones.
type connWatchdog struct {
	close func()

	mu         sync.Mutex
	up         context.Context // ends when the server falls silent
	closeConns context.CancelFunc
}

// startWatchdog watches each connection that config opens.
func startWatchdog(config *pgconn.Config) *connWatchdog {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	w := &connWatchdog{close: func() {
		cancel()
		watching.Wait()
	}}
	w.mark(true)
	p := &probe{config: config.Copy()}
	watching.Go(func() { w.watch(ctx, p) })

	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, done := w.whileUp(ctx)
		defer done()
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{c, context.AfterFunc(w.state(), func() { _ = c.Close() })}, nil
	}
	return w
}

func (w *connWatchdog) state() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.up
}

func (w *connWatchdog) mark(up bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !up {
		w.closeConns()
	} else if w.up == nil || w.up.Err() != nil {
		w.up, w.closeConns = context.WithCancel(context.Background())
	}
}

// whileUp returns a context that also ends if the server is silent.
func (w *connWatchdog) whileUp(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(w.state(), cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

func (w *connWatchdog) watch(ctx context.Context, p *probe) {
	defer p.close(ctx)
	for retry.Sleep(ctx, 2*probeTick) == nil {
		if answered := p.answers(ctx); ctx.Err() == nil {
			w.mark(answered)
		}
	}
}

type watchedConn struct {
	net.Conn
	forget func() bool
}

func (c watchedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// A probe has a connection of its own, which waits for no pool and no lock.
type probe struct {
	config *pgconn.Config
	conn   *pgconn.PgConn
}

// answers reports whether the server answered. A refusal is an answer too: it keeps nobody waiting.
func (p *probe) answers(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error)
	go func() { ended <- p.ping(ctx) }()
	for range silentTicks {
		select {
		case err := <-ended:
			return !pgconn.Timeout(err)
		case <-time.After(probeTick):
		}
	}
	cancel()
	return <-ended == nil
}

func (p *probe) ping(ctx context.Context) (err error) {
	if p.conn == nil || p.conn.IsClosed() {
		p.conn, err = pgconn.ConnectConfig(ctx, p.config)
		return err
	}
	return p.conn.Ping(ctx)
}

func (p *probe) close(ctx context.Context) {
	if p.conn != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTick)
		defer cancel()
		_ = p.conn.Close(ctx)
	}
}
