package kubetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"gauntlet/internal/platform/retry"
)

// await repeats try until it succeeds, for what a cluster gives no signal of.
func await(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		if retry.Sleep(ctx, 50*time.Millisecond) != nil {
			return fmt.Errorf("%w; the last try gave: %w", context.Cause(ctx), err)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
