package comparison

import (
	"context"
	"math"
	"sync"
	"time"

	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// meter follows a run's progress in memory.
type meter struct {
	mu       sync.Mutex
	progress Progress
	since    time.Time // when calls began in this step; zero if it makes none
	before   int       // what was done by then
	saved    string
}

// begin starts a step that makes no calls.
func (m *meter) begin(step string) { m.set(step, time.Time{}) }

// beginCalls starts a step whose pace gives the time left.
func (m *meter) beginCalls(step string) { m.set(step, time.Now()) }

func (m *meter) set(step string, since time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Step, m.since, m.before = step, since, m.progress.Done
}

func (m *meter) add(results int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done += results
}

// news returns the progress as it is stored, and whether that has changed.
func (m *meter) news() (string, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.progress
	changed := store.Encode(p) != m.saved
	m.saved = store.Encode(p)
	if calls := p.Done - m.before; calls > 0 && !m.since.IsZero() {
		p.SecondsLeft = new(math.Ceil(time.Since(m.since).Seconds() / float64(calls) * float64(max(0, p.Total-p.Done))))
	}
	return store.Encode(p), changed
}

func (r *run) beginProgress(ctx context.Context) error {
	done, err := r.DB.CountComparisonCalls(ctx, string(r.ID))
	r.meter.mu.Lock()
	defer r.meter.mu.Unlock()
	r.meter.progress = Progress{Step: "starting", Done: int(done), Total: len(r.Models)*r.Prompts + r.Comparison.Plan.Judgments}
	return err
}

// saveProgress also finds out whether the job is still wanted.
func (r *run) saveProgress(ctx context.Context) error {
	progress, changed := r.meter.news()
	row, err := r.DB.GetComparison(ctx, string(r.ID))
	if store.Absent(err) || err == nil && row.Run != r.run {
		return job.ErrStale
	}
	if err != nil || !changed {
		return err
	}
	return r.DB.WriteGrouped(ctx, func(ctx context.Context, tx store.Tx) error {
		return tx.SetComparisonProgress(ctx, query.SetComparisonProgressParams{ID: row.ID, Run: row.Run, Progress: progress})
	})
}
