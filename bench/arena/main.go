// Arena measures start-up, pages, battles with their votes, and memory, on SQLite arenas with made-up pasts.
// Gauntlet is a process of its own, before an engine stub that answers at once. `make bench-arena` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"gauntlet/bench/rig"
	"gauntlet/internal/platform/child"
)

type options struct {
	gauntlet, profile string
	sizes, keep       string
	load, soak        time.Duration
	backup            bool
	retention         time.Duration
}

func main() {
	child.Main()
	var o options
	flag.StringVar(&o.gauntlet, "gauntlet", "./gauntlet", "the `binary` to measure")
	flag.StringVar(&o.profile, "cpu-profile", "", "write a CPU profile of the last server to this `file`")
	flag.StringVar(&o.sizes, "sizes", "5:100,500:1000000,5000:1000000,5000:10000000", "each arena's `SUBMISSIONS:VOTES`; a million votes take 0.9 GB")
	flag.StringVar(&o.keep, "keep", "", "keep the arenas in this `folder`, and use those that it has")
	flag.DurationVar(&o.load, "load", 30*time.Second, "how long the voters vote as fast as they can")
	flag.DurationVar(&o.soak, "soak", 0, "how long the last arena then takes a steady load")
	flag.BoolVar(&o.backup, "backup", false, "also time a backup under votes, and its check")
	flag.DurationVar(&o.retention, "retention", 0, "the server's arena.retention: with 1h, it deletes its past's text while it is measured")
	flag.Parse()
	debug.SetGCPercent(1000) // the voters and the stub share the cores with the server

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if o.keep == "" {
		if o.keep, err = os.MkdirTemp("", "gauntlet-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.keep)
	}
	engine := httptest.NewServer(rig.Stub())
	defer engine.Close()

	sizes := strings.Split(o.sizes, ",")
	for i, size := range sizes {
		var submissions, votes int
		if _, err := fmt.Sscanf(size, "%d:%d", &submissions, &votes); err != nil || submissions <= stillDeployed || votes < submissions {
			return fmt.Errorf("%q is not a size: write SUBMISSIONS:VOTES, as in 500:1000000", size)
		}
		fmt.Printf("\n%d submissions, %d votes\n", submissions, votes)
		past, err := seeded(ctx, filepath.Join(o.keep, fmt.Sprint(submissions, "-", votes)), submissions, votes, engine.URL)
		if err != nil {
			return err
		}
		if err := measure(ctx, o, past, i == len(sizes)-1); err != nil {
			return err
		}
	}
	return nil
}

func measure(ctx context.Context, o options, past past, last bool) error {
	s, err := start(ctx, o, past)
	defer s.stop()
	steps := []func(context.Context) error{s.awaitFit, s.timePages, s.timeVotes}
	if o.backup {
		steps = append(steps, s.timeBackup)
	}
	if last && o.soak > 0 {
		steps = append(steps, s.soakTest)
	}
	for _, step := range append(steps, s.killAndCount) {
		if err == nil {
			err = step(ctx)
		}
	}
	return err
}

func report(name, format string, args ...any) {
	fmt.Printf("  %-34s %s\n", name, fmt.Sprintf(format, args...))
}
