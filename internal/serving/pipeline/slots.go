package pipeline

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// buildsAtOnce is below the upload lane's workers, so that a recipe for stored weights waits for no download.
const buildsAtOnce = 2

// slots admits builds in the order that they ask. Its zero value is ready.
type slots struct {
	once sync.Once
	free *semaphore.Weighted
}

// take waits for a turn, and calls queued first if none is free.
func (t *slots) take(ctx context.Context, queued func()) (release func(), err error) {
	t.once.Do(func() { t.free = semaphore.NewWeighted(buildsAtOnce) })
	if !t.free.TryAcquire(1) {
		queued()
		if err := t.free.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	return func() { t.free.Release(1) }, nil
}
