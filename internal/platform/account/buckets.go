package account

import (
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// generation is how many buckets are kept before the idle ones start to be forgotten.
const generation = 1 << 15

// buckets holds a token bucket, a minute deep, for each name. It keeps two generations
// of them, so its memory is bounded, and a name that stays in use is never forgotten.
type buckets[Name comparable] struct {
	mu           sync.Mutex
	young, elder map[Name]*rate.Limiter
}

func (b *buckets[Name]) of(name Name, perMinute int) *rate.Limiter {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bucket := b.young[name]; bucket != nil {
		return bucket
	}
	bucket := b.elder[name]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute)
	}
	if b.young == nil || len(b.young) == generation {
		b.young, b.elder = map[Name]*rate.Limiter{}, b.young
	}
	b.young[name] = bucket
	return bucket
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
