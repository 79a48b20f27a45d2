package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// sharing makes a server one of the replicas on a database.
func sharing(database string) option {
	return func(s *settings.Settings) { s.Database.URL, s.Runtime.Kind = database, settings.NoRuntime }
}

// twoReplicas runs both in this process. The first one's admin key serves for both.
func twoReplicas(t testing.TB, database string, options ...option) [2]*server {
	options = append(options, sharing(database))
	first, second := start(t, options...), start(t, options...)
	second.Key = first.Key
	return [2]*server{first, second}
}

// launchSharing gives a stage one attempt, so that any that is charged fails the submission.
func launchSharing(t *testing.T, database string) *process {
	env := []string{"GAUNTLET_DATABASE_URL=" + database, "GAUNTLET_RUNTIME_KIND=none", "GAUNTLET_PIPELINE_ATTEMPTS=1", "GAUNTLET_ARENA_OPEN_VOTING=true"}
	return launch(t, env, "serve")
}

// stallInStressCheck submits a contestant that answers nothing until release is called. It returns once it has been asked.
func (r remote) stallInStressCheck(text string) (c *contestant, release func()) {
	c = newContestant(r.t, text)
	asked, released := make(chan struct{}), make(chan struct{})
	wasAsked := sync.OnceFunc(func() { close(asked) })
	c.SetReply(func(call enginetest.Call) enginetest.Answer {
		wasAsked()
		select {
		case <-released:
		case <-call.Context.Done():
		}
		return enginetest.Answer{Texts: []string{text}}
	})
	c.id = r.submit(c.recipe())
	<-asked
	return c, func() { close(released) }
}

// awaitDeployedOnce checks that each stage ran, and the status changed, once.
func (r remote) awaitDeployedOnce(id submission.ID) {
	r.t.Helper()
	r.await(id, lease.Deployed)
	if log := r.log(id); strings.Count(log, "Running pipeline stage") != 6 || strings.Count(log, "status is now") != 2 {
		r.t.Errorf("want each stage and status once:\n%s", log)
	}
}

// awaitRated casts a vote, and waits for its fit, which is a duty of the leader's.
func (r remote) awaitRated(favourite *contestant) {
	r.t.Helper()
	eventually(r.t, "a vote is rated", func() bool {
		voteOnce(r.t, r.Client, liking(favourite))
		return r.record(favourite.id).CeloRating != nil
	})
}

func TestTwoReplicasTakeBattlesAndVotesAtOnceAndEachCountsOnce(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t)
	replicas := twoReplicas(t, database, func(s *settings.Settings) { s.Trial.DryRun = true })
	if key := app.Folder(replicas[1].data).AdminKey(); key != "" {
		t.Error("the second replica made an admin key of its own")
	}
	all := slices.Concat(replicas[0].deploy("One.", "Two."), replicas[1].deploy("Three."))
	key := replicas[1].as("chat-app", account.App).Key
	via := func(i int) client.Client { return client.Client{URL: replicas[i%2].URL, Key: key} }

	const voters, each = 12, 10
	var wins atomic.Int64
	var voting sync.WaitGroup
	for voter := range voters {
		voting.Go(func() {
			for range each {
				b := battleFor(t, via(voter), fmt.Sprint("voter-", voter))
				vote := voteFor("Two.", b)
				if vote.Winner != arena.Tie {
					wins.Add(1)
				}
				for i := range 2 {
					voting.Go(func() { must(via(i).Vote(t.Context(), *b.ID, vote)) })
				}
			}
		})
	}
	voting.Wait()
	var sides int64
	for _, c := range all {
		sides += replicas[1].record(c.id).NumBattles
	}
	if got := replicas[0].record(all[1].id).NumWins; sides != 2*voters*each || got != wins.Load() {
		t.Errorf("%d votes with %d wins, each sent to both replicas, counted as %d with %d", voters*each, wins.Load(), sides/2, got)
	}

	// The second replica does not lead, so the fits that follow are another's.
	eventually(t, "the favourite leads", func() bool {
		board := replicas[1].byRating()
		return len(board) > 0 && board[0].SubmissionID == all[1].id
	})
	for voter := range voters {
		must(replicas[1].Void(t.Context(), arena.Voter{App: "chat-app", Name: fmt.Sprint("voter-", voter)}))
	}
	eventually(t, "the voided votes leave the ratings", func() bool { return replicas[1].record(all[1].id).CeloRating == nil })

	replicas[0].stop()
	replicas[1].stop()
	if n := storetest.Deadlocks(t, database); n != 0 {
		t.Errorf("there were %d deadlocks", n)
	}
}

func TestAKilledLeadersStageAndDutiesAreTakenOver(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t)
	leader := launchSharing(t, database)
	leader.awaitOutput("this replica leads")
	leader.deploy("One.")
	c, release := leader.stallInStressCheck("Two.")
	heir := launchSharing(t, database)
	heir.awaitOutput("It has joined other replicas, whose admin key stands")
	heir.Key = leader.Key

	leader.signal(syscall.SIGKILL)
	release()
	heir.awaitDeployedOnce(c.id)
	heir.awaitRated(c)

	key := leader.Key
	if leader.run(); leader.Key != key || leader.record(c.id).Status != lease.Deployed {
		t.Error("the first replica came back with another admin key")
	}
}

func TestAPausedLeaderWakesUpAndNeitherUndoesNorRepeatsAnything(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t)
	sleeper := launchSharing(t, database)
	sleeper.awaitOutput("this replica leads")
	c, release := sleeper.stallInStressCheck("One.")
	heir := launchSharing(t, database)
	heir.Key = sleeper.Key

	_ = sleeper.cmd.Process.Signal(syscall.SIGSTOP)
	release()
	heir.awaitDeployedOnce(c.id)
	must(heir.Teardown(t.Context(), c.id))
	log := heir.log(c.id)

	_ = sleeper.cmd.Process.Signal(syscall.SIGCONT)
	sleeper.awaitOutput("this replica is at work again")
	if code := heir.signal(syscall.SIGTERM); code != 0 {
		t.Errorf("the heir exited with %d:\n%s", code, heir.output())
	}
	sleeper.awaitRated(sleeper.deploy("Two.", "Three.")[0])
	if after := sleeper.log(c.id); after != log || sleeper.record(c.id).Status != lease.Torndown {
		t.Errorf("the log went on with:\n%s", strings.TrimPrefix(after, log))
	}
}

func TestTheProcessRuntimeSharesADatabaseWithNoOtherReplica(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t)
	start(t, sharing(database))
	second := exec.CommandContext(t.Context(), "gauntlet", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	second.Env = append(os.Environ(), "GAUNTLET_DATABASE_URL="+database)
	output, _ := second.CombinedOutput()
	wantInOrder(t, string(output), "another Gauntlet server", `runtime.kind = "process" cannot share it`)
}

func TestRequestsGetA503WhileTheDatabaseIsOutAndWorkResumes(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(*testenv.Link){"cut": (*testenv.Link).Cut, "silent": (*testenv.Link).Silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := storetest.NewPostgres(t)
			link, linked := storetest.Linked(t, database)
			p := launchSharing(t, linked)
			p.deploy("One.", "Two.")
			battle := battleFor(t, p.Client, "ada")
			c, release := p.stallInStressCheck("Three.")
			before := p.output()

			breakIt(link)
			release()
			for range 20 {
				wantProblem(t, errOf(p.Vote(t.Context(), *battle.ID, voteFor("One.", battle))), http.StatusServiceUnavailable, "database_unreachable")
				for _, path := range []string{"/readyz", "/api/v1/submissions", "/api/v1/leaderboard", "/leaderboard", "/models/" + string(c.id)} {
					if a := call(t, p.Client, "GET", path, ""); a.StatusCode != http.StatusServiceUnavailable || !strings.Contains(strings.ToLower(a.body), "the database does not answer") {
						t.Fatalf("%s: got %d %s", path, a.StatusCode, a.body)
					}
				}
			}
			p.awaitOutput("will join again")

			link.Mend()
			p.awaitOutput("this replica is at work again")
			p.awaitDeployedOnce(c.id)
			must(p.Vote(t.Context(), *battle.ID, voteFor("One.", battle)))
			p.awaitRated(c)
			eventually(t, "no job is left", func() bool {
				return storetest.Number(t, database, "select count(*) from river_job where finalized_at is null") == 0
			})
			if logged := strings.TrimPrefix(p.output(), before); strings.Count(logged, "\n") > 20 {
				t.Errorf("the outage flooded the log:\n%s", logged)
			}
		})
	}
}

func TestAnArenaMovesToPostgresWhole(t *testing.T) {
	t.Parallel()
	database := storetest.NewPostgres(t)
	p := launch(t, []string{"GAUNTLET_RUNTIME_KIND=none", "GAUNTLET_PIPELINE_ATTEMPTS=1"}, "serve")
	move := func(args ...string) string {
		cmd := exec.Command("gauntlet", append([]string{"move", "--data", p.data}, args...)...)
		cmd.Env = append(os.Environ(), p.env...)
		output, _ := cmd.CombinedOutput()
		if password, has := must(url.Parse(database)).User.Password(); has {
			wantNone(t, string(output), password)
		}
		return string(output)
	}
	one := p.deploy("One.", "Two.")[0]
	chat := p.as("chat-app", account.App)
	voteOnce(t, chat, liking(one))
	eventually(t, "the vote is rated", func() bool { return p.record(one.id).CeloRating != nil })
	eventually(t, "its replies are counted", func() bool { return p.record(one.id).CutOffShare != nil })
	unvoted := battleFor(t, chat, "ada")
	pending, release := p.stallInStressCheck("Three.")
	contents := func() string {
		all := []any{must(p.List(t.Context(), lease.Deployed)), p.log(one.id), must(p.Keys(t.Context())), must(p.Voters(t.Context(), ""))}
		return regexp.MustCompile(`"days_left":[^,}]*`).ReplaceAllString(string(must(json.Marshal(all))), "") // which follows the clock
	}
	before := contents()

	wantInOrder(t, move(database), "another Gauntlet server is using", "stop it first")
	p.signal(syscall.SIGKILL) // which leaves a running job, and the latest writes in SQLite's log
	wantInOrder(t, move(), "no PostgreSQL URL")
	wantInOrder(t, move(database), "Moved. Set database.url", "entries", "3")
	p.env = append(p.env, "GAUNTLET_DATABASE_URL="+database)
	wantInOrder(t, move(), "has moved to PostgreSQL")

	p.run()
	if after := contents(); after != before {
		t.Errorf("it had\n%s\nand has\n%s", before, after)
	}
	chat.URL = p.URL
	must(chat.Vote(t.Context(), *unvoted.ID, voteFor(one.text, unvoted)))
	release()
	p.awaitDeployedOnce(pending.id)
	if wins := p.record(one.id).NumWins; wins != 2 {
		t.Errorf("it has %d wins, want 2", wins)
	}
}
