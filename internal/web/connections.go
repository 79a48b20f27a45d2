package web

import (
	"container/list"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// connections is a listener whose clients cannot hold on to the server by doing nothing.
type connections struct {
	net.Listener
	maxQuiet int

	mu    sync.Mutex
	quiet list.List // of those with no request under way, from the longest so
}

func (l *connections) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &connection{Conn: c}, nil
}

// track follows a connection's state. When too many are idle or still sending their headers, the one that has been so longest goes.
func (l *connections) track(conn net.Conn, state http.ConnState) {
	c, _ := conn.(*connection)
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.place != nil {
		l.quiet.Remove(c.place)
		c.place = nil
	}
	if state == http.StateNew || state == http.StateIdle {
		c.place = l.quiet.PushBack(c)
	}
	if l.quiet.Len() > l.maxQuiet {
		oldest, _ := l.quiet.Remove(l.quiet.Front()).(*connection)
		oldest.place = nil
		_ = oldest.Close()
	}
}

type connection struct {
	net.Conn
	place *list.Element // among the quiet
}

// Write fails once the client has taken nothing for writeTimeout, which ends its request's context.
// A limit on the whole answer would cut off a long export or stream.
func (c *connection) Write(p []byte) (written int, err error) {
	for {
		_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only on a closed connection
		n, err := c.Conn.Write(p[written:])
		if written += n; n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
}

// CloseWrite lets net/http end its answer before it closes on a body that it has not read.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
