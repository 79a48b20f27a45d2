package store_test

import (
	"testing"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
)

func TestAMemoIsNeverStale(t *testing.T) {
	storetest.EachLocation(t, func(t *testing.T, location string) {
		db := storetest.Open(t, location)
		writer := db
		if db.Postgres() {
			writer = storetest.Open(t, location) // another replica
		}
		var memo store.Memo[string, int64]
		read := func(meanwhile func()) int64 {
			n, err := memo.Read(db, "n", func() (int64, error) {
				defer meanwhile()
				return db.LastNumber(t.Context(), "n")
			})
			if err != nil {
				t.Fatal(err)
			}
			return n
		}
		write := func(meanwhile func()) {
			err := writer.Write(t.Context(), func(tx store.Tx) error {
				defer meanwhile()
				return count(t.Context(), tx)
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		nothing := func() {}
		for i, step := range []func(){
			func() { read(func() { write(nothing) }) },
			func() { write(nothing) },
			func() { write(func() { read(nothing) }) },
		} {
			if step(); read(nothing) != int64(i+1) {
				t.Errorf("write %d is not seen", i+1)
			}
		}
	})
}
