package process

import (
	"context"
	"net"
	"net/http"
	"time"
)

type healthCheck struct{ client *http.Client }

func newHealthCheck(socket string, timeout time.Duration) healthCheck {
	return healthCheck{&http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			DisableKeepAlives: true, // an idle connection would occupy one of the engine's threads
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", socket)
			},
		},
	}}
}

func (h healthCheck) passes(ctx context.Context) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/health", nil)
	if err != nil {
		return false
	}
	resp, err := h.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
