package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"gauntlet/internal/platform/fault"
)

// ErrSuperseded is the fault for work whose fence no longer holds.
var ErrSuperseded = fault.New(fault.Unavailable, "superseded", "this replica was taken for dead, and another has its work").
	WithHint("nothing was changed, and the work goes on by itself")

// A Fence reports whether its owner may still act. It must lock the rows that say
// so, in order that the answer stays true until the transaction ends.
type Fence func(context.Context, Tx) (holds bool, err error)

type fenceKey struct{}

// Fenced returns a context whose writes fail with [ErrSuperseded] once f does not hold.
func Fenced(ctx context.Context, f Fence) context.Context {
	return context.WithValue(ctx, fenceKey{}, f)
}

func fenceOf(ctx context.Context) Fence {
	f, _ := ctx.Value(fenceKey{}).(Fence)
	return f
}

// Confirm returns nil if ctx has no fence or its fence still holds. Call it just
// before a change that no transaction covers.
func (db *DB) Confirm(ctx context.Context) error {
	if fenceOf(ctx) == nil {
		return nil
	}
	return db.Write(ctx, func(Tx) error { return nil })
}

// Interrupted reports whether err is an outage or a failed fence, which is no fault of the work that met it.
func Interrupted(err error) bool {
	return fault.Is(err, ErrUnreachable.Code) || errors.Is(err, driver.ErrBadConn) || fault.Is(err, ErrSuperseded.Code)
}

func (f Fence) check(ctx context.Context, tx Tx) error {
	if f == nil {
		return nil
	}
	holds, err := f(ctx, tx)
	if err == nil && !holds {
		return ErrSuperseded
	}
	return err
}
