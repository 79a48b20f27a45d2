// Package uploader is the program in an uploader Job. It takes an [Order] from its
// environment, builds or copies one artifact into a store, and tells how that goes as
// one [Event] on each line of its output. It needs no database, and no rights in the cluster.
package uploader

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

// Command is the hidden command that runs [Run].
const Command = "uploader"

// Order is one Job's work.
type Order struct {
	Key string      `json:"key"`
	To  blob.Config `json:"to"` // the folder that holds artifacts
	// Store is the main store: an artifact is copied from it, and a model at an s3:// address is read with its settings.
	Store blob.Config `json:"store"`
	// Build is nil if the artifact is only to be copied.
	Build *Build `json:"build"`
}

// Build is all that it takes to make the same plan again.
type Build struct {
	Origin       checkpoint.Origin `json:"origin"`
	Quantization string            `json:"quantization"`
	Target       checkpoint.Target `json:"target"`
	Hub          string            `json:"hub"`
	HubToken     string            `json:"-"`
}

// secrets are the parts of an order that travel apart from it.
type secrets struct {
	To, Store blob.Credentials
	HubToken  string
}

const (
	orderVariable   = "GAUNTLET_ORDER"
	secretsVariable = "GAUNTLET_ORDER_SECRETS"
)

// Environment returns the variables that give a Job the order: those that anyone may see, and those for a Secret.
func (o Order) Environment() (plain, secret map[string]string, err error) {
	s := secrets{To: o.To.Credentials, Store: o.Store.Credentials}
	if o.Build != nil {
		s.HubToken = o.Build.HubToken
	}
	order, orderErr := json.Marshal(o)
	hidden, hiddenErr := json.Marshal(s)
	return map[string]string{orderVariable: string(order)}, map[string]string{secretsVariable: string(hidden)}, errors.Join(orderErr, hiddenErr)
}

func readOrder() (o Order, err error) {
	var s secrets
	if json.Unmarshal([]byte(os.Getenv(orderVariable)), &o) != nil || json.Unmarshal([]byte(os.Getenv(secretsVariable)), &s) != nil {
		return o, fault.New(fault.Invalid, "no_order", "this command is for the Jobs that a server starts").WithHint("use `gauntlet quantize`")
	}
	o.To.Credentials, o.Store.Credentials = s.To, s.Store
	if o.Build != nil {
		o.Build.HubToken = s.HubToken
	}
	return o, nil
}

// Run carries out the order in the environment. A failure is its last event too.
func Run(ctx context.Context, out io.Writer) error {
	events := &eventWriter{out: json.NewEncoder(out), reached: map[string]int64{}}
	order, err := readOrder()
	if err == nil {
		err = order.run(ctx, events)
	}
	if err != nil && ctx.Err() == nil {
		events.fail(err)
	}
	return err
}

func (o Order) run(ctx context.Context, events *eventWriter) error {
	store, err := blob.Open(o.To)
	if err != nil {
		return err
	}
	to := store.Sub(o.Key)
	if _, err := to.Manifest(ctx); err == nil {
		return nil // an earlier Job did the work
	}
	err = withRetries(ctx, events, func() error {
		created, err := store.CreateBucket(ctx)
		if created {
			events.logf("Created the bucket of %s", store.URL())
		}
		return err
	})
	if err != nil {
		return err
	}
	if o.Build == nil {
		from, err := blob.Open(o.Store)
		if err != nil {
			return err
		}
		return send(ctx, events, to, func() (blob.Manifest, error) { return to.CopyFrom(ctx, from.Sub(o.Key), events.meter("upload")) })
	}

	scratch, err := os.MkdirTemp("", "gauntlet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	result := filepath.Join(scratch, "result")
	if err := withRetries(ctx, events, func() error { return o.build(ctx, events, result, filepath.Join(scratch, "downloads")) }); err != nil {
		return err
	}
	return send(ctx, events, to, func() (blob.Manifest, error) { return to.Publish(ctx, result, events.meter("upload")) })
}

func (o Order) build(ctx context.Context, events *eventWriter, dst, downloads string) error {
	config := hub.ConfigFromEnv()
	config.Endpoint, config.Token = o.Build.Hub, o.Build.HubToken
	source, err := checkpoint.Places{Hub: hub.New(config), Store: o.Store}.Open(ctx, o.Build.Origin)
	if err != nil {
		return err
	}
	plan, err := source.Plan(ctx, o.Build.Quantization, o.Build.Target)
	if err != nil {
		return err
	}
	if plan.Key != o.Key {
		return fault.New(fault.Blocked, "uploader_mismatch", "the server asked for %s, and this Gauntlet would build %s", o.Key, plan.Key).
			WithHint("set storage.uploader_image to the server's own image")
	}
	if err := errors.Join(os.RemoveAll(dst), os.Mkdir(dst, 0o700)); err != nil {
		return err
	}
	_, err = checkpoint.Builder{Downloads: downloads}.Build(ctx, plan, dst, checkpoint.Reporter{
		Log:      func(line string) { events.logf("%s", line) },
		Progress: func(step string, done, total int64) { events.meter(step)(done, total) },
	})
	return err
}

func send(ctx context.Context, events *eventWriter, to *blob.Folder, write func() (blob.Manifest, error)) error {
	start := time.Now()
	events.logf("Uploading to %s", to.URL())
	return withRetries(ctx, events, func() error {
		manifest, err := write()
		if err == nil {
			events.logf("Uploaded %d files (%s) in %.3fs", len(manifest.Files), humanize.Bytes(uint64(manifest.Bytes())), time.Since(start).Seconds())
		}
		return err
	})
}

const (
	retryFor       = 10 * time.Minute // with no progress
	retryDelay     = 3 * time.Second
	rateLimitDelay = time.Minute // after a rate limit
)

// withRetries repeats step during an outage of the Hub or a store. Each step goes on from where
// it stopped, whereas a new Job would have to download everything again.
func withRetries(ctx context.Context, events *eventWriter, step func() error) error {
	var deadline time.Time
	reached := int64(-1)
	return retry.Do(ctx, retry.Policy{
		Backoff: retry.Backoff{First: retryDelay, Max: retryDelay},
		Retryable: func(err error) bool {
			cause := fault.From(err)
			if cause.Kind != fault.Busy && cause.Kind != fault.Unavailable {
				return false
			}
			if now := events.furthest(); now > reached {
				reached, deadline = now, time.Now().Add(retryFor)
				events.logf("%s, so this step will be tried again for %s", cause.Message, retryFor)
			}
			return time.Now().Before(deadline)
		},
		Wait: func(err error) time.Duration {
			if fault.From(err).Kind == fault.Busy {
				return rateLimitDelay
			}
			return 0
		},
	}, step)
}
