package blob

import (
	"net/http"
	"time"
)

const (
	mib = 1 << 20

	maxParts    = 10_000 // of one object, by S3's rules
	maxRequests = 8      // requests at once, in one call
)

// limits are what tests make smaller.
type limits struct {
	idleTimeout time.Duration // how long a request may move no byte
	backoff     time.Duration // before the second try of a request; it doubles for each further one
	part        int64         // the size of a part, unless a file would have too many
	memory      int64         // for the parts that one publication has in flight
	objects     int           // in a list or a manifest
	page        int           // entries to ask for in one page of a listing
}

var defaultLimits = limits{
	idleTimeout: 20 * time.Second,
	backoff:     200 * time.Millisecond,
	part:        16 * mib,
	memory:      128 * mib,
	objects:     20_000,
	page:        1000,
}

// timeoutFor allows six times as long for joining thousands of parts, during which a store may send nothing.
func (l *limits) timeoutFor(r *http.Request) time.Duration {
	if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
		return 6 * l.idleTimeout
	}
	return l.idleTimeout
}

// partSize depends on the file's size alone, so that another process cuts it in the same places.
func (l *limits) partSize(size int64) int64 {
	return max(l.part, ceilDiv(size, maxParts*mib)*mib)
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
