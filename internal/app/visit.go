package app

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"

	"gauntlet/internal/platform/fault"
)

const (
	visitsFile = "visits"
	visitPoll  = 50 * time.Millisecond
)

// A Visit is one command's use of a folder's server. A command that has started that server stops it only once no other has a visit.
type Visit struct{ lock *flock.Flock }

// Visit begins one. It waits while such a server is stopping.
func (f Folder) Visit(ctx context.Context) (Visit, error) {
	v := Visit{flock.New(f.path(visitsFile))}
	err := os.MkdirAll(string(f), 0o700)
	if err == nil {
		_, err = v.lock.TryRLockContext(ctx, visitPoll)
	}
	if err != nil && ctx.Err() == nil {
		err = fault.New(fault.Blocked, "data_folder_unusable", "cannot use %s as the data folder (%v)", f, err).WithHint("choose another with --data, or set GAUNTLET_URL")
	}
	return v, err
}

// AwaitOthers returns once this is the only visit, or ctx ends, and keeps new ones out. It calls waiting if it has to wait.
func (v Visit) AwaitOthers(ctx context.Context, waiting func()) {
	v.End()
	if alone, err := v.lock.TryLock(); !alone && err == nil && ctx.Err() == nil {
		waiting()
		_, _ = v.lock.TryLockContext(ctx, visitPoll) // the server stops either way
	}
}

// End ends the visit.
func (v Visit) End() { _ = v.lock.Unlock() } // so does the end of the process
