package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
	"gauntlet/internal/web/api"
)

var anOperator = account.Caller{Arena: account.DefaultArena, Role: account.Admin}

func (s *server) storedArenas() *arena.Arenas {
	db, _ := s.readers()
	return arena.New(db, must(trial.Preset("default")))
}

// adminIn returns the server as an arena's admin sees it, who has the same name as the operator.
func (s *server) adminIn(name account.Arena) remote {
	key := must(s.CreateKey(s.t.Context(), account.NewKey{Arena: name, Owner: "admin", Role: account.Admin}))
	return remote{Client: client.Client{URL: s.URL, Key: key.Secret}, t: s.t}
}

// twoWords are the endpoints one and two, which say their names.
func twoWords(t testing.TB) option {
	one, two := newContestant(t, "one"), newContestant(t, "two")
	return func(s *settings.Settings) {
		s.Endpoints, s.Lifecycle.MaxDeployed = map[string]settings.Endpoint{"one": {URL: one.URL}, "two": {URL: two.URL}}, 0
	}
}

func (r remote) deployNamed(endpoint string) lease.ID {
	recipe := fmt.Sprintf(`{endpoint: %s, model_name: %[1]s, formatter: ChatML, generation_params: {max_input_tokens: 256, best_of: 1}}`, endpoint)
	return r.await(must(r.Submit(r.t.Context(), []byte(recipe), endpoint)).SubmissionID, lease.Deployed).SubmissionID
}

func askFor(t testing.TB, c client.Client, model string) answer {
	return call(t, c, http.MethodPost, "/v1/chat/completions", `{"model": "`+model+`", "user": "ann", "messages": [{"role": "user", "content": "Hi"}]}`)
}

func TestTheSameNamesInTwoArenasNeverMeet(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, ann := t.Context(), arena.Voter{App: "admin", Name: "ann"}
		must(s.storedArenas().Create(ctx, anOperator, "spring", arena.Settings{}))
		both, names := []remote{s.remote, s.adminIn("spring")}, []string{"one", "two"}
		var challengers []lease.ID
		var battles, characters []string
		for i, r := range both {
			r.deployNamed(names[i])
			challengers = append(challengers, r.deployNamed(names[1-i]))
			b := must(r.Battle(ctx, api.NewBattle{Voter: "ann", Conversation: hello}, "the same key"))
			must(r.Vote(ctx, *b.ID, voteFor(names[1-i], b)))
			added := must(r.Import(ctx, battle.Batch{Source: "file", Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.WinnerA}}})).Added
			if got := askFor(t, r.Client, "champion").body; added != 1 || !strings.Contains(got, `"content":"`+names[i]) {
				t.Errorf("arena %d imported %d votes, and its champion said %s", i, added, got)
			}
			battles, characters = append(battles, *b.ID), append(characters, string(must(r.ImportCharacter(ctx, []byte(`{"name": "Ada", "description": "A pilot.", "first_mes": "Hi."}`))).ID))
			r.compare(readyPairs(1, "A.", "B."))
		}
		for i, r := range both {
			eventually(t, "its own four are rated", func() bool { return len(r.byRating()) == 4 })
			if subs, comparisons, voters := must(r.List(ctx, "")), must(r.Comparisons(ctx)), must(r.Voters(ctx, "")); len(subs) != 4 || len(comparisons) != 1 || len(voters) != 1 || voters[0].Votes != 1 {
				t.Errorf("arena %d has %d submissions, %d comparisons and the voters %v", i, len(subs), len(comparisons), voters)
			}
			if rows := strings.Count(call(t, r.Client, http.MethodGet, "/api/v1/export", "").body, "\n"); rows != 2 {
				t.Errorf("arena %d exports %d votes, want 2", i, rows)
			}
			wantRefusal(t, call(t, r.Client, http.MethodGet, "/api/v1/submissions/"+string(challengers[1-i]), ""), 404, "submission_not_found")
			wantRefusal(t, call(t, r.Client, http.MethodGet, "/api/v1/characters/"+characters[1-i], ""), 404, "character_not_found")
			wantRefusal(t, call(t, r.Client, http.MethodPost, "/api/v1/battles/"+battles[1-i]+"/vote", `{"winner": "tie"}`), 404, "battle_not_found")
			if got := askFor(t, r.Client, string(challengers[1-i])); got.StatusCode != http.StatusNotFound {
				t.Errorf("arena %d asked the other's model, and got %s", i, got.body)
			}
		}

		spring := both[1]
		if voided, forgotten := must(spring.Void(ctx, ann)).Count, must(spring.Forget(ctx, ann)).Count; voided != 1 || forgotten != 1 {
			t.Errorf("voided %d votes and forgot %d conversations, want one of each", voided, forgotten)
		}
		if r := s.record(challengers[0]); r.NumWins != 1 || r.Trial.Wins != 1 || spring.record(challengers[1]).Trial.Wins != 0 {
			t.Errorf("voiding a namesake left %d wins and the trial %+v", r.NumWins, r.Trial)
		}
		wantRefusal(t, call(t, spring.Client, http.MethodPost, "/api/v1/keys", `{"arena": "default", "owner": "me", "role": "admin"}`), 404, "arena_not_found")
		wantRefusal(t, call(t, spring.Client, http.MethodDelete, "/api/v1/keys/first-admin", ""), 404, "key_not_found")
		wantRefusal(t, call(t, spring.Client, http.MethodPost, "/api/v1/submissions", newContestant(t, "Mine.").recipe()), 403, "endpoint_url_forbidden")
		wantRefusal(t, call(t, s.Client, http.MethodPost, "/api/v1/keys", `{"arena": "autumn", "owner": "me", "role": "app"}`), 404, "arena_not_found")
	}, twoWords(t))
}

func TestAClosedArenaKeepsItsBoardAndItsChampionAnswers(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, arenas := t.Context(), s.storedArenas()
		must(arenas.Create(ctx, anOperator, "spring", arena.Settings{}))
		spring := s.adminIn("spring")
		spring.deployNamed("one")
		challenger := spring.deployNamed("two")
		inTime, winner := votedBattle(t, spring.Client, "ann", "two")
		late := battleFor(t, spring.Client, "bo")

		must(arenas.Update(ctx, anOperator, "spring", arena.Settings{ClosesAt: new(time.Now())}))
		eventually(t, "the board is final", func() bool { return must(arenas.Get(ctx, anOperator, "spring")).Final })
		must(spring.Vote(ctx, inTime, api.Vote{Winner: winner}))
		_, voteErr := spring.Vote(ctx, *late.ID, voteFor("one", late))
		_, battleErr := spring.Battle(ctx, api.NewBattle{Voter: "bo", Conversation: hello}, "")
		_, importErr := spring.Import(ctx, battle.Batch{Source: "file", Votes: []battle.ImportedVote{{A: "one", B: "two", Winner: arena.WinnerA}}})
		_, voidErr := spring.Void(ctx, arena.Voter{App: "admin", Name: "ann"})
		for i, err := range []error{voteErr, battleErr, importErr, voidErr} {
			if err == nil || !strings.Contains(err.Error(), "the arena spring closed") {
				t.Errorf("late request %d got %v", i, err)
			}
		}
		for _, model := range []string{"champion", "arena"} {
			if got := askFor(t, spring.Client, model).body; !strings.Contains(got, `"content":"one`) || strings.Contains(got, `"content":"two`) {
				t.Errorf("%s said %s", model, got)
			}
		}
		must(spring.Forget(ctx, arena.Voter{App: "admin", Name: "ann"}))
		if board := spring.byRating(); len(board) != 2 || board[0].SubmissionID != challenger || board[0].Status != lease.Inactive || board[0].NumBattles != 1 {
			t.Errorf("the final board is %+v", board)
		}
	}, twoWords(t))
}

// A protocol gets its ids from callers, so it may only use the lookups that take an arena.
func TestNoProtocolReadsASubmissionOfAnyArena(t *testing.T) {
	unscoped, root := regexp.MustCompile(`\b(submission\.(Get|GetOrLease|Lock|InAllArenas)|lease\.Get)\(`), os.DirFS(filepath.Join(testenv.Root(), "internal", "web"))
	must(0, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") {
			if call := unscoped.Find(must(fs.ReadFile(root, path))); call != nil {
				t.Errorf("%s calls %s), where submission.GetIn or Describe is needed", path, call)
			}
		}
		return err
	}))
}

// BenchmarkArenas has one client ask the champion, or battle and vote, in one arena or in each of a hundred in turn. Each has two contestants.
func BenchmarkArenas(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, count := range []int{1, 100} {
			b.Run(fmt.Sprintf("%s/%d", database, count), func(b *testing.B) {
				s := start(b, twoWords(b), endlessTrials, func(s *settings.Settings) {
					if database == "postgres" {
						s.Database.URL = storetest.NewPostgres(b)
					}
				})
				all, arenas := make([]remote, count), s.storedArenas()
				for i := range all {
					all[i] = s.adminIn(must(arenas.Create(b.Context(), anOperator, account.Arena(fmt.Sprint("arena-", i)), arena.Settings{})).Name)
					all[i].deployNamed("one")
					all[i].deployNamed("two")
				}
				b.Run("champion", func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						if got := askFor(b, all[i%count].Client, "champion"); got.StatusCode != http.StatusOK {
							b.Fatal(got.body)
						}
					}
				})
				b.Run("vote", func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						app := all[i%count].Client
						must(app.Vote(b.Context(), *battleFor(b, app, fmt.Sprint("voter-", i)).ID, api.Vote{Winner: arena.Tie}))
					}
				})
			})
		}
	}
}
