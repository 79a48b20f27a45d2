package artifact_test

import (
	"errors"
	"slices"
	"testing"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

func TestABuildThatLacksDiskEvictsOnlyIfThatIsEnough(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		folder, err := artifact.OpenFolder(t.Context(), db, t.TempDir(), 1e9)
		if err != nil {
			t.Fatal(err)
		}
		build := func(key artifact.Key, lacks checkpoint.Shortfall) error {
			return folder.Build(t.Context(), key, func(string, string) (checkpoint.Built, error) {
				if short := lacks; short > 0 {
					lacks = 0
					return checkpoint.Built{}, fault.DiskFull.WithCause(short)
				}
				return checkpoint.Built{Weights: ".", Bytes: 100}, nil
			})
		}
		stored := func() []artifact.Key {
			return slices.DeleteFunc([]artifact.Key{"a--1", "b--2", "c--3"}, func(key artifact.Key) bool {
				_, err := folder.Get(t.Context(), key)
				return errors.Is(err, artifact.ErrAbsent)
			})
		}
		if err := errors.Join(build("a--1", 0), build("b--2", 0)); err != nil {
			t.Fatal(err)
		}
		if err := build("c--3", 201); !fault.Is(err, "disk_full") || len(stored()) != 2 {
			t.Errorf("got %v, and %s are left", err, stored())
		}
		if err := build("c--3", 100); err != nil || !slices.Equal(stored(), []artifact.Key{"b--2", "c--3"}) {
			t.Errorf("got %v, and %s are left", err, stored())
		}
	})
}
