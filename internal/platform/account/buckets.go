package account

import (
	"cmp"
	"math"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// maxBuckets bounds the memory of one set of buckets.
const maxBuckets = 1 << 16

// buckets holds a token bucket, a minute deep, for each name. The least recently used is the first to be forgotten.
type buckets[Name comparable] struct {
	once  sync.Once
	cache *lru.Cache[Name, *rate.Limiter]
}

func (b *buckets[Name]) of(name Name, perMinute int) *rate.Limiter {
	b.once.Do(func() { b.cache, _ = lru.New[Name, *rate.Limiter](maxBuckets) }) // only a size below 1 fails
	fresh := rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	bucket, ok := b.cache.Get(name)
	if !ok {
		bucket, _, _ = b.cache.PeekOrAdd(name, fresh)
	}
	return cmp.Or(bucket, fresh)
}

// take takes a token from the name's bucket, or else says how long to wait for one. A rate of 0 is no limit.
func (b *buckets[Name]) take(name Name, perMinute int, now time.Time) (wait time.Duration) {
	if perMinute == 0 {
		return 0
	}
	if bucket := b.of(name, perMinute); !bucket.AllowN(now, 1) {
		return max(time.Second, untilToken(bucket, now))
	}
	return 0
}

// untilToken rounds up to a second, as Retry-After does.
func untilToken(bucket *rate.Limiter, now time.Time) time.Duration {
	seconds := math.Ceil((1 - bucket.TokensAt(now)) * 60 / float64(bucket.Burst()))
	return time.Duration(max(0, seconds)) * time.Second
}
