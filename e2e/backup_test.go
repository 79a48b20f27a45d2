package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/lease"
)

// A home is where an arena is kept: a data folder and, unless it is on SQLite, a database.
type home struct{ data, database string }

func (s *server) home() home { return home{s.data, s.settings.Database.URL} }

func (h home) settle(s *settings.Settings) { s.Server.Data, s.Database.URL = h.data, h.database }

// command runs one of the operator's commands, and returns its two streams as one.
func (h home) command(args ...string) (string, error) {
	cmd := exec.Command("gauntlet", args...)
	cmd.Env = append(os.Environ(), "GAUNTLET_SERVER_DATA="+h.data, "GAUNTLET_DATABASE_URL="+h.database, "GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

func (h home) wantRefusal(t *testing.T, want string, args ...string) {
	t.Helper()
	if output, err := h.command(args...); err == nil || !strings.Contains(output, want) {
		t.Errorf("%s: want a failure that says %q, got %s", args, want, output)
	}
}

func (h home) backUp(t *testing.T) (file string) {
	file = filepath.Join(t.TempDir(), "arena.db.gz")
	must(h.command("backup", file))
	return file
}

func gunzipped(file string) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(file)))))))
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	packer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(packer.Write(content))
	must(0, packer.Close())
	return packed.Bytes()
}

func written(t *testing.T, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), "gauntlet.db")
	must(0, os.WriteFile(path, content, 0o600))
	return path
}

// edited returns a SQLite database after some statements.
func edited(t *testing.T, database []byte, statements string) []byte {
	path := written(t, database)
	db := must(sql.Open("sqlite", path))
	must(db.Exec(statements))
	must(0, db.Close())
	return must(os.ReadFile(path))
}

func TestABackupUnderVotesRestoresWholeOnEitherDatabase(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		ctx, favourite := t.Context(), s.deploy("One.", "Two.")[0]
		app := s.as("chat-app", account.App)
		pending, release := s.stallInStressCheck("Three.")
		votedBattle(t, app, "spammer", favourite.text)
		must(s.Void(ctx, arena.Voter{App: "chat-app", Name: "spammer"}))
		unvoted := battleFor(t, app, "slow-voter")
		kim := s.as("kim", account.Voter).Key
		chatting := browserOf(t, s.URL, kim)
		chat := chatting.say("character", "basil", "message", "Keep this.")
		chatting.awaitText(chat, "A is better")

		var mu sync.Mutex
		var acknowledged []string
		var backedUp atomic.Bool
		var voters sync.WaitGroup
		for i := range 4 {
			voters.Go(func() {
				for !backedUp.Load() {
					id, _ := votedBattle(t, app, fmt.Sprint("voter-", i), favourite.text)
					mu.Lock()
					acknowledged = append(acknowledged, id)
					mu.Unlock()
				}
			})
		}
		var before []string
		eventually(t, "votes flow", func() bool {
			mu.Lock()
			defer mu.Unlock()
			before = slices.Clone(acknowledged)
			return len(before) >= 20
		})
		file := s.home().backUp(t)
		backedUp.Store(true)
		voters.Wait()
		s.stop()
		release()
		if entries := must(os.ReadDir(filepath.Dir(file))); len(entries) != 1 || must(entries[0].Info()).Mode() != 0o600 {
			t.Errorf("want one private file, got %v", entries)
		}

		storetest.EachLocation(t, func(t *testing.T, location string) {
			elsewhere := home{data: filepath.Join(t.TempDir(), "new")}
			if strings.HasPrefix(location, "postgres") {
				elsewhere.database = location
			}
			report := must(elsewhere.command("restore", file))
			r := start(t, elsewhere.settle)
			elsewhere.wantRefusal(t, "stop it first", "restore", file, "--replace")
			if elsewhere.database != "" {
				home{t.TempDir(), location}.wantRefusal(t, "already has data", "restore", file, "--replace")
			}

			votes := call(t, r.Client, http.MethodGet, "/api/v1/export?format=csv", "").body
			for _, id := range before {
				if n := strings.Count(votes, id); n != 1 {
					t.Errorf("the vote on %s is there %d times", id, n)
				}
			}
			total := strings.Count(votes, "\n") - 1
			wantInOrder(t, report, fmt.Sprintf("Restored 3 submissions, %d votes", total))
			var battles, wins int
			for _, row := range must(r.Leaderboard(ctx, nil)) {
				battles, wins = battles+int(row.NumBattles), wins+int(row.NumWins)
			}
			if battles != 2*total || wins != total {
				t.Errorf("there are %d votes, and the leaderboard has %d wins on %d sides", total, wins, battles)
			}
			must(client.Client{URL: r.URL, Key: app.Key}.Vote(ctx, *unvoted.ID, voteFor(favourite.text, unvoted)))
			resumed := browserOf(t, r.URL, kim)
			resumed.open(chat)
			wantInOrder(t, resumed.submit("winner", "a"), "Keep this.", "Your vote is in")
			wantProblem(t, errOf(client.Client{URL: r.URL, Key: s.Key}.Keys(ctx)), http.StatusUnauthorized, "bad_key")
			r.awaitDeployedOnce(pending.id)
		})
	})
}

func TestNeitherABadBackupNorAMistakeLosesAnything(t *testing.T) {
	t.Parallel()
	s := start(t)
	h, favourite := s.home(), s.deploy("One.", "Two.")[0]
	voteOnce(t, s.Client, liking(favourite))
	file := h.backUp(t)
	good, database := must(os.ReadFile(file)), gunzipped(file)
	voteOnce(t, s.Client, liking(favourite))
	h.wantRefusal(t, "exists already", "backup", file)
	h.wantRefusal(t, "choose a folder that exists", "backup", filepath.Join(t.TempDir(), "no", "such"))
	home{data: t.TempDir()}.wantRefusal(t, "there is no arena", "backup", file+".2")
	wantInOrder(t, must(h.command("restore", "--check", written(t, []byte(must(h.command("backup", "-")))))), "2 votes")
	wantInOrder(t, must(h.command("restore", "--check", file)), "sound: 2 submissions, 1 votes", "and 0 comparisons")
	s.stop()

	contents := func() string {
		return fmt.Sprint(s.entries("."), sha256.Sum256(must(os.ReadFile(filepath.Join(s.data, "gauntlet.db")))))
	}
	before := contents()
	flipped := slices.Clone(good)
	flipped[len(good)/2] ^= 1
	h.wantRefusal(t, "--replace", "restore", file)
	for _, bad := range []struct {
		want    string
		content []byte
	}{
		{"not a backup", nil},
		{"not a backup", database},
		{"not a backup", gzipped([]byte("model_a,model_b,winner\n"))},
		{"cut short", good[:len(good)-1]},
		{"damaged", flipped},
		{"never used", gzipped(edited(t, database, "pragma writable_schema = on; delete from sqlite_schema where name = 'sessions_by_expiry'"))},
		{"refers to one that entries lacks", gzipped(edited(t, database, "delete from entries where not champion"))},
		{"upgrade Gauntlet", gzipped(edited(t, database, "insert into format_versions (version_id, is_applied) values (9999, true)"))},
		{"for 1 of its pairs", gzipped(edited(t, database, "update votes set winner = 'tie'"))},
		{"for 2 of its voters", gzipped(edited(t, database, "update votes set voter = 'another'"))},
		{"for 2 of its submissions", gzipped(edited(t, database, "update standings set wins = wins + 1"))},
	} {
		h.wantRefusal(t, bad.want, "restore", "--replace", written(t, bad.content))
	}
	if contents() != before || !bytes.Equal(must(os.ReadFile(file)), good) {
		t.Fatal("a refusal changed the data folder or the backup")
	}

	wantInOrder(t, must(h.command("restore", "--replace", file)), "is now in "+filepath.Join(s.data, "replaced-"))
	key := s.Key
	s.run()
	replaced := start(t, home{data: must(filepath.Glob(filepath.Join(s.data, "replaced-*")))[0]}.settle)
	if now, aside := s.record(favourite.id).NumWins, replaced.record(favourite.id).NumWins; now != 1 || aside != 2 || s.Key != key {
		t.Errorf("the restored arena has %d votes and the replaced one %d, want 1 and 2, and the same admin key", now, aside)
	}
}

func TestARestoredServerFetchesItsWeightsAgainAndItsTrialGoesOn(t *testing.T) {
	t.Parallel()
	s, ctx := start(t, realEngine(t)), t.Context()
	const private, token = "test/private", "hf_backup_secret"
	s.hub.AddRepo(private, modeltest.Llama{Seed: 1}.Write(t))
	s.hub.MakePrivate(private, token)
	champion := s.submit(tinyRecipe)
	s.await(champion, lease.Deployed)
	challenger := must(s.Resubmit(ctx, champion, []string{"temperature=0.5"})).SubmissionID
	s.await(challenger, lease.Deployed)
	voteOnce(t, s.Client, liking(&contestant{text: "neither"}))
	secret := s.submit(`{model_repo: ` + private + `, hf_token: ` + token + `, generation_params: {max_input_tokens: 256, max_output_tokens: 8}}`)
	s.await(secret, lease.Deployed)
	hold := s.hub.HoldWeights()
	s.hub.AddRepo("test/uploading", modeltest.Llama{Seed: 2}.Write(t))
	s.submit(`{model_repo: test/uploading, hf_token: ` + token + `, generation_params: {max_input_tokens: 256, max_output_tokens: 8}}`)
	<-hold.Reached
	file := s.home().backUp(t)
	if !stored(s.data, token) || bytes.Contains(gunzipped(file), []byte(token)) {
		t.Error("want the token of an upload in the database, and not in its backup")
	}
	s.stop()
	hold.Release()

	var down atomic.Bool
	down.Store(true)
	s.hub.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		broken := down.Load()
		if broken {
			w.WriteHeader(http.StatusTeapot)
		}
		return broken
	})
	s.data = t.TempDir()
	must(s.home().command("restore", file))
	s.run(s.home().settle)
	s.awaitLog(challenger, "Waiting for this to pass: the Hub")
	down.Store(false)
	s.awaitChat(challenger)
	wantInOrder(t, s.log(champion), "being fetched again", "Its weights are back")
	if r := s.record(challenger); r.Trial.State != submission.TrialOpen || r.Trial.Battles != 1 || strings.Count(s.log(challenger), "status is now") != 2 {
		t.Errorf("its trial is %+v, want it open as it was:\n%s", r.Trial, s.log(challenger))
	}

	s.awaitLog(secret, "status is now inactive")
	wantInOrder(t, s.log(secret), "redeploy it", "not fetched again: "+private, "is missing or private", "--hf-token")
	must(s.Redeploy(ctx, secret, token))
	s.await(secret, lease.Deployed)
	s.wantNothingHalfMade()
}
