package main

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"gauntlet/internal/platform/store"
)

// past is a data folder with a made-up history.
type past struct {
	folder               string
	champion, challenger string // the challenger's trial is open
}

// seeded returns the arena in a folder, and first makes it if it is missing. Its contestants are at engineURL.
func seeded(ctx context.Context, folder string, submissions, votes int, engineURL string) (past, error) {
	p := past{folder: folder}
	if _, err := os.Stat(folder); err != nil {
		partial := past{folder: folder + ".partial"}
		if err := errors.Join(os.RemoveAll(partial.folder), os.MkdirAll(partial.folder, 0o700)); err != nil {
			return p, err
		}
		if err := seed(ctx, partial.database(), submissions, votes); err != nil {
			return p, err
		}
		if err := os.Rename(partial.folder, folder); err != nil {
			return p, err
		}
	}
	err := p.with(func(db *sql.DB) error {
		//nolint:gosec // The table is one of those two.
		_, err := db.ExecContext(ctx, "update "+p.table(ctx, "submissions", "leases")+" set recipe = json_set(recipe, '$.endpoint.url', ?) where status = 'deployed'", engineURL)
		return errors.Join(err, db.QueryRowContext(ctx, "select champion, challenger from trials order by id desc").Scan(&p.champion, &p.challenger))
	})
	return p, err
}

func (p past) database() string { return filepath.Join(p.folder, "gauntlet.db") }

// table gives the name that a table has now, since a release of format 1 can be measured too.
func (p past) table(ctx context.Context, inFormat1, later string) string {
	if format, _ := store.FormatOf(ctx, p.database()); format == 1 {
		return inFormat1
	}
	return later
}

func (p past) votes(ctx context.Context) (int64, error) {
	return p.count(ctx, "select count(*) from "+p.table(ctx, "battles", "votes")+" where winner <> ''")
}

func (p past) with(use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+p.database()+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func (p past) count(ctx context.Context, query string) (n int64, err error) {
	err = p.with(func(db *sql.DB) error { return db.QueryRowContext(ctx, query).Scan(&n) })
	return n, err
}
