// Package e2e tests Gauntlet whole, through its API, its pages and its commands.
// Most tests run the server in this process; those about signals run the command.
package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gauntlet/internal/cli"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

// TestMain also puts this binary on PATH as the gauntlet command.
func TestMain(m *testing.M) {
	child.Main()
	testscript.Main(m, map[string]func(){"gauntlet": func() { os.Exit(cli.Main()) }})
}

// patience only ends a test that would otherwise hang. Nothing is expected to come near it.
const patience = 8 * time.Minute

// eventually polls until done reports true.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	if test, ok := t.(*testing.T); ok {
		if end, set := test.Deadline(); set && end.Before(deadline) {
			deadline = end.Add(-10 * time.Second) // to say what it waited for, which -timeout would not
		}
	}
	for ; !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// must turns an unexpected error into a panic, which shows the line that met it.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// errOf drops a call's value.
func errOf[T any](_ T, err error) error { return err }

func wantProblem(t *testing.T, err error, status int, code fault.Code) {
	t.Helper()
	if p, ok := errors.AsType[*web.ProblemDetails](err); !ok || p.Status != status || p.Code != code {
		t.Errorf("got %#v, want %d %s", err, status, code)
	}
}

// wantInOrder checks that text holds each part, one after the other.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }
