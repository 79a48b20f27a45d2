package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/web/api"
)

// activity returns the events of the given kinds, oldest first, as "kind name id: message".
func (s *server) activity(kinds ...string) (lines []string) {
	db, _ := s.readers()
	for _, e := range slices.Backward(must(overview.Reader{DB: db}.Read(s.t.Context())).Events) {
		if slices.Contains(kinds, e.Kind) {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", e.Kind, e.About.Name, e.About.ID, e.Message))
		}
	}
	return lines
}

func TestAnOutageIsReportedOnceWithoutTheEnginesWords(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		sick := s.deploy("Sound.", "Sick.")[1]
		sick.fail()
		eventually(t, "it is probed", func() bool {
			_ = errOf(s.Battle(t.Context(), api.NewBattle{Voter: "v", Conversation: hello}, ""))
			return strings.Contains(s.log(sick.id), "does not answer")
		})
		sick.behave()
		s.awaitLog(sick.id, "answers again")
		eventually(t, "it is back", func() bool { return len(s.activity("recovery")) > 0 })
		lines := s.activity("outage", "recovery")
		if len(lines) != 2 {
			t.Errorf("got %q, want one outage and its end", lines)
		}
		for _, text := range []string{strings.Join(lines, "\n"), s.log(sick.id)} {
			wantInOrder(t, text, string(sick.id)+" does not answer", "HTTP 500", "answers again")
			wantNone(t, text, "CUDA")
		}
	})
}

func TestAnImportIsOneLineOfActivity(t *testing.T) {
	t.Parallel()
	s, batch := start(t), battle.Batch{Source: "old"}
	for i := range 60 {
		batch.Votes = append(batch.Votes, battle.ImportedVote{A: "base", B: fmt.Sprint("tune-", i), Winner: arena.Tie})
	}
	must(s.Import(t.Context(), batch))
	if lines := s.activity("imported"); len(lines) != 1 || !strings.Contains(lines[0], "on it and on 60 other new models") {
		t.Errorf("got %q", lines)
	}
}

func TestAnErrorPageHasAPlainTitle(t *testing.T) {
	t.Parallel()
	s := start(t)
	page := browserOf(t, s.URL, s.Key).open("/comparisons/none")
	wantInOrder(t, page, "<title>Nothing is here", "<h1>Nothing is here</h1>")
}

var shownOnce = regexp.MustCompile(`<code class="secret">([^<]+)`)

func TestWithNoScriptAFormSentTwiceShowsTheSameSecretsBothTimes(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		b, other := browserOf(t, s.URL, s.Key), browserOf(t, s.URL, s.Key)
		secrets := func(b *browser, path, form string) string {
			return fmt.Sprint(shownOnce.FindAllString(b.request(http.MethodPost, path, form), -1))
		}
		invitations := "/comparisons/" + string(s.compare(readyPairs(2, "One.", "Two.")).ID) + "/invitations"
		for path, form := range map[string]string{"/operator/keys": "owner=ada&role=app&once=1", invitations: "names=Kim,Lee&once=1"} {
			first := secrets(b, path, form)
			if again := secrets(b, path, form); first == "[]" || again != first {
				t.Errorf("%s showed %s, and then %s", path, first, again)
			}
			if secrets(other, path, form) == first {
				t.Errorf("%s showed another session the same secrets", path)
			}
		}
		if made, invited := s.activity("key"), strings.Count(b.open(invitations), "<b>Kim</b>"); len(made) != 2 || invited != 1 {
			t.Errorf("got the keys %q and %d invitations of Kim, want a key for each session and one Kim", made, invited)
		}
	})
}

func TestInABrowserAnOperatorFindsAKeyAndSeesWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	chrome, s := chromium(t), start(t)
	old := must(s.CreateKey(t.Context(), account.NewKey{Owner: "Émile", Role: account.App}))
	for i := range 30 {
		s.as(fmt.Sprint("dev-", i), account.Developer)
	}
	p := newTab(t, chrome, s.URL)
	p.signIn(s.Key)
	p.open("/operator")
	p.see("32 keys, newest first", "Older keys")
	wantInOrder(t, p.text("#key-list"), "dev-29", "dev-20", "dev-10")
	p.fill("q", "éMILE"+kb.Enter)
	p.see("1 key, newest first", string(old.ID))
	for range 2 {
		must(s.RevokeKey(t.Context(), old.ID))
	}
	p.see("A key was revoked by admin: owner Émile, role app")
	if changes := s.activity("key"); len(changes) != 32 || !strings.HasPrefix(changes[31], "key Émile "+string(old.ID)) {
		t.Errorf("got %q, want each change once, with its owner and id", changes)
	}
}
