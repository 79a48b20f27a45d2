package export

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/evaluation/votefile"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/testenv"
)

func exported(t *testing.T, db *store.DB, r Request) string {
	t.Helper()
	var out strings.Builder
	r.Arena = "default"
	e, err := Prepare(t.Context(), db, r)
	if err == nil {
		err = e.Write(t.Context(), &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func sample(t *testing.T, db *store.DB) {
	fill(t, db,
		storedBattle{row{ID: "1", Voter: "ann", Winner: "b", ALength: 9, BLength: 5}, []string{"<b>\"Hi\"\n☺", "Well."}},
		storedBattle{row{ID: "2", Voter: "ann", App: "other", Winner: "both_bad", VotedAt: noon + 5}, yesNo},
		storedBattle{row{ID: "3", Voter: "shy;=1+1", App: "-app", ALength: 4, BLength: 3, VotedAt: noon + 1000}, nil},
		storedBattle{row{ID: "old/1", App: "(import)", Source: "import", Winner: "tie", Votes: 2, VotedAt: 1}, nil},
	)
}

func TestEachFormatHasItsLayout(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		sample(t, db)
		for file, r := range map[string]Request{
			"votes.jsonl": {Format: FormatVotes},
			"votes.csv":   {Format: FormatCSV, Counts: true},
			"pairs.jsonl": {Format: FormatPairs},
		} {
			r.NameVoters = true
			testenv.Golden(t, "testdata/"+file, exported(t, db, r))
		}
	})
}

func TestVotesReadBackUnlessTheyBrokeOff(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		sample(t, db)
		for _, r := range []Request{{Format: FormatVotes}, {Format: FormatCSV}, {Counts: true}} {
			text, votes := exported(t, db, r), int64(0)
			count := func(v votefile.Vote) error { votes += v.Count; return nil }
			if _, err := votefile.Read(strings.NewReader(text), votefile.Options{}, count); err != nil || votes != 5 {
				t.Errorf("%+v: read %d votes (%v), want 5", r, votes, err)
			}
			for cut := range len(text) + 1 {
				if _, err := votefile.Read(strings.NewReader(text[:cut]+BrokenOff), votefile.Options{}, count); err == nil {
					t.Fatalf("%+v: an export that broke off after %d bytes was read", r, cut)
				}
			}
		}
	})
}

func TestVotesWithoutTextCanBeLeftOut(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		sample(t, db)
		if got := exported(t, db, Request{Format: FormatCSV, Filter: Filter{HasText: true}}); strings.Count(got, "\n") != 3 {
			t.Errorf("want a header and two votes in:\n%s", got)
		}
	})
}

func TestALimitCountsRepeatedRows(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		fill(t, db, storedBattle{row{ID: "1", Votes: 1e9}, nil})
		if got := strings.Count(exported(t, db, Request{Filter: Filter{Limit: 3}}), "\n"); got != 3 {
			t.Errorf("got %d rows, want 3", got)
		}
	})
}

func TestPseudonymsAreStableInAServerAndMeanNothingInAnother(t *testing.T) {
	var seen []string
	judges := func(db *store.DB) []string {
		text := exported(t, db, Request{})
		if strings.Contains(text, "ann") || strings.Contains(text, "shy") {
			t.Errorf("a voter is named in:\n%s", text)
		}
		return regexp.MustCompile(`voter_\w+`).FindAllString(text, -1)
	}
	for range 2 {
		storetest.EachLocation(t, func(t *testing.T, location string) {
			db := storetest.Open(t, location)
			sample(t, db)
			first, again := judges(db), judges(storetest.Open(t, location))
			if len(first) != 3 || !slices.Equal(first, again) {
				t.Errorf("got %v and then %v, want the same three", first, again)
			}
			seen = append(seen, first...)
		})
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(seen))); len(distinct) != len(seen) {
		t.Errorf("different voters share a pseudonym: %v", seen)
	}
}

func TestNoNameIsAFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "a; @cmd": "a;' @cmd", "-2": "'-2", `a;+1;"=2`: `a;'+1;'"=2`, "gpt-4_v1": "gpt-4_v1", "": "",
	} {
		if got := AsText(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}
