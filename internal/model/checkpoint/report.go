package checkpoint

import (
	"fmt"
	"time"
)

const progressInterval = 200 * time.Millisecond

// Reporter hears how a build is going, one call at a time. Either function may be nil.
type Reporter struct {
	// Log receives lines for the submission's log.
	Log func(line string)
	// Progress is called at most five times a second, and when a step is done. The
	// steps are download, convert, quantize and copy, and all are measured in bytes.
	Progress func(step string, done, total int64)
}

func (r Reporter) logf(format string, args ...any) {
	if r.Log != nil {
		r.Log(fmt.Sprintf(format, args...))
	}
}

// meter returns a function that reports one step's progress, and may be called as often as is handy.
func (r Reporter) meter(step string, total int64) func(done int64) {
	var last time.Time
	return func(done int64) {
		if r.Progress != nil && (done == total || time.Since(last) >= progressInterval) {
			last = time.Now()
			r.Progress(step, done, total)
		}
	}
}

func since(start time.Time) string { return fmt.Sprintf("%.3fs", time.Since(start).Seconds()) }
