package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

const noon = 1_774_699_200_000 // of 2026-03-28

var hello = prompt.Conversation{Memory: "A pilot.", BotName: "Ada", ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}}}

// storedBattle is a row to store. It has text if it has replies, and by default x beats y at noon.
type storedBattle struct {
	query.InsertVoteParams
	replies []string
}

type row = query.InsertVoteParams

var yesNo = []string{"Yes.", "No."}

func fill(t *testing.T, db *store.DB, battles ...storedBattle) {
	t.Helper()
	conversation, _ := json.Marshal(hello)
	err := db.Write(t.Context(), func(tx store.Tx) error {
		known, err := submission.List(t.Context(), tx.Queries, submission.Filter{Arena: "default"})
		for seq, id := range []string{"x", "y", "z"}[len(known):] {
			err = errors.Join(err, tx.InsertEntry(t.Context(), query.InsertEntryParams{Arena: "default", ID: id, Seq: int64(seq)}),
				tx.InsertStanding(t.Context(), id), tx.InsertImport(t.Context(), query.InsertImportParams{EntryID: id}))
		}
		for _, b := range battles {
			b.A, b.B, b.App, b.Votes = cmp.Or(b.A, "x"), cmp.Or(b.B, "y"), cmp.Or(b.App, "app"), cmp.Or(b.Votes, 1)
			b.Winner, b.VotedAt = strings.TrimSuffix(cmp.Or(b.Winner, "a"), "none"), cmp.Or(b.VotedAt, noon)
			storetest.AddVote(t, tx, b.InsertVoteParams, string(conversation), b.replies...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func pairIDs(t *testing.T, db *store.DB, f Filter) (ids []string) {
	t.Helper()
	f.Arena = "default"
	for p, err := range Pairs(t.Context(), db, f) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, string(p.Battle))
	}
	return ids
}

// pages returns a few pages of battles in order, whose times are shared across the pages' edges and fall as their ids rise.
func pages() (battles []storedBattle, ids []string) {
	for i := range 3 * pageSize {
		id := fmt.Sprintf("%d%03d", 9-i/100, i)
		battles, ids = append(battles, storedBattle{row{ID: id, VotedAt: noon + int64(i/100)}, yesNo}), append(ids, id)
	}
	return battles, ids
}

func TestEachVoteComesOnceInEitherOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		battles, want := pages()
		fill(t, db, battles...)
		if got := pairIDs(t, db, Filter{Arena: "default"}); !slices.Equal(got, want) {
			t.Errorf("oldest first: got %v", got)
		}
		slices.Reverse(want)
		if got := pairIDs(t, db, Filter{NewestFirst: true}); !slices.Equal(got, want) {
			t.Errorf("newest first: got %v", got)
		}
	})
}

func TestFiltersChooseAmongTheRatedVotes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		fill(t, db,
			storedBattle{row{ID: "1", VotedAt: noon - 1, Voter: "ann"}, yesNo},
			storedBattle{row{ID: "2", A: "z", B: "x", Uncounted: "voter_cap"}, yesNo},
			storedBattle{row{ID: "3", A: "y", B: "z", VotedAt: noon + 1, App: "other"}, yesNo},
			storedBattle{row{ID: "voided", Uncounted: "voided"}, yesNo},
			storedBattle{row{ID: "unscored", Uncounted: "unscored"}, yesNo},
			storedBattle{row{ID: "unvoted", Winner: "none"}, yesNo},
		)
		for _, c := range []struct {
			Filter
			want string
		}{
			{Filter{}, "123"},
			{Filter{Since: time.UnixMilli(noon)}, "23"},
			{Filter{Until: time.UnixMilli(noon)}, "1"},
			{Filter{Since: time.UnixMilli(noon), Until: time.UnixMilli(noon + 1), NewestFirst: true}, "2"},
			{Filter{Submission: "x"}, "12"},
			{Filter{Against: "z"}, "23"},
			{Filter{Submission: "x", Against: "z"}, "2"},
			{Filter{Apps: []string{"other", "none"}}, "3"},
			{Filter{NotApps: []string{"other"}}, "12"},
			{Filter{Voter: "ann"}, "1"},
			{Filter{NewestFirst: true, Limit: 2}, "32"},
		} {
			if got := strings.Join(pairIDs(t, db, c.Filter), ""); got != c.want {
				t.Errorf("%+v: got %s, want %s", c.Filter, got, c.want)
			}
		}
	})
}

func TestOnlyAPreferenceBetweenTwoRepliesIsAPair(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		fill(t, db,
			storedBattle{row{ID: "tie", Winner: "tie"}, yesNo},
			storedBattle{row{ID: "bad", Winner: "both_bad"}, yesNo},
			storedBattle{row{ID: "blank"}, []string{"Yes.", " \n"}},
			storedBattle{row{ID: "empty"}, []string{"", "No."}},
			storedBattle{row{ID: "same"}, []string{"Yes.", " Yes."}},
			storedBattle{row{ID: "forgotten"}, nil},
			storedBattle{row{ID: "won", VotedAt: noon + 1}, yesNo},
		)
		if got := pairIDs(t, db, Filter{Limit: 1}); !slices.Equal(got, []string{"won"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAPausedReaderHoldsNothingInTheDatabase(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		battles, _ := pages()
		fill(t, db, battles...)
		var last Pair
		for p, err := range Pairs(t.Context(), db, Filter{Arena: "default"}) {
			if err != nil {
				t.Fatal(err)
			}
			if last.Battle == "" {
				fill(t, db, storedBattle{row{ID: "later", VotedAt: noon + 1000}, yesNo})
			}
			last = p
		}
		if last.Battle != "later" {
			t.Errorf("the last pair is %s: one snapshot was held throughout", last.Battle)
		}
	})
}

func TestABattleMayHaveManyVotesAndAJudgesAreNotExported(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		fill(t, db, storedBattle{row{ID: "1", Voter: "sender"}, yesNo},
			storedBattle{row{ID: "2", ConversationID: "1", Voter: "friend", A: "y", B: "x"}, nil},
			storedBattle{row{ID: "3", ConversationID: "1", Voter: "big-model", Source: "judge"}, nil})
		var chosen []string
		for p, err := range Pairs(t.Context(), db, Filter{Arena: "default"}) {
			if err != nil {
				t.Fatal(err)
			}
			chosen = append(chosen, p.Chosen)
		}
		if !slices.Equal(chosen, yesNo) {
			t.Errorf("got %q, want each person's left reply", chosen)
		}
	})
}
