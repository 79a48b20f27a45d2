// Package storetest runs a test on each of the databases that Gauntlet supports.
package storetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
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
	db, err := store.Open(t.Context(), location, slog.Default())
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

// Linked returns a link to the PostgreSQL database at location, and the URL that goes through it.
func Linked(t testing.TB, location string) (*testenv.Link, string) {
	t.Helper()
	through, err := url.Parse(location)
	if err != nil {
		t.Fatal(err)
	}
	link := testenv.NewLink(t, through.Host)
	through.Host = link.Address
	return link, through.String()
}

// Number returns the one number that a query selects, from a connection of its own.
func Number(t testing.TB, location, query string) (n int64) {
	t.Helper()
	db, err := sql.Open("pgx", location)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.QueryRowContext(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

// Deadlocks returns how many PostgreSQL has broken in the database. It waits until
// every other connection to it has closed, since each reports its count as it does.
func Deadlocks(t testing.TB, location string) int64 {
	t.Helper()
	const others = `select count(*) from pg_stat_activity
		where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`
	for Number(t, location, others) > 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return Number(t, location, "select deadlocks from pg_stat_database where datname = current_database()")
}

// AddVote stores a vote, which is a ballot unless it says otherwise. Given its two replies, it stores them and their conversation.
func AddVote(t testing.TB, tx store.Tx, vote query.InsertVoteParams, conversation string, replies ...string) {
	t.Helper()
	var err error
	vote.Source, vote.ConversationID = cmp.Or(vote.Source, "ballot"), cmp.Or(vote.ConversationID, vote.ID)
	vote.Arena = cmp.Or(vote.Arena, "default")
	if replies != nil {
		_, err = tx.InsertConversation(t.Context(), query.InsertConversationParams{ID: vote.ConversationID, Arena: vote.Arena, Conversation: conversation})
	}
	for i, text := range replies {
		err = cmp.Or(err, tx.InsertReply(t.Context(), query.InsertReplyParams{ConversationID: vote.ConversationID, EntryID: []string{vote.A, vote.B}[i], Text: text}))
	}
	if _, added := tx.InsertVote(t.Context(), vote); cmp.Or(err, added) != nil {
		t.Fatal(cmp.Or(err, added))
	}
}
