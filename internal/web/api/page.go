package api

import (
	"strconv"

	"gauntlet/internal/platform/fault"
)

// Page is one page of a list.
type Page[T any] struct {
	Rows       []T     `json:"rows" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Pass it as cursor to get the next page. Null on the last."`
}

// Paging is the query that chooses a page.
type Paging struct {
	Cursor string `query:"cursor" pattern:"^[\\w-]{0,64}$" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

// Idempotent is the header that makes a creating call safe to repeat.
type Idempotent struct {
	IdempotencyKey string `header:"Idempotency-Key" pattern:"^[ -~]*$" maxLength:"255" doc:"Send the same value again to repeat a call without creating twice."`
}

// position reads a cursor that is a number.
func (p Paging) position() (int64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(p.Cursor, 10, 31)
	if err != nil {
		return 0, fault.New(fault.Invalid, "invalid_cursor", "the cursor is not one that this list gave out").
			WithHint("pass next_cursor unchanged, or leave it out")
	}
	return int64(n), nil
}

// pageOf cuts rows, read with one more than the limit, to a page. cursorAfter is given the index of its last row.
func pageOf[T any](rows []T, limit int, cursorAfter func(last int) string) Page[T] {
	if len(rows) <= limit {
		return Page[T]{Rows: rows}
	}
	return Page[T]{Rows: rows[:limit], NextCursor: new(cursorAfter(limit - 1))}
}
