package engine

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/platform/fault"
)

func TestRateLimitDelaysJobsAndRefusesPeopleWhoWouldWaitLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := rateLimiter{interval: time.Second}, time.Now()
		for range 3 {
			if err := p.await(t.Context(), 1, Live); err != nil {
				t.Fatal(err)
			}
		}
		p.block(http.Header{"Retry-After": {"60"}})
		if err := p.await(t.Context(), 1, Live); fault.From(err).Kind != fault.Busy || time.Since(start) != 2*time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		if err := p.await(t.Context(), 1, Background); err != nil || time.Since(start) != 62*time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestJobsLeaveARateLimitToPeopleAndTakeHalfOfTheRest(t *testing.T) {
	const bestOf, minutes = 4, 10
	for chatsPerMinute, wantOfJobs := range map[int]int64{0: 30 * minutes, 5: 20 * minutes} {
		synctest.Test(t, func(t *testing.T) {
			p, ofJobs := rateLimiter{interval: time.Second}, atomic.Int64{}
			for range 3 {
				go func() {
					for p.await(t.Context(), bestOf, Background) == nil {
						ofJobs.Add(bestOf)
					}
				}()
			}
			synctest.Wait()
			end := time.Now().Add(minutes * time.Minute)
			for range chatsPerMinute * minutes {
				asked := time.Now()
				if err := p.await(t.Context(), bestOf, Live); err != nil || time.Since(asked) > 0 {
					t.Fatalf("a person got %v after %s", err, time.Since(asked))
				}
				time.Sleep(time.Minute / time.Duration(chatsPerMinute))
			}
			time.Sleep(time.Until(end))
			synctest.Wait()
			if got := ofJobs.Load(); got < wantOfJobs || got > wantOfJobs+bestOf {
				t.Errorf("beside %d chats a minute, jobs made %d requests, want %d", chatsPerMinute, got, wantOfJobs)
			}
		})
	}
}
