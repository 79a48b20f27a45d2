// Package storetest runs a test on each of the databases that Gauntlet supports.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/store"
	"gauntlet/internal/testenv"
)

// EachLocation runs test with the location of an empty SQLite database, and of an empty PostgreSQL one.
func EachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "gauntlet.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, NewPostgres(t)) })
}

// Each runs test on an open SQLite database, and on an open PostgreSQL one.
func Each(t *testing.T, test func(t *testing.T, db *store.DB)) {
	t.Helper()
	EachLocation(t, func(t *testing.T, location string) { test(t, Open(t, location)) })
}

// Open opens the database at location for the length of the test.
func Open(t testing.TB, location string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// NewPostgres creates a database for the length of the test, and returns its URL.
func NewPostgres(t testing.TB) string {
	t.Helper()
	server := testenv.PostgresURL(t)
	location, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	admin, err := sql.Open("pgx", server)
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := admin.ExecContext(t.Context(), "create database "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer admin.Close()
		if _, err := admin.ExecContext(context.Background(), "drop database "+name+" with (force)"); err != nil {
			t.Error(err)
		}
	})
	location.Path = name
	return location.String()
}
