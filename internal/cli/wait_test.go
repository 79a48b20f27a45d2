package cli

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

// waitOn runs `gauntlet wait` against a server that gives each answer in turn, and the last one from then on.
func waitOn(t *testing.T, flags string, answers ...http.HandlerFunc) (code int, stdout string) {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // or the transport would itself repeat a call that is cut off
		if strings.HasSuffix(r.URL.Path, "/logs") {
			_, _ = io.WriteString(w, "{}")
			return
		}
		answers[min(int(asked.Add(1)), len(answers))-1](w, r)
	}))
	defer server.Close()
	t.Setenv("GAUNTLET_URL", server.URL)

	var out strings.Builder
	root := (&cli{stdout: &out, stderr: t.Output()}).root()
	root.SetArgs(append([]string{"wait", "a_v1", "--data", t.TempDir()}, strings.Fields(flags)...))
	err := root.ExecuteContext(t.Context())
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
	} else if err != nil {
		code = exitFailed
	}
	return code, strings.TrimSpace(out.String())
}

func TestWaitTellsEachEndByItsExitCode(t *testing.T) {
	record := func(status, more string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"submission_id": "a_v1", "status": "`+status+`"`+more+`}`)
		}
	}
	refusal := func(kind fault.Kind) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { web.WriteProblem(w, fault.New(kind, "no", "no")) }
	}
	verdict := func(v string) string {
		return `, "trial": {"state": "closed", "reliable": true, "verdict": "` + v + `"}`
	}
	cutOff := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	badGateway := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
	onTrial := record("deployed", `, "trial": {"state": "open", "votes_left": 9}`)

	type answers = []http.HandlerFunc
	for name, test := range map[string]struct {
		flags   string
		answers answers
		code    int
		stdout  string
	}{
		"deployed":           {"", answers{onTrial}, 0, "a_v1"},
		"failed":             {"", answers{record("failed", "")}, 2, "a_v1"},
		"unknown":            {"--timeout 1h", answers{refusal(fault.NotFound)}, 1, ""},
		"wrong address":      {"", answers{cutOff, onTrial}, 1, ""},
		"not up yet":         {"--timeout 1h", answers{badGateway, onTrial}, 0, "a_v1"},
		"never up":           {"--timeout 50ms", answers{cutOff}, 3, ""},
		"429, then restart":  {"", answers{refusal(fault.Busy), cutOff, onTrial}, 0, "a_v1"},
		"503":                {"", answers{refusal(fault.Unavailable), onTrial}, 0, "a_v1"},
		"better":             {"--for verdict", answers{onTrial, record("deployed", verdict("better"))}, 0, "better"},
		"worse, redeployed":  {"--for verdict", answers{record("pending", verdict("better")), record("inactive", verdict("worse"))}, 4, "worse"},
		"even, once cleared": {"--for verdict", answers{record("deployed", `, "withheld": true`), record("torndown", verdict("even"))}, 5, "even"},
		"no worse":           {"--for verdict", answers{onTrial, record("deployed", verdict("no_worse"))}, 0, "no_worse"},
		"no worse but flaky": {"--for verdict", answers{record("deployed", `, "trial": {"state": "closed", "verdict": "no_worse"}`)}, 7, ""},
		"failed a redeploy":  {"--for verdict", answers{record("failed", verdict("better"))}, 2, ""},
		"better but flaky":   {"--for verdict", answers{record("deployed", `, "trial": {"state": "closed", "verdict": "better"}`)}, 7, ""},
		"withdrawn":          {"--for verdict", answers{record("inactive", `, "trial": {"state": "abandoned"}`)}, 2, ""},
		"no trial":           {"--for verdict", answers{record("deployed", "")}, 6, ""},
		"no verdict in time": {"--for verdict --timeout 50ms", answers{onTrial}, 3, ""},
		"no such event":      {"--for ever", answers{onTrial}, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if code, stdout := waitOn(t, test.flags, test.answers...); code != test.code || stdout != test.stdout {
				t.Errorf("got exit code %d and %q, want %d and %q", code, stdout, test.code, test.stdout)
			}
		})
	}
}
