package webhook

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/activity"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// kinds are those of the events that are passed on: each status, a verdict, and a new champion.
var kinds = []string{"pending", "deployed", "failed", "inactive", "torndown", "verdict", "champion"}

// An Event is something that happened to a submission.
type Event struct {
	Sequence   int64         `json:"sequence"`
	Kind       string        `json:"kind"`
	Time       time.Time     `json:"time"`
	Arena      account.Arena `json:"arena"`
	Submission submission.ID `json:"submission_id"`
	Owner      string        `json:"developer_uid"`
	Message    string        `json:"message"`
	Verdict    trial.Verdict `json:"verdict,omitempty"`
	Champion   submission.ID `json:"champion,omitempty"` // whom the verdict is against
}

// cursor names the counter that holds the last event passed on. It moves even
// when there is no webhook, so a new one starts at the present.
const cursor = "events passed on"

// maxBacklog is how many deliveries one webhook may have waiting. Past that, new events are not sent to it.
const maxBacklog = 1000

// Feed turns events into lines of the log and deliveries.
type Feed struct {
	DB    *store.DB
	Jobs  *job.Queue
	Hooks map[string]Hook
	Log   *slog.Logger
}

// Forward passes on the next events. The cursor moves in the transaction that
// enqueues their deliveries, so none is lost or enqueued twice.
func (f *Feed) Forward(ctx context.Context) error {
	after, err := f.DB.LastNumber(ctx, cursor)
	if err != nil {
		return err
	}
	rows, err := f.DB.EventsAfter(ctx, query.EventsAfterParams{After: after, RowLimit: 100})
	if err != nil || len(rows) == 0 {
		return err
	}
	pseudonyms, err := account.PseudonymsOf(ctx, f.DB)
	if err != nil {
		return err
	}
	events, moved := eventsOf(rows), int64(0)
	err = f.DB.Write(ctx, func(tx store.Tx) (err error) {
		moved, err = tx.MoveNumber(ctx, query.MoveNumberParams{Name: cursor, Was: after, Value: rows[len(rows)-1].Event.ID})
		if err != nil || moved == 0 {
			return err
		}
		return f.enqueue(ctx, tx, events, pseudonyms)
	})
	if err != nil || moved == 0 {
		return err
	}
	f.logActivity(ctx, rows)
	for _, e := range events {
		attrs := []any{"event", e.Kind, "submission", e.Submission, "owner", e.Owner, "arena", e.Arena}
		if e.Verdict != "" {
			attrs = append(attrs, "verdict", e.Verdict, "champion", e.Champion)
		}
		f.Log.Info(e.Message, attrs...)
	}
	return nil
}

// logActivity logs the events that are for operators alone.
func (f *Feed) logActivity(ctx context.Context, rows []query.EventsAfterRow) {
	for _, row := range rows {
		if level, is := activity.Kind(row.Event.Kind).Level(); is {
			f.Log.Log(ctx, level, row.Event.Message, "event", row.Event.Kind, "about", row.Event.SubmissionID)
		}
	}
}

func eventsOf(rows []query.EventsAfterRow) (events []Event) {
	for _, row := range rows {
		// A scorer has no entry, and an imported name was never submitted.
		if e := row.Event; slices.Contains(kinds, e.Kind) && row.Submitted {
			events = append(events, Event{
				Sequence: e.ID, Kind: e.Kind, Time: time.UnixMilli(e.HappenedAt).UTC(), Submission: submission.ID(e.SubmissionID),
				Arena: account.Arena(e.Arena), Owner: row.Owner, Message: e.Message, Verdict: trial.Verdict(row.Verdict), Champion: submission.ID(row.Champion),
			})
		}
	}
	return events
}

// public returns the event as a visitor could read it, since a webhook often leads to a channel that everyone is in.
func (e Event) public(pseudonyms account.Pseudonyms) Event {
	if change, reason, ok := strings.Cut(e.Message, " due to "); ok && lease.Status(e.Kind).Known() {
		e.Message = change + " due to " + submission.PublicReason(lease.Status(e.Kind), reason)
	}
	visitor := account.Caller{Role: account.Visitor, Pseudonyms: pseudonyms}
	e.Owner, e.Message = visitor.NameFor(e.Owner), visitor.HideAddresses(e.Message)
	return e
}

func (f *Feed) enqueue(ctx context.Context, tx store.Tx, events []Event, pseudonyms account.Pseudonyms) error {
	if len(events) == 0 || len(f.Hooks) == 0 {
		return nil
	}
	waiting, err := job.Unfinished[Delivery](ctx, f.Jobs, tx)
	if err != nil {
		return err
	}
	backlog := map[string]int{}
	for _, d := range waiting {
		backlog[d.Hook]++
	}
	for name, hook := range f.Hooks {
		wanted := slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return !hook.wants(e) })
		if room := max(0, min(maxBacklog, job.WebhookWorkers/len(f.Hooks))-backlog[name]); len(wanted) > room {
			f.Log.Error("a webhook's backlog is full, so events are not sent to it: check that its receiver answers",
				"webhook", name, "dropped", len(wanted)-room, "from_sequence", wanted[room].Sequence)
			wanted = wanted[:room]
		}
		for _, e := range wanted {
			if err := f.Jobs.Enqueue(ctx, tx, job.Webhook, Delivery{ID: "msg_" + rand.Text(), Hook: name, Event: e.public(pseudonyms)}); err != nil {
				return err
			}
		}
	}
	return nil
}
