package character

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store/query"
)

// MaxSearch is the most characters in a search.
const MaxSearch = 200

// Search is [Catalog.List] for those that have each of the words in their name, nickname or tagline, whatever the case.
func (catalog Catalog) Search(ctx context.Context, in account.Arena, text string, after ID, limit int) (found []Character, _ error) {
	if utf8.RuneCountInString(text) > MaxSearch {
		return nil, fault.New(fault.Invalid, "invalid_filter", "the search is over the limit of %d characters", MaxSearch).WithHint("search for a name")
	}
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return catalog.List(ctx, in, after, limit)
	}
	var headings []Character
	if i := builtInIndex(after); i >= 0 || after == "" {
		headings, after = slices.Clone(builtIn[i+1:]), ""
	}
	// The two databases fold case differently, so neither does the matching.
	rows, err := catalog.DB.CharacterHeadings(ctx, query.CharacterHeadingsParams{Arena: string(in), After: clean(string(after))})
	for _, row := range rows {
		headings = append(headings, Character{ID: ID(row.ID), Name: row.Name, Nickname: row.Nickname, Tagline: row.Tagline})
	}
	for _, h := range headings {
		heading := strings.ToLower(h.Name + " " + h.Nickname + " " + h.Tagline)
		if len(found) == limit || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(heading, word) }) {
			continue
		}
		if c, err := catalog.Get(ctx, in, h.ID); err == nil {
			found = append(found, c)
		} else if !fault.Is(err, errNotFound.Code) { // which means that it was just deleted
			return nil, err
		}
	}
	return found, err
}
