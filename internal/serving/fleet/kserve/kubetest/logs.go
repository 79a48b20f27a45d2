package kubetest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A runLog is the output of one start of a container.
type runLog struct {
	mu      sync.Mutex
	lines   []logLine
	partial string
	grown   chan struct{} // closes at the next write; nil once the run has ended
}

type logLine struct {
	at   time.Time
	text string
}

func newRunLog() *runLog { return &runLog{grown: make(chan struct{})} }

func (l *runLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.partial + string(p)
	whole := strings.LastIndexByte(text, '\n') + 1
	for line := range strings.Lines(text[:whole]) {
		l.lines = append(l.lines, logLine{time.Now().UTC(), line})
	}
	l.partial = text[whole:]
	close(l.grown)
	l.grown = make(chan struct{})
	return len(p), nil
}

func (l *runLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.partial != "" {
		l.lines = append(l.lines, logLine{time.Now().UTC(), l.partial})
	}
	close(l.grown)
	l.grown = nil
}

func (l *runLog) snapshot() (lines []logLine, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines, l.grown
}

// tail returns as much of the end as a kubelet puts in a termination message.
func (l *runLog) tail() string {
	const maxLines, maxBytes = 80, 2048
	var words strings.Builder
	l.send(context.Background(), &words, logOptions{tail: maxLines}, func() {})
	return words.String()[max(words.Len()-maxBytes, 0):]
}

type logOptions struct {
	follow, timestamps bool
	tail               int // negative for all
	since              time.Time
}

func (l *runLog) send(ctx context.Context, w io.Writer, options logOptions, flush func()) {
	lines, grown := l.snapshot()
	sent := 0
	if options.tail >= 0 {
		sent = max(len(lines)-options.tail, 0)
	}
	for {
		for _, line := range lines[sent:] {
			if line.at.Before(options.since) {
				continue
			}
			if options.timestamps {
				fmt.Fprint(w, line.at.Format("2006-01-02T15:04:05.000000000Z "))
			}
			fmt.Fprint(w, line.text)
		}
		if sent = len(lines); !options.follow || grown == nil {
			return
		}
		flush()
		select {
		case <-ctx.Done():
			return
		case <-grown:
			lines, grown = l.snapshot()
		}
	}
}

// logRoutes is the part of a kubelet's API behind pods/log.
func (n *Node) logRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		p := n.pod(r.PathValue("pod"))
		if p == nil {
			http.NotFound(w, r)
			return
		}
		log, err := p.log(r.PathValue("container"), query.Has("previous"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		options := logOptions{follow: query.Has("follow"), timestamps: query.Has("timestamps")}
		options.since, _ = time.Parse(time.RFC3339, query.Get("sinceTime"))
		if options.tail, err = strconv.Atoi(query.Get("tailLines")); err != nil {
			options.tail = -1
		}
		log.send(r.Context(), w, options, func() { _ = http.NewResponseController(w).Flush() })
	})
	return mux
}

// log picks a run as a kubelet does: during a back-off, the last one is both current and previous.
func (p *pod) log(name string, previous bool) (*runLog, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := p.containers()
	i := slices.IndexFunc(all, func(c *container) bool { return c.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("container %q in pod %q is not available", name, p.object.GetName())
	}
	switch c := all[i]; {
	case previous && c.last.Terminated == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", name, p.object.GetName())
	case len(c.logs) == 0:
		return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, p.object.GetName(), c.state.Waiting.Reason)
	case previous && c.state.Waiting == nil:
		return c.logs[len(c.logs)-2], nil
	default:
		return c.logs[len(c.logs)-1], nil
	}
}
