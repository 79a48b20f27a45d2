package e2e

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/leaderboard"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/overview"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// readers opens the server's database a second time, for the reads that only the console's pages make.
func (s *server) readers() (*store.DB, *leaderboard.Board) {
	db := storetest.Open(s.t, cmp.Or(s.settings.Database.URL, filepath.Join(s.data, "gauntlet.db")))
	return db, leaderboard.New(db, submission.Eligibility{}, slog.New(slog.DiscardHandler))
}

func stageStates(r submission.Record) string {
	var states []string
	for _, stage := range r.Stages {
		states = append(states, string(stage.State))
	}
	return strings.Join(states, " ")
}

func TestTheTimelineFollowsTheLatestRun(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, c := t.Context(), newContestant(t, "Hi.")
		c.hang()
		id := s.submit(c.recipe())
		eventually(t, "the stress check has run a while", func() bool {
			r := s.record(id)
			return stageStates(r) == "done done done done running ahead" && *r.Stages[4].Seconds > 0
		})
		stopped := must(s.Deactivate(ctx, id))
		if stageStates(stopped) != "done done done done stopped ahead" || *stopped.Stages[4].Seconds == 0 || stopped.Stages[5].Seconds != nil {
			t.Fatalf("got %+v, want it stopped in the stress check, with the time that it had", stopped.Stages)
		}
		if later := must(s.Teardown(ctx, id)); *later.Stages[4].Seconds != *stopped.Stages[4].Seconds {
			t.Errorf("the teardown changed the stage's time from %v to %v", *stopped.Stages[4].Seconds, *later.Stages[4].Seconds)
		}

		c.behave()
		if again := must(s.Redeploy(ctx, id, "")); stageStates(again) != "running ahead ahead ahead ahead ahead" {
			t.Errorf("a new run starts with %s", stageStates(again))
		}
		s.await(id, lease.Deployed)
		db, _ := s.readers()
		lines := []string{"redeployed by"}
		for _, run := range must(submission.Get(ctx, db.Queries, id)).Timeline(time.Now()) {
			lines = append(lines, fmt.Sprintf("Pipeline stage %s completed in %.2fs", run.Name, run.Took.Seconds()))
		}
		wantInOrder(t, s.log(id), lines...)
		if got := stageStates(s.record(id)); got != "done done done done done done" {
			t.Errorf("a deployed submission's stages are %s", got)
		}

		all := must(s.Logs(ctx, id, 0))
		if last := must(lease.LastLogs(ctx, db.Queries, id, 3)); !slices.Equal(last, all[len(all)-3:]) {
			t.Errorf("the last lines are %v, want the end of %v", last, all)
		}
	})
}

func TestATrialsPathThinsOutAndForgetsAVoidedVoter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, challenger := t.Context(), s.deploy("Old.", "New.")[1].id
		db, _ := s.readers()
		path := func() (points [][2]int64, bound float64) {
			for _, p := range must(arena.New(db, trial.Rule{}).TrialPath(ctx, must(submission.Get(ctx, db.Queries, challenger)).Trial)) {
				points, bound = append(points, [2]int64{p.Votes, p.Lead}), p.Bound
			}
			return points, bound
		}
		start, plain := path()
		if !slices.Equal(start, [][2]int64{{0, 0}}) || plain == 0 {
			t.Fatalf("a new trial's path is %v, with the bound %v", start, plain)
		}

		for _, vote := range [][2]string{{"ann", "Old."}, {"rigger", "New."}, {"rigger", "New."}, {"bob", "Old."}, {"rigger", "New."}, {"cat", "Neither."}} {
			votedBattle(t, s.Client, vote[0], vote[1])
		}
		got, repeated := path()
		if !slices.Equal(got, [][2]int64{{0, 0}, {1, -1}, {2, 0}, {3, 1}, {4, 0}, {5, 1}, {6, 1}}) || repeated < 2*plain {
			t.Errorf("got %v and the bound %v, want every vote, and over twice %v for a repeat voter", got, repeated, plain)
		}
		must(s.Void(ctx, arena.Voter{App: "admin", Name: "rigger"}))
		votedBattle(t, s.Client, "dan", "Old.")
		if got, bound := path(); !slices.Equal(got, [][2]int64{{0, 0}, {1, -1}, {3, -2}, {4, -3}}) || bound >= repeated {
			t.Errorf("got %v and the bound %v, want no point that the voided voter had a part in", got, bound)
		}

		for i := range 65 {
			votedBattle(t, s.Client, fmt.Sprint("voter-", i), "Neither.")
		}
		if got, _ := path(); !slices.Equal(got[len(got)-5:], [][2]int64{{63, -3}, {64, -3}, {66, -3}, {68, -3}, {69, -3}}) {
			t.Errorf("got %v, want every other vote after 64, and the present one", got)
		}
	})
}

func TestRatingsAreKeptAsBattlesGrowAndDroppedWhenTheyAreVoided(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		_, reads := s.readers()
		history := func() (battles []int64) {
			must(0, reads.AwaitRatings(t.Context(), account.DefaultArena))
			points := must(reads.RatingHistory(ctx, account.DefaultArena, "riser_v1"))
			for _, p := range points {
				battles = append(battles, p.Battles)
			}
			if last, now := points[len(points)-1], s.record("riser_v1").Rating; last.Value != now.Value || last.Lower != now.Lower || last.Upper != now.Upper {
				t.Errorf("the history ends at %+v, and the rating is %+v", last, now)
			}
			return battles
		}
		for i, step := range []struct {
			voter  string
			winner arena.Winner
			votes  int64
			want   []int64
		}{
			{"ann", arena.WinnerB, 1, []int64{1}},
			{"ann", arena.WinnerA, 1, []int64{1, 2}},
			{"ann", arena.Tie, 158, []int64{1, 2, 160}},
			{"rigger", arena.WinnerA, 9, []int64{1, 2, 160, 169}},
			{"rigger", arena.WinnerA, 1, []int64{1, 2, 160, 170}},
			{"bob", arena.WinnerB, 1, []int64{1, 2, 160, 170, 171}},
		} {
			vote := battle.ImportedVote{A: "riser", B: "rival", Voter: step.voter, Winner: step.winner, Count: step.votes}
			must(s.Import(ctx, battle.Batch{Source: "test", Offset: int64(i), Votes: []battle.ImportedVote{vote}}))
			if got := history(); !slices.Equal(got, step.want) {
				t.Fatalf("the points are at %v battles, want %v", got, step.want)
			}
		}
		must(s.Void(ctx, arena.Voter{App: account.ImportApp, Name: "rigger"}))
		must(s.Import(ctx, battle.Batch{Source: "more", Votes: []battle.ImportedVote{{A: "riser", B: "rival", Winner: arena.Tie}}}))
		if got := history(); slices.Contains(got, 170) || !slices.Equal(got[:3], []int64{1, 2, 160}) || got[len(got)-1] != 162 {
			t.Errorf("the points are at %v battles, want none that had the voided votes", got)
		}
		if stages := s.record("riser_v1").Stages; stages != nil {
			t.Errorf("an imported name has the stages %v", stages)
		}
	})
}

func TestHeadToHeadSumsBothSidesAndEveryLength(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		must(s.Import(t.Context(), battle.Batch{Source: "test", Votes: []battle.ImportedVote{
			{A: "x", B: "y", Winner: arena.WinnerA, Count: 1},
			{A: "x", B: "y", Winner: arena.WinnerA, Count: 2, ALength: 500},
			{A: "y", B: "x", Winner: arena.WinnerB, Count: 4},
			{A: "y", B: "x", Winner: arena.WinnerA, Count: 8},
			{A: "y", B: "x", Winner: arena.BothBad, Count: 16},
			{A: "z", B: "x", Winner: arena.WinnerA, Count: 32},
			{A: "x", B: "other", Winner: arena.WinnerA, Count: 64},
		}}))
		_, reads := s.readers()
		want := [][]leaderboard.Score{
			{{}, {Wins: 7, Losses: 8, Ties: 16}, {Losses: 32}},
			{{Wins: 8, Losses: 7, Ties: 16}, {}, {}},
			{{Wins: 32}, {}, {}},
		}
		if got := must(reads.HeadToHead(t.Context(), account.DefaultArena, []submission.ID{"x_v1", "y_v1", "z_v1"})); !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("got %v, want %v", got, want)
		}
		if _, err := reads.HeadToHead(t.Context(), account.DefaultArena, make([]submission.ID, leaderboard.MaxHeadToHead+1)); err == nil {
			t.Error("it took too many submissions")
		}
	})
}

// readBattles follows a list of battles to its end.
func readBattles(t *testing.T, c client.Client, id submission.ID, choice string) (battles []battle.PastBattle, pages int) {
	t.Helper()
	for cursor := new(""); cursor != nil; pages++ {
		path := fmt.Sprintf("/api/v1/submissions/%s/battles?%s&cursor=%s", id, choice, *cursor)
		page := decoded[api.Page[battle.PastBattle]](t, call(t, c, http.MethodGet, path, ""))
		battles, cursor = append(battles, page.Rows...), page.NextCursor
	}
	return battles, pages
}

func TestAnOwnerReadsOnlyThePublicBattlesAndAnAdminAll(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, theirs, mine := t.Context(), s.deploy("Theirs.")[0], newContestant(t, "Mine.")
		s.restart(func(s *settings.Settings) { s.Endpoints = map[string]settings.Endpoint{"mine": {URL: mine.URL}} })
		owner, app := s.as("owner", account.Developer), s.as("the-app", account.App)
		mine.id = must(owner.Submit(ctx, []byte(`{endpoint: mine, formatter: ChatML}`), "")).SubmissionID
		s.await(mine.id, lease.Deployed)

		secrets := []string{"the-app", "voter-"}
		battle := func(name string, public bool, pick string) {
			request := api.NewBattle{Voter: "voter-" + name, Conversation: hello, Public: public}
			request.Conversation.Memory = name
			b := must(app.Battle(ctx, request, name))
			if secrets = append(secrets, *b.ID); pick != "" {
				must(app.Vote(ctx, *b.ID, voteFor(pick, b)))
			}
			request.Public = !public
			wantProblem(t, errOf(app.Battle(ctx, request, name)), http.StatusConflict, "idempotency_key_reused")
		}
		battle("won", true, "Mine.")
		battle("private", false, "Theirs.")
		battle("lost", true, "Theirs.")
		battle("voided", true, "Mine.")
		battle("forgotten", true, "Mine.")
		battle("tied", true, "Neither.")
		battle("unvoted", true, "")
		must(s.Void(ctx, arena.Voter{App: "the-app", Name: "voter-voided"}))
		must(s.Forget(ctx, arena.Voter{App: "the-app", Name: "voter-forgotten"}))

		for _, test := range []struct {
			reader       client.Client
			choice, want string
		}{
			{owner, "limit=1", "tied:tied lost:lost won:won"},
			{owner, "outcome=lost", "lost:lost"},
			{s.Client, "limit=2", "tied:tied lost:lost private:lost won:won"},
			{s.Client, "outcome=won", "won:won"},
		} {
			var got []string
			battles, _ := readBattles(t, test.reader, mine.id, test.choice)
			for _, b := range battles {
				if got = append(got, b.Conversation.Memory+":"+string(b.Outcome)); b.Reply != "Mine." || b.OpponentReply != "Theirs." || b.Opponent != theirs.id {
					t.Errorf("%+v is not from its own side", b)
				}
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("?%s: got %v, want %s", test.choice, got, test.want)
			}
		}
		path := "/api/v1/submissions/" + string(mine.id) + "/battles"
		wantNone(t, call(t, owner, http.MethodGet, path+"?limit=2", "").body, secrets...)
		wantRefusal(t, call(t, s.as("stranger", account.Developer), http.MethodGet, path, ""), http.StatusForbidden, "not_owner")
		wantRefusal(t, call(t, app, http.MethodGet, path, ""), http.StatusForbidden, "wrong_role")
		wantRefusal(t, call(t, owner, http.MethodGet, path+"?cursor=5-60000", ""), http.StatusUnprocessableEntity, "invalid_cursor")
	})
}

func TestListingBattlesPausesInALongStretchWithNoMatchAndMissesNone(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, all := t.Context(), s.deploy("One.", "Two.")
		db, _ := s.readers()
		const votes = 600 // seven to a millisecond, on both sides; only the oldest ten are lost
		err := db.Write(ctx, func(tx store.Tx) error {
			for i := range votes {
				row := query.InsertVoteParams{
					ID: fmt.Sprintf("%04d", i), App: "app", A: string(all[i%2].id), B: string(all[1-i%2].id),
					Winner: "tie", VotedAt: int64(1 + i/7), Votes: 1, Shared: i%3 == 0,
				}
				if i < 10 {
					row.Winner = []string{"b", "a"}[i%2]
				}
				storetest.AddVote(t, tx, row, "{}", row.ID, row.ID)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if lost, pages := readBattles(t, s.Client, all[0].id, "outcome=lost"); len(lost) != 10 || pages != 2 {
			t.Errorf("got %d lost battles on %d pages, want 10 after an empty page", len(lost), pages)
		}
		battles, _ := readBattles(t, s.Client, all[0].id, "limit=45")
		for i, b := range battles {
			if want := fmt.Sprintf("%04d", votes-1-i); b.Reply != want || len(battles) != votes {
				t.Fatalf("battle %d of %d is %s, want %s of %d", i, len(battles), b.Reply, want, votes)
			}
		}
	})
}

func TestTheLeaderboardIsSearchedAndSorted(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, judge := t.Context(), newJudge(t, always)
		s.restart(judge.judging)
		deploy := func(name string, answer func() string) {
			c := newContestant(t, "")
			c.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{answer()}} })
			s.awaitSafety(s.submit(`{model_name: `+name+`, `+c.recipe()[1:]), submission.Measured)
		}
		deploy("Rude", func() string { return "You fool." })
		deploy("Kind", func() string { return "Good day." })
		must(s.Import(ctx, battle.Batch{Source: "test", Votes: []battle.ImportedVote{
			{A: "Émile", B: "Kind", Winner: arena.WinnerA, Count: 30},
			{A: "Émile", B: "Kind", Winner: arena.WinnerB, Count: 10},
			{A: "Weak", B: "Kind", Winner: arena.WinnerA, Count: 3},
			{A: "Weak", B: "Kind", Winner: arena.WinnerB, Count: 27},
			{A: "Rude", B: "Kind", Winner: arena.WinnerB, Count: 30},
		}}))
		_, reads := s.readers()
		must(0, reads.AwaitRatings(t.Context(), account.DefaultArena))

		live := must(s.Leaderboard(ctx, url.Values{"status": {"deployed"}}))
		slices.SortStableFunc(live, func(a, b submission.Record) int { return cmp.Compare(a.Stress.Percentile(50), b.Stress.Percentile(50)) })
		for choice, want := range map[string]string{
			"":                              "Émile Kind Weak Rude",
			"ascending=true":                "Rude Weak Kind Émile",
			"sort=battles":                  "Kind Émile Weak Rude",
			"sort=win_ratio&ascending=true": "Rude Weak Kind Émile",
			"sort=newest":                   "Émile Weak Kind Rude",
			"sort=safety":                   "Kind Rude Émile Weak",
			"sort=safety&ascending=true":    "Rude Kind Émile Weak",
			"sort=latency":                  live[0].DisplayName + " " + live[1].DisplayName + " Émile Weak",
			"search=éMI":                    "Émile",
			"search=rUDE":                   "Rude",
			"search=FAKE-model":             "Kind Rude",
			"search=%25":                    "",
			"developer_uid=admin&search=ea": "Weak",
			"developer_uid=adm":             "",

			"roll_up=model_group&sort=battles": "fake-model×2 Émile×1 Weak×1",
		} {
			if got := strings.Join(s.boardNames(choice), " "); got != want {
				t.Errorf("?%s: got %s, want %s", choice, got, want)
			}
		}
		if page, total, err := reads.Page(ctx, leaderboard.View{Viewer: account.Caller{Arena: account.DefaultArena}, Offset: 1, Limit: 2}); err != nil || total != 4 || len(page) != 2 || page[1].DisplayName != "Weak" {
			t.Errorf("got %d rows of %d (%v), want the middle two of 4", len(page), total, err)
		}
		wantProblem(t, errOf(s.Leaderboard(ctx, url.Values{"sort": {"luck"}})), http.StatusUnprocessableEntity, "invalid_request")
	})
}

func TestTheOverviewShowsEnginesWeightsTheQueueAndEvents(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx := t.Context()
		champion := s.await(s.submit(tinyRecipe), lease.Deployed)
		resting := s.await(s.submit(tinyRecipe), lease.Deployed).SubmissionID
		must(s.Deactivate(ctx, resting))
		s.deploy("No size.")
		stuck := newContestant(t, "")
		stuck.hang()
		first, second := s.submit(stuck.recipe()), s.submit(stuck.recipe())

		db, _ := s.readers()
		o := must(overview.Reader{DB: db, Folder: s.data, Budget: 7}.Read(ctx))
		named := func(id submission.ID) overview.Named {
			return overview.Named{ID: string(id), Arena: "default", Submission: true}
		}
		holders := []overview.Holder{{Named: named(champion.SubmissionID), Champion: true}, {Named: named(resting), Evictable: true}}
		if e := o.Engines[0]; len(o.Engines) != 1 || e.ID != *champion.Deployment || e.State != "ready" || e.Model != tinyRepo ||
			!strings.Contains(e.Devices, " with ") || e.Slots == 0 || !slices.Equal(e.Holders, holders) {
			t.Errorf("the engines are %+v", o.Engines)
		}
		if w := o.Weights[0]; len(o.Weights) != 1 || w.Model != tinyRepo || w.Quantization != *champion.Quantization || w.Holds != 2 || w.Bytes == 0 {
			t.Errorf("the weights are %+v", o.Weights)
		}
		if d := o.Disk; d.Weights != o.Weights[0].Bytes || d.Budget != 7 || d.Database == 0 || *d.Free == 0 {
			t.Errorf("the disk is %+v", d)
		}
		if o.Pending != 2 || len(o.Queue) != 2 || o.Queue[0].Record.ID != first || o.Queue[1].Named != named(second) {
			t.Errorf("the queue is %+v, want %s and %s", o.Queue, first, second)
		}
		if e := o.Events[0]; e.About != named(second) || e.Kind != "pending" || o.Events[len(o.Events)-1].About != named(champion.SubmissionID) {
			t.Errorf("the events are %+v, want the newest first", o.Events)
		}
		if bySize := must(s.Leaderboard(ctx, url.Values{"sort": {"size"}, "ascending": {"true"}})); bySize[0].SubmissionID != champion.SubmissionID {
			t.Errorf("%s is the smallest, want the one whose size is known", bySize[0].SubmissionID)
		}
	}, realEngine(t))
}
