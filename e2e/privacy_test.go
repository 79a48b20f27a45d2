package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

const (
	ownersAddress, adminsAddress = "kim@corp.example", "boss@corp.example"
	engineWords                  = "cannot load /srv/weights/unreleased-7b on gpu-7.internal"
	unsharedMessage              = "my-diagnosis"
)

// quotePrompts makes the engine refuse every request, and say where it runs and what it was asked.
func (c *contestant) quotePrompts() {
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Status: http.StatusBadRequest, Message: fmt.Sprintf("%s: %s", engineWords, call.Prompt)}
	})
}

func execute(data, statement string, args ...any) {
	db := must(sql.Open("sqlite", filepath.Join(data, "gauntlet.db")+"?_pragma=busy_timeout(60000)"))
	defer db.Close()
	must(db.Exec(statement, args...))
}

func TestNoRouteShowsOthersAnAddressAnEnginesWordsOrAnUnsharedMessage(t *testing.T) {
	t.Parallel()
	tr, ctx := newTour(t, start(t, openVoting, func(s *settings.Settings) { s.Limits.RequestsPerMinute = 0 })), t.Context()
	secrets := []string{"corp.example", "/srv/weights", "unreleased-7b", "gpu-7.internal", unsharedMessage}
	kim, boss := tr.as(ownersAddress, account.Developer), tr.as(adminsAddress, account.Admin)
	ada := tr.client("owner")
	tr.keys["owner"] = kim.Key // so the tour's characters are hers too
	submit := func(want lease.Status) submission.ID {
		id := must(kim.Submit(ctx, []byte(`{endpoint: engine1, formatter: ChatML}`), "")).SubmissionID
		return tr.await(id, want).SubmissionID
	}
	deployed, deactivated := submit(lease.Deployed), submit(lease.Deployed)
	must(boss.Deactivate(ctx, deactivated))
	call(t, boss, http.MethodPost, "/api/v1/votes", // which puts it on the leaderboard, with a name that the admin owns
		fmt.Sprintf(`{"source": "more", "offset": 0, "votes": [{"model_a": %q, "model_b": "newcomer", "winner": "a"}]}`, deactivated))
	// These stand for what a cluster, a judge and a model in a folder leave behind, in any format version.
	execute(tr.data, `update leases set waiting_reason = ?, recipe = json_set(recipe, '$.model_repo', '/srv/weights/tuned') where id = ?`,
		"its engine to restart after death 1: "+engineWords, deactivated)
	execute(tr.data, `update entries set safety = ? where id = ?`,
		`{"state": "unmeasured", "total": 7, "judge": "/srv/weights/judge", "reason": "the engine failed (`+engineWords+`)"}`, deactivated)

	champion := tr.contestants[0]
	champion.quotePrompts()
	tr.contestants[1].quotePrompts()
	failed := submit(lease.Failed)
	private := hello
	private.Memory = unsharedMessage
	wantInOrder(t, fmt.Sprint(errOf(kim.Chat(ctx, deployed, private))), engineWords, unsharedMessage) // to her, about her own prompt
	tr.contestants[1].behave()
	eventually(t, "the champion has refused an unshared message", func() bool {
		_, _ = tr.client("app").Battle(ctx, api.NewBattle{Voter: "v", Conversation: private}, "") // either side may fail
		return strings.Contains(tr.log(champion.id), "HTTP 400")
	})
	wantNone(t, fmt.Sprint(must(ada.Logs(ctx, champion.id, 0)), must(ada.Get(ctx, champion.id)).StatusReason), unsharedMessage)

	// Those who may know, do.
	wantInOrder(t, must(kim.Get(ctx, failed)).StatusReason, engineWords)
	wantInOrder(t, call(t, boss, http.MethodGet, "/api/v1/submissions/"+string(deactivated), "").body, ownersAddress, "/srv/weights/tuned", adminsAddress, engineWords)
	for _, path := range []string{"/api/v1/submissions/" + string(deactivated) + "/logs", "/chaiverse/models/" + string(deactivated)} {
		own := call(t, kim, http.MethodGet, path, "").body
		wantInOrder(t, own, "submitted by "+ownersAddress, "deactivated by person-")
		wantNone(t, own, adminsAddress)
	}

	for _, caller := range []string{"no key", "developer", "app"} {
		look := func(r request) {
			got := tr.visit(caller, r)
			for _, secret := range secrets {
				if strings.Contains(fmt.Sprint(got.Header)+got.body, secret) {
					t.Errorf("%s %s?%s shows %q to the caller %q", r.method, r.path, r.query, secret, caller)
				}
			}
		}
		for _, route := range tr.routes {
			look(tr.specimen(route))
		}
		for _, id := range []submission.ID{deployed, deactivated, failed} {
			for _, route := range tr.routes {
				r := tr.specimen(route)
				if path := strings.NewReplacer(string(champion.id), string(id), string(tr.idle), string(id)).Replace(r.path); path != r.path {
					r.path = path
					look(r)
				}
			}
			look(request{method: http.MethodGet, path: "/compare", query: fields("a", string(id), "b", string(champion.id))})
			look(request{method: http.MethodGet, path: "/submit", query: fields("from", string(id))})
		}
		for _, path := range []string{"/api/v1/leaderboard", "/leaderboard", "/leaderboard.csv"} {
			look(request{method: http.MethodGet, path: path, query: "roll_up=developer"})
		}
	}

	// A filter confirms no guess at an address, and finds her by the name that others see.
	visitor := client.Client{URL: tr.URL}
	pseudonym := must(tr.client("developer").Get(ctx, deployed)).DeveloperUID
	for query, want := range map[string]bool{"search=corp.example": false, "developer_uid=" + ownersAddress: false, "developer_uid=" + pseudonym: true} {
		if rows := must(visitor.Leaderboard(ctx, must(url.ParseQuery(query)))); len(rows) > 0 != want {
			t.Errorf("%s finds %d rows", query, len(rows))
		}
	}

	eventually(t, "a webhook hears of the failure", func() bool {
		return strings.Contains(fmt.Sprint(tr.inbox.all()), string(failed)+" status is now failed")
	})
	wantInOrder(t, fmt.Sprint(tr.inbox.all()), pseudonym)
	wantNone(t, fmt.Sprint(tr.inbox.all()), secrets...)
	wantNone(t, string(must(os.ReadFile(tr.logFile))), unsharedMessage)
}

func TestAnExportNamesNobodyWhoSignedInAndForgettingRemovesTheirAddress(t *testing.T) {
	t.Parallel()
	s, p := startWithProvider(t)
	s.deploy("One.", "Two.")
	export := func(query string) string { return call(t, s.Client, http.MethodGet, "/api/v1/export?"+query, "").body }
	for round := 1; round <= 2; round++ { // someone who was forgotten may come back, and be forgotten again
		b, _ := p.signIn(t, login{claims: verified("bo@example.com")})
		b.open("/")
		b.submit("message", "Hello!")
		b.submit("winner", "a")
		voter := must(s.Voters(t.Context(), "bo@example.com"))[0]
		wantInOrder(t, export("format=csv"), "voter_", "app_")
		wantNone(t, export("format=votes")+export("format=csv")+export("format=pairs"), "example.com", voter.Name)
		wantInOrder(t, export("name_voters=true"), "bo@example.com")

		call(t, s.Client, http.MethodPost, "/api/v1/voters/forget", fmt.Sprintf(`{"app": %q, "voter": %q}`, voter.App, voter.Name))
		voters := must(s.Voters(t.Context(), ""))
		wantNone(t, export("name_voters=true")+fmt.Sprint(voters), "example.com")
		if len(voters) != round || strings.Count(export(""), "\n") != round {
			t.Errorf("got the voters %v, want every vote kept", voters)
		}
		b.request(http.MethodPost, "/logout", "")
	}
	if s.stop(); stored(s.data, "bo@example.com") {
		t.Error("the database still holds the address")
	}
}

func TestTheShareBoxDecidesWhatTwoNewRepliesShare(t *testing.T) {
	t.Parallel()
	s := start(t, openVoting)
	id := s.deploy("One.", "Two.")[0].id
	owner := s.as("admin", account.Developer)
	wantShared := func(want int) {
		t.Helper()
		if got := call(t, owner, http.MethodGet, "/api/v1/submissions/"+string(id)+"/battles", "").body; strings.Count(got, unsharedMessage) != want {
			t.Errorf("want %d shared battles, got %s", want, got)
		}
	}
	b := newBrowser(t, s.URL)
	b.open("/")
	b.submit("message", unsharedMessage, "shared", "on")
	page := b.submit("winner", "both_bad")
	wantShared(1)
	if form := postedForm.FindString(page); strings.Count(page, `name="shared"`) != 1 || !strings.Contains(form, `name="shared"`) || !strings.Contains(page, `form="composer" class="link" name="again"`) {
		t.Fatalf("want one box, in the form that asks again:\n%s", page)
	}

	b.submit("again", "on")
	battle := "/battles/" + battleID.FindString(b.body)
	b.submit("winner", "both_bad")
	wantShared(1)
	// Nor can another visitor who has the battle's address share it.
	wantInOrder(t, call(t, client.Client{URL: s.URL}, http.MethodPost, "/api/v1"+battle+"/feedback", `{"side": "a", "thumbs_up": true, "public": true}`).body, "battle_not_shared")

	b.submit("again", "on", "shared", "on")
	b.submit("winner", "tie")
	wantShared(2)
}

func TestAnUpgradeRemovesTheMessagesThatEnginesQuoted(t *testing.T) {
	t.Parallel()
	const dying = "system request: its engine keeps dying; redeploy it once this is mended: vLLM exited with code 1\n  ValueError: " + unsharedMessage
	h := home{data: filepath.Dir(written(t, gunzipped(storedFormat(1, ".db.gz"))))}
	for line, entry := range []string{
		"Failed to answer a battle (failure 1): the engine rejected the request (HTTP 400: " + unsharedMessage + ")",
		"Failed to answer a battle (failure 2): the engine failed (" + unsharedMessage + ")",
		"A battle is not counted, as the reward model gave no scores: the engine failed (HTTP 500: " + unsharedMessage + ")",
		"Waiting for engine e to restart after death 1: " + unsharedMessage,
		"it status is now inactive due to " + dying,
		"Failed to answer a battle (failure 3): the engine did not finish within 20s",
	} {
		execute(h.data, "update logs set entry = ? where line = ?", entry, line+1)
	}
	execute(h.data, "update submissions set status_reason = ?", dying)
	execute(h.data, "update events set message = submission_id || ' status is now inactive due to ' || ?", dying)
	h.giveStoredAdminKey()
	asItWas, _ := timeless(t)
	s := start(t, h.settle, asItWas, func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime })

	pages := []string{browserOf(t, s.URL, s.Key).open("/operator")}
	for _, r := range must(s.List(t.Context(), "")) {
		pages = append(pages, r.StatusReason, s.log(r.SubmissionID))
	}
	read := strings.Join(pages, "\n")
	wantInOrder(t, read, "its engine keeps dying", "Failed to answer a battle", "did not finish within 20s")
	wantNone(t, read, unsharedMessage)
}
