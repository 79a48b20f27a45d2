package store

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A probe that goes unanswered for silentTicks means that the server is silent. Ticks are counted
// and not timed, so that a process that was paused or starved does not blame the server.
const (
	probeTick   = 250 * time.Millisecond
	silentTicks = 12
)

var errSilent = errors.New("the server is silent")

// A line is all the connections to one PostgreSQL server. TCP takes minutes to notice
// that a peer has gone silent, so a line probes the server, and while it gets
// no answer it closes every connection and refuses new ones.
type line struct {
	close func()

	mu    sync.Mutex
	up    context.Context // ends when the server falls silent
	sever context.CancelFunc
}

// watchLine makes each connection that config opens part of a new line.
func watchLine(config *pgconn.Config) *line {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	l := &line{close: func() {
		cancel()
		watching.Wait()
	}}
	l.mark(true)
	p := &probe{config: config.Copy()}
	watching.Go(func() { l.watch(ctx, p) })

	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, done := l.whileUp(ctx)
		defer done()
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return severable{c, context.AfterFunc(l.state(), func() { _ = c.Close() })}, nil
	}
	return l
}

func (l *line) state() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up
}

func (l *line) mark(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !up {
		l.sever()
	} else if l.up == nil || l.up.Err() != nil {
		l.up, l.sever = context.WithCancel(context.Background())
	}
}

// whileUp returns a context that also ends if the server is silent.
func (l *line) whileUp(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(l.state(), cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

func (l *line) watch(ctx context.Context, p *probe) {
	defer p.hangUp(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * probeTick):
		}
		if answered := p.ask(ctx); ctx.Err() == nil {
			l.mark(answered)
		}
	}
}

type severable struct {
	net.Conn
	forget func() bool
}

func (c severable) Close() error {
	c.forget()
	return c.Conn.Close()
}

// A probe has a connection of its own, which waits for no pool and no lock.
type probe struct {
	config *pgconn.Config
	conn   *pgconn.PgConn
}

// ask reports whether the server answered. A refusal is an answer too: it keeps nobody waiting.
func (p *probe) ask(ctx context.Context) bool {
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

func (p *probe) hangUp(ctx context.Context) {
	if p.conn != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTick)
		defer cancel()
		_ = p.conn.Close(ctx)
	}
}
