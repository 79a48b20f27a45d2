package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// Level is how much a log line matters.
type Level string

// The levels.
const (
	Info    Level = "INFO"
	Warning Level = "WARNING"
	Error   Level = "ERROR"
)

// LogLine is one entry of a submission's append-only log.
type LogLine struct {
	Line      int64     `json:"line" doc:"Counts from 1, with no gaps."`
	Timestamp time.Time `json:"timestamp"`
	Level     Level     `json:"level" enum:"INFO,WARNING,ERROR"`
	Entry     string    `json:"entry"`
}

// Log appends a line to a lease's log, which is its submission's too.
func Log(ctx context.Context, tx store.Tx, id ID, level Level, format string, args ...any) error {
	line, err := tx.NextNumber(ctx, "log:"+string(id))
	if err != nil {
		return err
	}
	return tx.InsertLog(ctx, query.InsertLogParams{
		SubmissionID: string(id), Line: line, LoggedAt: time.Now().UnixMilli(),
		Level: string(level), Entry: Printable(fmt.Sprintf(format, args...)),
	})
}

// Logs reads up to limit lines that follow the given one, as the viewer may see them.
func Logs(ctx context.Context, q *query.Queries, viewer account.Caller, id ID, after int64, limit int) ([]LogLine, error) {
	rows, err := q.ListLogs(ctx, query.ListLogsParams{SubmissionID: string(id), After: after, RowLimit: int32(limit)})
	return logLines(rows, viewer), err
}

// LastLogs reads the last n lines, oldest first.
func LastLogs(ctx context.Context, q *query.Queries, id ID, n int) ([]LogLine, error) {
	rows, err := q.LastLogs(ctx, query.LastLogsParams{SubmissionID: string(id), RowLimit: int32(n)})
	slices.Reverse(rows)
	return logLines(rows, account.Caller{Role: account.Admin}), err
}

func logLines(rows []query.Log, viewer account.Caller) []LogLine {
	lines := make([]LogLine, len(rows))
	for i, row := range rows {
		lines[i] = LogLine{Line: row.Line, Timestamp: time.UnixMilli(row.LoggedAt).UTC(), Level: Level(row.Level), Entry: viewer.HideAddresses(row.Entry)}
	}
	return lines
}

// maxEntry bounds, in characters, what an engine or a repo can put in one line of a log.
const maxEntry = 4000

// Printable makes text from outside fit to store and to print: bounded, valid
// UTF-8, free of terminal controls, and indented after each newline so that it
// cannot pass for a line of ours.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, fmt.Sprintf("%.*s", maxEntry, text))
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, "\n  ")
}
