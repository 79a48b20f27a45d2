package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// newArena makes an arena, and returns the operator's view of it.
func (r remote) newArena(name account.Arena) remote {
	must(r.CreateArena(r.t.Context(), api.NewArena{Name: name}))
	r.Arena = name
	return r
}

func TestTwoArenasShareOneEngineAndHaveChampionsOfTheirOwn(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), start(t, realEngine(t))
	champions := map[client.Client]submission.ID{}
	for _, in := range []remote{s.remote, s.newArena("support")} {
		cool := in.await(in.submit(tinyRecipe), lease.Deployed).SubmissionID
		warm := in.await(must(in.Resubmit(ctx, cool, []string{"temperature=1.5"})).SubmissionID, lease.Deployed).SubmissionID
		champion := cool
		if in.Arena == "support" {
			champion = must(in.Promote(ctx, warm, false)).SubmissionID
			must(in.Redeploy(ctx, cool, ""))
		}
		champions[in.as("chat-app", account.App)] = champion
	}
	if engines := s.engines(); len(engines) != 1 || len(s.entries("artifacts")) != 1 || s.hub.WeightRequests() != 1 {
		t.Errorf("got engines %v and %d downloads, want one of each", engines, s.hub.WeightRequests())
	}
	for app, champion := range champions {
		var b api.Battle
		eventually(t, "both sides answer", func() bool { // random weights may say nothing
			b = battleFor(t, app, "kim")
			return b.ID != nil
		})
		must(app.Vote(ctx, *b.ID, api.Vote{Winner: arena.WinnerA}))
		if got := ask(t, app, `"model": "champion"`); got.Get("model").String() != string(champion) {
			t.Errorf("got %s, want an answer from %s", got, champion)
		}
		if board := must(app.Leaderboard(ctx, nil)); len(board) != 2 || board[0].NumBattles != 1 {
			t.Errorf("beside %s, want two submissions with one battle, got %s", champion, asJSON(board))
		}
	}

	// One arena can let the engine go without taking it from the other.
	for _, r := range must(s.List(ctx, "")) {
		must(s.Teardown(ctx, r.SubmissionID))
	}
	support := s.remote
	support.Arena = "support"
	must(support.Chat(ctx, "support-test-tiny_v2", hello))
}

func TestAnArenaWithDatesIsACompetitionThatEndsInAFinalBoard(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, operator := t.Context(), browserOf(t, s.URL, s.Key)
		operator.open("/arenas")
		wantInOrder(t, operator.submit("name", "spring", "title", "Spring Cup", "opens_at", "soon"), "Spring Cup", "must be a time")
		wantInOrder(t, operator.submit("name", "spring", "title", "Spring Cup", "opens_at", "2999-03-01T00:00"), "Spring Cup", "Opens on 1 Mar 2999")
		spring := s.remote
		spring.Arena = "spring"
		ada := spring.as("ada", account.Developer)
		wantProblem(t, errOf(spring.Submit(ctx, []byte(newContestant(t, "").recipe()), "")), http.StatusConflict, "arena_not_open")

		must(s.ChangeArena(ctx, "spring", []byte(`{"opens_at": "2020-03-01T01:00:00+01:00", "closes_at": "2999-04-01T00:00:00Z"}`)))
		all := spring.deploy("Good.", "Bad.")
		voteOnce(t, spring.Client, liking(all[0]))
		wantInOrder(t, browserOf(t, s.URL, ada.Key).open("/leaderboard"), `id="arena"`, "Spring Cup", "until 1 Apr 2999", string(all[0].id))

		competitions := func(c client.Client, query string) gjson.Result {
			return gjson.Parse(call(t, c, http.MethodGet, "/chaiverse/competitions"+query, "").body)
		}
		for c, want := range map[client.Client]string{ada: `["spring"]`, s.Client: `["spring","Gauntlet"]`, {URL: s.URL}: `["Gauntlet"]`} {
			if got := competitions(c, "").Get("#.id").Raw; got != want {
				t.Errorf("got the competitions %s, want %s", got, want)
			}
		}
		wantInOrder(t, competitions(ada, "?status=submitting").Get("competitions.0").Raw,
			`"submission_date_range":{"start_date":"2020-03-01T00:00:00.000000+00:00","end_date":"2999-04-01`, string(all[1].id))

		must(s.ChangeArena(ctx, "spring", []byte(asJSON(arena.Settings{ClosesAt: new(time.Now())}))))
		eventually(t, "the board is final", func() bool { return must(ada.GetArena(ctx, "spring")).Final })
		if left := competitions(ada, "?status=submitting").Raw; !strings.HasPrefix(left, `{"competitions":[]}`) {
			t.Errorf("it has closed, and yet %s take submissions", left)
		}

		// The operator's browser stays where it switched to, and a submission's page takes it there.
		wantNone(t, operator.open("/leaderboard"), "Spring Cup", string(all[0].id))
		operator.open("/models/" + string(all[0].id))
		wantInOrder(t, operator.open("/leaderboard"), "Spring Cup", "The leaderboard is final", string(all[0].id))
		wantInOrder(t, operator.open("/characters"), `action="/characters?arena=spring`)
		operator.open("/leaderboard?arena=default")
		wantNone(t, operator.open("/models"), "Spring Cup", string(all[0].id))
	})
}

func TestAWebhookHearsOfOneArenaAndOnlyOperatorsMetricsNameThem(t *testing.T) {
	t.Parallel()
	inboxes := map[string]*inbox{"default": newInbox(t), "support": newInbox(t)}
	s := start(t, func(s *settings.Settings) {
		s.Webhooks = map[string]settings.Webhook{"old": {URL: inboxes["default"].URL}, "new": {URL: inboxes["support"].URL, Arena: "support"}}
	})
	support := s.newArena("support")
	support.deploy("One.")
	s.deploy("Two.")
	must(support.Deactivate(t.Context(), support.deploy("Three.")[0].id))
	inboxes["default"].await(t, "submission.champion")
	inboxes["support"].await(t, "submission.inactive")
	for name, in := range inboxes {
		if i := slices.IndexFunc(in.all(), func(l letter) bool { return gjson.Get(l.body, "data.arena").String() != name }); i >= 0 {
			t.Errorf("the webhook of %s got %s", name, in.all()[i].body)
		}
	}

	metrics := func(c client.Client) string { return call(t, c, http.MethodGet, "/metrics", "").body }
	wantInOrder(t, metrics(s.Client), `gauntlet_arena_submissions{arena="support",status="inactive"} 1`, `gauntlet_submissions{status="deployed"} 2`)
	wantNone(t, metrics(s.as("prometheus", account.App)), "support")
	wantNone(t, metrics(support.as("admin", account.Admin)), "gauntlet_submissions")
}
