// Gateway measures /v1/chat/completions through Gauntlet, LiteLLM's proxy and a bare reverse proxy,
// each a process of its own before one engine stub that answers at once. `make bench-gateway` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"gauntlet/internal/platform/child"
)

type options struct {
	gauntlet, liteLLM string
	profile           string
	only              string
	rounds            int
	turn              time.Duration
}

func main() {
	child.Main()
	ballast := make([]byte, 32<<20) // as Gauntlet has, for the bare proxy, the stub and the clients
	var o options
	flag.StringVar(&o.gauntlet, "gauntlet", "./gauntlet", "the `binary` to measure")
	flag.StringVar(&o.liteLLM, "litellm", "", "LiteLLM's `program`; without it, that side is left out")
	flag.StringVar(&o.profile, "cpu-profile", "", "write a CPU profile of Gauntlet to this `file`")
	flag.StringVar(&o.only, "only", "", "run only the scenario with this `name`: fitting, native, truncated, steady or swipe")
	flag.IntVar(&o.rounds, "rounds", 3, "how many turns each side has in a scenario")
	flag.DurationVar(&o.turn, "turn", 3*time.Second, "how long a turn lasts")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if flag.NArg() > 0 {
		err = serve(ctx, flag.Args())
	} else {
		err = run(ctx, o)
	}
	runtime.KeepAlive(ballast)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// A scenario is one load, which the sides take in turns so that the machine's moods fall on all alike.
type scenario struct {
	name  string
	chats workload
	rate  int // requests a second; 0 is as many as the clients get answered
}

func run(ctx context.Context, o options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sides, err := startSides(ctx, o)
	defer sides.stop(cancel)
	if err != nil {
		return err
	}
	short, long := shortChats(), longChats()
	var verdicts []verdict
	for _, s := range []scenario{{"fitting", short, 0}, {native, nativeChats(), 0}, {"truncated", long, 0}, {"steady", short, 500}} {
		if o.only != "" && o.only != s.name {
			continue
		}
		results, err := s.play(ctx, sides, o)
		if err != nil {
			return err
		}
		s.print(results)
		verdicts = append(verdicts, s.judge(results)...)
	}
	if o.only == "" || o.only == swipe {
		v, err := compareSwipes(ctx, sides, o)
		if err != nil {
			return err
		}
		verdicts = append(verdicts, v)
	}
	printVerdicts(verdicts)
	return nil
}

func (s scenario) play(ctx context.Context, sides *sides, o options) (map[sideName]*result, error) {
	results := map[sideName]*result{}
	for round := range o.rounds + 1 {
		for _, side := range sides.all {
			if side.name == liteLLM && (s.rate > 0 || s.name == native) {
				continue // it cannot keep up with a rate, and native chats would be the fitting ones again
			}
			into, length := results[side.name], o.turn
			if round == 0 { // warms connections and caches, and does not count
				results[side.name], into, length = new(result), new(result), o.turn/2
			}
			if err := s.load(ctx, side, sides.engine, length, into); err != nil {
				return nil, fmt.Errorf("%s, %s: %w", s.name, side.name, err)
			}
		}
	}
	return results, nil
}
