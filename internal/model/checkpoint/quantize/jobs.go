package quantize

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// jobValues is about how many values a worker takes on at once: enough to repay
	// opening a computed tensor, and few enough to keep every core busy to the end.
	jobValues = 8 << 20
	// maxWorkers bounds memory on a machine with many cores. So many outrun any disk.
	maxWorkers = 32
)

// A job is a run of whole groups of one item, and what became of it.
type job struct {
	*placed
	first, end int64 // in values

	spans []span // one in each of the item's outputs
	lost  loss
}

func (m *Model) jobs(l layout) (jobs []*job) {
	for i, p := range l.items {
		step, values := wholeGroups(jobValues, m.groupOf(p.item)), p.source.Elements()
		for first := int64(0); first < values; first += step {
			j := &job{placed: &l.items[i], first: first, end: min(first+step, values)}
			for _, out := range p.outputs {
				j.spans = append(j.spans, span{start: out.Offset + m.bytesBefore(first, p.item, len(j.spans))})
			}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// wholeGroups rounds a number of values down to a multiple of group, but not to none.
func wholeGroups(values, group int64) int64 { return max(1, values/group) * group }

// A workerPool is a worker for each core.
type workerPool []*worker

func newWorkerPool(like worker) workerPool {
	c := make(workerPool, min(runtime.GOMAXPROCS(0), maxWorkers))
	for i := range c {
		c[i] = new(like)
	}
	return c
}

// each has every job done by one of the workers, and stops at the first error.
func (c workerPool) each(ctx context.Context, jobs []*job, do func(context.Context, *worker, *job) error) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range c {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; i < int64(len(jobs)) && err == nil; i = taken.Add(1) - 1 {
				err = do(ctx, w, jobs[i])
			}
			return err
		})
	}
	return group.Wait()
}
