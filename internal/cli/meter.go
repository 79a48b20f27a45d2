package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/serving/lease"
)

// A meter shows how far pipelines are.
type meter interface {
	show(submission.Record)
	close()
}

// activity says in a few words what a pending submission is doing.
func activity(r submission.Record) string {
	stage := orDash("%s", r.Stage)
	switch p := r.Progress; {
	case r.WaitingReason != nil:
		return fmt.Sprintf("%s: waiting for %.70s", stage, strings.Join(strings.Fields(*r.WaitingReason), " "))
	case p == nil:
		return stage
	case p.Total == 0:
		return stage + ": " + p.Step
	case p.Bytes:
		return fmt.Sprintf("%s: %s %s of %s", stage, p.Step, humanize.Bytes(uint64(p.Done)), humanize.Bytes(uint64(p.Total)))
	default:
		return fmt.Sprintf("%s: %s, %d of %d", stage, p.Step, p.Done, p.Total)
	}
}

// lineMeter prints a line now and then, for a file or a CI log.
type lineMeter struct {
	out  io.Writer
	last map[submission.ID]time.Time
}

func (m *lineMeter) show(r submission.Record) {
	if m.last == nil {
		m.last = map[submission.ID]time.Time{}
	}
	if r.Progress != nil && r.Progress.Done > 0 && time.Since(m.last[r.SubmissionID]) > 10*time.Second {
		m.last[r.SubmissionID] = time.Now()
		fmt.Fprintf(m.out, "%-14s %s %s\n", r.DisplayName, time.Now().Format(time.TimeOnly), activity(r))
	}
}

func (*lineMeter) close() {}

// barMeter keeps a bar for each pipeline at the foot of a terminal. What is written to it goes above them.
type barMeter struct {
	*mpb.Progress
	bars map[submission.ID]*bar
}

type bar struct {
	*mpb.Bar
	caption atomic.Pointer[string]
}

func newBarMeter(ctx context.Context, out io.Writer) *barMeter {
	return &barMeter{mpb.NewWithContext(ctx, mpb.WithOutput(out), mpb.WithWidth(24)), map[submission.ID]*bar{}}
}

func (m *barMeter) show(r submission.Record) {
	b := m.bars[r.SubmissionID]
	if r.Status != lease.Pending {
		if b != nil {
			b.Abort(true)
		}
		return
	}
	if b == nil {
		b = new(bar)
		b.caption.Store(new(""))
		var err error
		b.Bar, err = m.Add(0, mpb.BarStyle().Lbound("").Filler("━").Tip("━").Padding("·").Rbound("").Build(),
			mpb.PrependDecorators(decor.Name(r.DisplayName, decor.WCSyncWidthR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *b.caption.Load() })))
		if err != nil {
			return // the command was interrupted
		}
		m.bars[r.SubmissionID] = b
	}
	b.caption.Store(new(activity(r)))
	done, total := int64(0), int64(1)
	if r.Progress != nil && r.Progress.Total > 0 {
		done, total = r.Progress.Done, r.Progress.Total
	}
	b.SetTotal(total, false)
	b.SetCurrent(done)
}

func (m *barMeter) close() {
	for _, b := range m.bars {
		b.Abort(true)
	}
	m.Wait()
}
