package blob

import "time"

// SmallPart is the least that S3 allows.
const SmallPart = 5 * mib

// OpenSmall is Open with small parts, pages and lists, short pauses, and the given idleTimeout.
func OpenSmall(c Config, idleTimeout time.Duration) (*Folder, error) {
	return open(c, limits{idleTimeout: idleTimeout, backoff: time.Millisecond, part: SmallPart, memory: 3 * SmallPart, objects: 30, page: 2})
}

func PartSize(size int64) int64 { return defaultLimits.partSize(size) }
