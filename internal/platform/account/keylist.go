package account

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gauntlet/internal/platform/store/query"
)

// List returns up to limit keys that are not revoked, in order of id, after the given one.
// They are those of the admin's arena, or of all if that is the default one.
func (k *Keys) List(ctx context.Context, by Caller, after KeyID, limit int) ([]Key, error) {
	rows, err := k.db.ListKeys(ctx, query.ListKeysParams{Arena: string(by.Arena), InAllArenas: by.Arena == DefaultArena, After: string(after), RowLimit: int32(limit)})
	keys := make([]Key, len(rows))
	for i, row := range rows {
		keys[i] = keyOf(row)
	}
	return keys, err
}

// Search returns, newest first, the keys of [Keys.List] that have each word of text in their owner, id, role or arena.
// It matches here, since SQLite knows the case of no letter past ASCII.
func (k *Keys) Search(ctx context.Context, by Caller, text string) ([]Key, error) {
	keys, err := k.List(ctx, by, "", math.MaxInt32)
	words := strings.Fields(strings.ToLower(text))
	keys = slices.DeleteFunc(keys, func(key Key) bool {
		known := strings.ToLower(strings.Join([]string{key.Owner, string(key.ID), string(key.Role), string(key.Arena)}, " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(known, word) })
	})
	slices.SortFunc(keys, NewestFirst)
	return keys, err
}

// NewestFirst orders keys for people to read.
func NewestFirst(a, b Key) int {
	return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
}
