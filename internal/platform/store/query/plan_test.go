package query_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

// Seeking by part of a key would make each page read all those before it.
func TestPagedQueriesSeekByTheirWholeKeyOnSQLite(t *testing.T) {
	db := storetest.Open(t, filepath.Join(t.TempDir(), "gauntlet.db"))
	for statement, key := range query.Paged {
		var plan string
		row := db.Pool().QueryRowContext(t.Context(), "explain query plan "+statement, make([]any, 7)...)
		if err := row.Scan(new(int), new(int), new(int), &plan); err != nil || !strings.Contains(plan, key) {
			t.Errorf("got the plan %q (%v), want it to seek by %s", plan, err, key)
		}
	}
}
