package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestAnUnknownFilterIsRefused(t *testing.T) {
	t.Parallel()
	tr := newTour(t, start(t))
	refused := func(route, query, want string) {
		t.Helper()
		r := tr.specimen(route)
		r.query = query
		if got := tr.visit("admin", r); got.StatusCode != http.StatusUnprocessableEntity || !strings.Contains(got.body, want) {
			t.Errorf("%s?%s: got %s %.300s, want a refusal with %q", route, query, got.Status, got.body, want)
		}
	}
	for _, route := range tr.routes {
		if strings.HasPrefix(route, "GET /api/") && !strings.Contains(route, "openapi") {
			refused(route, "stauts=deployed", "unknown_parameter")
		}
	}
	refused("GET /chaiverse/leaderboard", "since=2026-01-01", "it takes start_date, end_date")
	refused("GET /api/v1/leaderboard", "status=failed&status=deployed", "repeated_parameter")
	for _, route := range []string{"GET /api/v1/submissions", "GET /api/v1/leaderboard", "GET /models", "GET /leaderboard", "GET /leaderboard.csv"} {
		refused(route, "status=deploid", "torndown")
	}
	for _, route := range []string{"GET /api/v1/leaderboard", "GET /leaderboard", "GET /leaderboard/matrix"} {
		refused(route, "ranking_group=blend", "blended")
		refused(route, "roll_up=owner", "developer")
	}
}
