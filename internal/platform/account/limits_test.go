package account

import (
	"testing"
	"time"

	"gauntlet/internal/platform/fault"
)

func TestARefusedKeyIsLetInAfterTheWaitThatItWasToldAndNoSooner(t *testing.T) {
	var a callerLimiter
	now, limits := time.Now(), Limits{RequestsPerMinute: 7}
	ada, bob := Caller{Key: "ada", Limits: limits}, Caller{Key: "bob", Limits: limits}
	for i := range limits.RequestsPerMinute {
		if err := a.spend(ada, now); err != nil {
			t.Fatalf("request %d: %v", i+1, err)
		}
	}
	for range 20 {
		err := a.spend(ada, now)
		if !fault.Is(err, "rate_limited") {
			t.Fatalf("got %v, want a refusal", err)
		}
		now = now.Add(fault.From(err).RetryAfter)
		if a.spend(ada, now.Add(-1001*time.Millisecond)) == nil || a.spend(ada, now.Add(time.Millisecond)) != nil {
			t.Fatalf("the wait in %q is not true to the second", err)
		}
	}
	if err := a.spend(bob, now); err != nil {
		t.Errorf("another key got %v", err)
	}
}
