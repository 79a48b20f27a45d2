package uploader

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"gauntlet/internal/platform/fault"
)

// Event is one line of an uploader's output. It has one of its parts.
type Event struct {
	Log      string    `json:"log,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
	Failure  *Failure  `json:"failure,omitempty"`
}

// Progress is how many bytes of a step are done.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// Failure is why an uploader gave up.
type Failure struct {
	Code      fault.Code `json:"code"`
	Message   string     `json:"message"`
	Hint      string     `json:"hint"`
	Retryable bool       `json:"retryable"`
}

// Fault returns the failure as the server's own.
func (f Failure) Fault() *fault.Error {
	kind := fault.Blocked
	if f.Retryable {
		kind = fault.Unavailable
	}
	return &fault.Error{Kind: kind, Code: f.Code, Message: f.Message, Hint: f.Hint}
}

// ParseEvent reads a line of output. One that is no event, such as a line of a panic, is for the log.
func ParseEvent(line []byte) (e Event) {
	if json.Unmarshal(line, &e) != nil {
		return Event{Log: string(line)}
	}
	return e
}

// progressInterval keeps an hour's output to a few thousand lines.
const progressInterval = 2 * time.Second

type eventWriter struct {
	mu           sync.Mutex
	out          *json.Encoder
	lastProgress time.Time
	reached      map[string]int64 // the most that has been done of each step
}

// furthest rises only when some step gets further than it ever has.
func (w *eventWriter) furthest() (total int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, done := range w.reached {
		total += done
	}
	return total
}

func (w *eventWriter) write(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := e.Progress; p != nil {
		w.reached[p.Step] = max(w.reached[p.Step], p.Done)
		if time.Since(w.lastProgress) < progressInterval {
			return
		}
		w.lastProgress = time.Now()
	}
	_ = w.out.Encode(e) // the work goes on if nobody listens
}

func (w *eventWriter) logf(format string, args ...any) {
	w.write(Event{Log: fmt.Sprintf(format, args...)})
}

func (w *eventWriter) meter(step string) func(done, total int64) {
	return func(done, total int64) { w.write(Event{Progress: &Progress{step, done, total}}) }
}

func (w *eventWriter) fail(err error) {
	cause := fault.From(err)
	failure := Failure{Code: cause.Code, Message: cause.Message, Hint: cause.Hint, Retryable: fault.Retryable(err)}
	if cause.Kind == fault.Internal { // the Job's own log is about to go with it
		failure.Message, failure.Hint = "the uploader met an error: "+err.Error(), ""
	}
	w.write(Event{Failure: &failure})
}
