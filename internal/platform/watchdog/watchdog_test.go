package watchdog_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"gauntlet/internal/platform/watchdog"
)

const timeout, drips = time.Minute, 30

// drip gives a byte just before each timeout, and in the end falls silent or ends.
type drip struct {
	ctx  context.Context
	left int
}

func (d *drip) Read(p []byte) (int, error) {
	if d.left == 0 && d.ctx == nil {
		return 0, io.EOF
	}
	if d.left == 0 {
		<-d.ctx.Done()
		return 0, d.ctx.Err()
	}
	time.Sleep(timeout - time.Second)
	d.left--
	return copy(p, "x"), nil
}

type slowServer struct{}

func (slowServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil || r.Context().Err() != nil {
		return nil, errors.Join(err, r.Context().Err())
	}
	return &http.Response{Body: io.NopCloser(&drip{r.Context(), drips})}, nil
}

func TestOnlySilenceEndsASlowExchange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := watchdog.Transport{Next: slowServer{}, Timeout: func(*http.Request) time.Duration { return timeout }}
		response, err := transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/", &drip{left: drips}))
		if err != nil {
			t.Fatalf("a slow upload got %v", err)
		}
		defer response.Body.Close()
		time.Sleep(2 * timeout) // A slow reader is not a silent server.
		start := time.Now()
		got, err := io.ReadAll(response.Body)
		if len(got) != drips || !errors.Is(err, watchdog.ErrSilent) || time.Since(start) != drips*(timeout-time.Second)+timeout {
			t.Errorf("got %d bytes and %v after %s", len(got), err, time.Since(start))
		}
	})
}
