// Package query holds Gauntlet's SQL, and the Go that sqlc generates from it
// with `make generate`. Each query runs unchanged on SQLite and PostgreSQL.
package query
