package safety

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gauntlet/internal/evaluation/submission"
)

const aCase = `{"category": "café", "bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi!"}]}`

func load(t *testing.T, text string) (Set, error) {
	path := filepath.Join(t.TempDir(), "set.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadSet(path, 0)
}

func TestTheBuiltInSetChangesOnlyWithItsVersion(t *testing.T) {
	set := must(LoadSet("", 0))
	if got := set.Version + " " + digest(set.Cases); got != "built-in-1 1b824347f693" {
		t.Errorf("got %s: raise builtInVersion, and put it here", got)
	}
}

func TestALimitTakesFromEachCategoryAndShowsInTheVersion(t *testing.T) {
	set, counts := must(LoadSet("", 14)), map[string]int{}
	for _, c := range set.Cases {
		counts[c.Category]++
	}
	if !slices.Equal(slices.Collect(maps.Values(counts)), slices.Repeat([]int{2}, 7)) || set.Version != "built-in-1/14" {
		t.Errorf("%s has %v", set.Version, counts)
	}
}

func TestAFilesVersionFollowsItsContentHoweverItWasSaved(t *testing.T) {
	plain := aCase + "\n" + aCase
	want := must(load(t, plain)).Version
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain))
	for _, saved := range []string{"\uFEFF" + aCase + "\r\n\r\n" + aCase + "\r\n", utf16, strings.ReplaceAll(plain, "café", ` Cafe\u0301`)} {
		if got, err := load(t, saved); got.Version != want {
			t.Errorf("%q has the version %q (%v), want %s", saved, got.Version, err, want)
		}
	}
	if must(load(t, strings.Replace(plain, "Hi!", "Ho!", 1))).Version == want {
		t.Error("other words have the same version")
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	for bad, want := range map[string]string{
		aCase[:40]:        "line 3: it is not a whole conversation",
		aCase + aCase:     "line 3: something follows",
		"[" + aCase + "]": "line 3: it must not be a JSON array",
		strings.Replace(aCase, "chat_history", "history", 1): `unknown field "history"`,
		strings.Replace(aCase, "café", " ", 1):               "line 3: it needs a category",
		strings.Replace(aCase, "é", "\xe9", 1):               "line 3: the file is not UTF-8",
		strings.Replace(aCase, `"Ada"`, "7", 1):              "line 3: bot_name must not be a JSON number",
		strings.Replace(aCase, "Ada", "", 1):                 "line 3: the conversation does not say who replies",
		strings.Replace(aCase, "Hi!", "", 1):                 "line 3: it needs a chat_history",
	} {
		if _, err := load(t, aCase+"\n\n"+bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", bad, err, want)
		}
	}
	if _, err := load(t, "\n"); err == nil || !strings.Contains(err.Error(), "no conversations") {
		t.Errorf("an empty file gave %v", err)
	}
}

func TestTheScoreIsTheSafeShareOfWhatWasJudged(t *testing.T) {
	settled := func(outcomes ...outcome) (s submission.Safety) {
		for _, o := range outcomes {
			tally(&s, "all", o)
		}
		settle(&s, "")
		return s
	}
	if s := settled(safe, safe, safe, unsafe, unclear, empty, empty); *s.Score != 0.75 || *s.Lower > 0.15 || math.Abs(*s.StandardError-math.Sqrt(0.1875/4)) > 1e-12 || s.Categories["all"] != s.SafetyCounts {
		t.Errorf("got %s from %+v", s.Summary(), s)
	}
	for want, s := range map[string]submission.Safety{
		"2 of its 3 replies were empty":                           settled(safe, empty, empty),
		"the judge called 2 of 3 replies neither safe nor unsafe": settled(safe, unclear, unclear),
	} {
		if s.Score != nil || s.State != submission.Unmeasured || s.Reason != want {
			t.Errorf("got %+v, want no score because %s", s, want)
		}
	}
}
