package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
)

// openToOthers lists a folder, and the entries in it, if other users may use them.
func openToOthers(folder string) (names []string) {
	for _, path := range append(must(filepath.Glob(folder+"/*")), folder) {
		if must(os.Stat(path)).Mode()&0o077 != 0 {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}

func TestADataFolderThatExistsBecomesPrivate(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	must(0, os.Chmod(data, 0o755))
	s := start(t, home{data: data}.settle)
	if open := openToOthers(data); open != nil {
		t.Errorf("after a first start, others may read %v", open)
	}

	s.stop()
	must(0, os.WriteFile(filepath.Join(data, "notes.txt"), nil, 0o600))
	must(0, filepath.WalkDir(data, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o755) }))
	s.run()
	if open := fmt.Sprint(openToOthers(data)); open != fmt.Sprint([]string{"notes.txt", filepath.Base(data)}) {
		t.Errorf("others may read %s, want only the operator's own file, and the folder that it is in", open)
	}

	for _, args := range [][]string{{"backup", "-"}, {"export"}} {
		file := must(os.Create(filepath.Join(t.TempDir(), "redirected")))
		must(0, file.Chmod(0o644))
		cmd := exec.Command("gauntlet", append(args, "--data", data)...)
		cmd.Stdout = file
		must(0, cmd.Run())
		if mode := must(file.Stat()).Mode(); mode != 0o600 {
			t.Errorf("%s > FILE has the mode %v", args, mode)
		}
		must(0, file.Close())
	}
}

func TestAMovedFolderSaysWhereItsArenaWentAndKeepsNoText(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(storetest.NewPostgres(t)))
	if _, has := address.User.Password(); !has {
		address.User = url.UserPassword(address.User.Username(), "not-for-show")
	}
	password, _ := address.User.Password()
	s := start(t)
	favourite := s.deploy("One.", "Two.")[0]
	voteOnce(t, s.Client, liking(favourite))
	old, moved, early := s.home(), home{s.data, address.String()}, s.home().backUp(t)
	s.stop()
	if !stored(s.data, hello.Memory) {
		t.Fatal("the conversation was never stored")
	}

	must(moved.command("move"))
	if stored(s.data, hello.Memory) {
		t.Error("the folder keeps text that no erasure would reach")
	}
	for _, args := range [][]string{{"backup", early + ".2"}, {"serve", "--listen", "127.0.0.1:0"}, {"restore", early}} {
		old.wantRefusal(t, address.Host+address.Path, args...)
	}
	wantNone(t, string(must(os.ReadFile(filepath.Join(s.data, "moved")))), password)

	s.run(moved.settle)
	voteOnce(t, s.Client, liking(favourite))
	late := moved.backUp(t)
	s.stop()
	must(old.command("restore", "--replace", late))
	if s.run(old.settle); s.record(favourite.id).NumWins != 2 {
		t.Error("the arena did not come back to SQLite with both votes")
	}
}

func TestServingFromPostgresFinishesAMoveThatLeftItsFile(t *testing.T) {
	t.Parallel()
	s := start(t)
	vote := func(source string) {
		must(s.Import(t.Context(), battle.Batch{Source: source, Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.Tie}}}))
	}
	vote("before")
	database, atMove := storetest.NewPostgres(t), s.home().backUp(t)
	must(home{t.TempDir(), database}.command("restore", atMove))
	vote("after")
	usedAfter, another := s.home().backUp(t), start(t)
	another.deploy("One.")

	for file, want := range map[string]string{atMove: "moved", usedAfter: "moved replaced-", another.home().backUp(t): "gauntlet.db"} {
		data := filepath.Dir(written(t, gunzipped(file)))
		start(t, home{data, database}.settle).stop()
		var left []string
		for _, name := range []string{"gauntlet.db", "moved", "replaced-"} {
			if must(filepath.Glob(filepath.Join(data, name+"*"))) != nil {
				left = append(left, name)
			}
		}
		if got := strings.Join(left, " "); got != want {
			t.Errorf("the folder has %q, want %q", got, want)
		}
	}
}

func TestARestoreOverAnArenaBringsNoRevokedKeyBack(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	leaked, kept := must(s.CreateKey(ctx, account.NewKey{Owner: "ann", Role: account.Admin})), s.as("bob", account.Admin)
	file := s.home().backUp(t)
	must(runWith(s.Client, "keys", "revoke", string(leaked.ID)))
	s.stop()
	must(s.home().command("restore", "--replace", file))
	s.run()
	wantProblem(t, errOf(client.Client{URL: s.URL, Key: leaked.Secret}.Keys(ctx)), http.StatusUnauthorized, "bad_key")
	must(client.Client{URL: s.URL, Key: kept.Key}.Keys(ctx))
}

func TestARetentionThatMayMeanMonthsStartsNoServer(t *testing.T) {
	t.Parallel()
	config := written(t, []byte("[arena]\nretention = '6m'"))
	home{data: t.TempDir()}.wantRefusal(t, "arena.retention: is ambiguous", "serve", "--listen", "127.0.0.1:0", "--config", config)
}
