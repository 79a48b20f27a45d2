package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory, so that a test's minutes pass at once.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if c, open := <-p; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// site is a server that answers two requests at once.
type site struct {
	t         *testing.T
	listener  pipes
	answering atomic.Int64
}

const largeAnswer = 1 << 20

func onSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		s, mux := &site{t: t, listener: make(pipes)}, new(Mux)
		Health(mux, func(context.Context) error { return nil })
		route := func(pattern string, do http.HandlerFunc) {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				defer s.answering.Add(-1)
				s.answering.Add(1)
				do(w, r)
			})
		}
		route("/body", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })
		route("/wait", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		route("/large", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, largeAnswer)) })
		route("/endless", func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, "data: more\n\n")
			}
		})
		var serving sync.WaitGroup
		serving.Go(func() { _ = Serve(t.Context(), s.listener, mux, 2, slog.New(slog.DiscardHandler)) })
		t.Cleanup(serving.Wait) // or time would stop while it shuts down
		test(t, s)
	})
}

// send opens a connection, and returns once the server has done what it can with the text.
func (s *site) send(text string) net.Conn {
	ours, theirs := net.Pipe()
	s.t.Cleanup(func() { _ = ours.Close() })
	s.listener <- theirs
	go fmt.Fprint(ours, text)
	synctest.Wait()
	return ours
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: arena\r\n\r\n" }

const startOfPost = "POST /body HTTP/1.1\r\nHost: arena\r\nContent-Length: 1000\r\n\r\n{"

func (s *site) wantAnswer(from io.Reader, status int, says string) {
	s.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(from), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status || !strings.Contains(string(body), says) || (resp.Header.Get("Retry-After") != "") != (status != http.StatusOK) {
		s.t.Errorf("got %s, %v and %.200q (%v), want %d", resp.Status, resp.Header, body, err, status)
	}
}

func (s *site) wantAnswering(want int64) {
	s.t.Helper()
	if synctest.Wait(); s.answering.Load() != want {
		s.t.Fatalf("%d requests are being answered, want %d", s.answering.Load(), want)
	}
}

func TestARequestPastTheLimitIsRefusedAtOnceUntilAClientHangsUp(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		first, start := s.send(get("/wait")), time.Now()
		s.send(get("/wait"))
		s.wantAnswer(s.send(get("/body")), http.StatusServiceUnavailable, "overloaded")
		s.wantAnswer(s.send(startOfPost), http.StatusServiceUnavailable, "overloaded")
		s.wantAnswer(s.send(get("/healthz")), http.StatusOK, "ok")
		s.wantAnswer(s.send(get("/readyz")), http.StatusOK, "ok")
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the answers took %s", waited)
		}

		time.Sleep(time.Hour) // an answer may take as long as it needs
		s.wantAnswering(2)
		_ = first.Close()
		s.wantAnswering(1)
		s.wantAnswer(s.send(get("/body")), http.StatusOK, "")
	})
}

func TestAClientThatTricklesIsCutOff(t *testing.T) {
	for limit, start := range map[time.Duration]string{10 * time.Second: "GET /body HTTP/1.1\r\nX-Slow: ", 30 * time.Second: startOfPost} {
		onSite(t, func(t *testing.T, s *site) {
			c, began := s.send(start), time.Now()
			go func() { _, _ = io.Copy(io.Discard, c) }()
			for err := error(nil); err == nil; _, err = fmt.Fprint(c, "a") {
				time.Sleep(700 * time.Millisecond)
			}
			if lasted := time.Since(began); lasted < limit || lasted > limit+2*time.Second {
				t.Errorf("%q went on for %s, want %s", start, lasted, limit)
			}
			s.wantAnswering(0)
		})
	}
}

func TestAClientThatNeverReadsLosesItsRequest(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		s.send(get("/endless"))
		s.send(get("/large"))
		time.Sleep(writeTimeout - time.Second)
		s.wantAnswering(2)
		time.Sleep(time.Second)
		s.wantAnswering(0)
	})
}

type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(writeTimeout - time.Second)
	return r.Reader.Read(p[:min(len(p), 4096)])
}

func TestAClientThatReadsSlowlyGetsItsWholeAnswer(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		s.wantAnswer(slowReader{s.send(get("/large"))}, http.StatusOK, string(make([]byte, largeAnswer)))
	})
}

func TestTheConnectionThatHasBeenQuietLongestMakesWay(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		s.send(get("/wait"))
		var quiet []net.Conn
		for range 2*quietPerRequest + 1 {
			quiet = append(quiet, s.send("GET /healthz HTTP/1.1\r\n"))
		}
		if _, err := fmt.Fprint(quiet[0], "Host"); err == nil {
			t.Error("the oldest is still open")
		}
		fmt.Fprint(quiet[1], "Host: arena\r\n\r\n")
		s.wantAnswer(quiet[1], http.StatusOK, "ok")
		s.wantAnswering(1)
	})
}
