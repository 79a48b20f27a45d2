package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"gauntlet/internal/platform/fault"
)

func TestTextNamesCauseNextStepAndEveryProblem(t *testing.T) {
	err := fault.New(fault.Invalid, "bad_recipe", "the recipe has %d problems", 2).WithHint("fix them").
		WithProblems(fault.Problem{Field: "top_p", Message: "too high"}, fault.Problem{Message: "no model"})
	want := "the recipe has 2 problems: fix them\n  - top_p: too high\n  - no model"
	if err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestForeignErrorsKeepTheirTextFromClients(t *testing.T) {
	cause := errors.New("password=hunter2")
	got := fault.From(cause)
	if strings.Contains(got.Error(), "hunter2") || !errors.Is(got, cause) {
		t.Errorf("From(%q) = %q; want the cause wrapped and its text hidden", cause, got)
	}
}

func TestFullDiskIsRecognisedAndNotRetried(t *testing.T) {
	err := fmt.Errorf("convert: %w", &fs.PathError{Op: "write", Path: "x", Err: syscall.ENOSPC})
	if !fault.Is(err, "disk_full") || fault.Retryable(err) {
		t.Errorf("got %+v, want a permanent disk_full", fault.From(err))
	}
}
