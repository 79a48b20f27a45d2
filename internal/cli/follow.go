package cli

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/serving/lease"
)

const (
	pollInterval = 250 * time.Millisecond
	// trialPollInterval suits a trial, which takes minutes at the least.
	trialPollInterval = time.Second
)

// follower prints the logs and progress of submissions until their pipelines end.
type follower struct {
	server  client.Client
	log     io.Writer
	meter   meter
	retrier retrier

	goesOn func(submission.Record) bool // whether there is more to follow
	brief  bool                         // name each line's submission, and leave out the detail of stress rounds
	onEnd  func(submission.Record)      // called as each pipeline ends
	seen   map[submission.ID]int64      // the last line printed
	stalls map[submission.ID]string     // the last reason printed for a stalled trial
}

// newFollower returns a follower that writes log lines to log, and progress to standard error.
func (c *cli) newFollower(ctx context.Context, server client.Client, log io.Writer) *follower {
	f := &follower{server: server, log: log, meter: &lineMeter{out: c.stderr}, goesOn: isPending, seen: map[submission.ID]int64{}, stalls: map[submission.ID]string{}}
	f.retrier.log = c.stderr
	if isTerminal(c.stderr) && isTerminal(log) {
		bars := newBarMeter(ctx, c.stderr)
		f.log, f.meter, f.retrier.log = bars, bars, bars
	}
	return f
}

func isPending(r submission.Record) bool { return r.Status == lease.Pending }

func (f *follower) say(format string, args ...any) { fmt.Fprintf(f.log, format+"\n", args...) }

// follow returns the last record to end. A follower follows once.
func (f *follower) follow(ctx context.Context, ids ...submission.ID) (last submission.Record, err error) {
	defer f.meter.close()
	for open := slices.Clone(ids); ; {
		pause := trialPollInterval
		for _, id := range slices.Clone(open) {
			record, err := f.poll(ctx, id)
			if err != nil {
				return last, err
			}
			open[slices.Index(open, id)] = record.SubmissionID // a name may come to mean another version
			if isPending(record) {
				pause = pollInterval * time.Duration(1+len(open)/4) // a large sweep asks no more often than a small one
			} else if !f.goesOn(record) {
				last, open = record, slices.DeleteFunc(open, func(other submission.ID) bool { return other == record.SubmissionID })
				if f.onEnd != nil {
					f.onEnd(record)
				}
			}
		}
		if len(open) == 0 {
			return last, nil
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return last, err
		}
	}
}

var roundDetail = regexp.MustCompile(`^(Received healthy|\d+ requests$|0 failed requests$|(5|[1-46-9]0|99)th percentile|monitor updated)`)

// poll reads the record before the log, so that the log of a pipeline that has ended is whole.
func (f *follower) poll(ctx context.Context, id submission.ID) (submission.Record, error) {
	record, err := withRetries(ctx, &f.retrier, func() (submission.Record, error) { return f.server.Get(ctx, id) })
	if err != nil {
		return record, err
	}
	id = record.SubmissionID
	if _, begun := f.seen[id]; f.brief && !begun && record.Status == lease.Deployed {
		f.say("%s is deployed already", record.DisplayName)
		return record, nil
	}
	lines, err := withRetries(ctx, &f.retrier, func() ([]lease.LogLine, error) { return f.server.Logs(ctx, id, f.seen[id]) })
	for _, line := range lines {
		f.seen[id] = line.Line
		if !f.brief {
			f.say("%s", formatLine(line))
		} else if !roundDetail.MatchString(line.Entry) {
			f.say("%-14s %s", record.DisplayName, formatLine(line))
		}
	}
	f.meter.show(record)
	if t := record.Trial; t != nil && t.StallAdvice != nil && f.stalls[id] != *t.StallAdvice {
		f.stalls[id] = *t.StallAdvice
		f.say("The trial of %s cannot move, because %s", record.DisplayName, *t.StallAdvice)
	}
	return record, err
}

func formatLine(line lease.LogLine) string {
	text := line.Timestamp.Local().Format(time.TimeOnly) + " "
	if line.Level != lease.Info {
		text += string(line.Level) + " "
	}
	return text + line.Entry
}

// notDeployed is the failure of a command that waited for a deployment in vain.
func notDeployed(r submission.Record) error {
	return exitError{fmt.Errorf("%s is %s due to %s", r.SubmissionID, r.Status, r.StatusReason), exitNotDeployed}
}
