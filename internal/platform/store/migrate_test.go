package store_test

import (
	"fmt"
	"log/slog"
	"os"
	osexec "os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

// oldVotes have more text than SQLite's cache holds, so an unfinished upgrade has written to the disk.
const oldVotes = 2000

const addOldVote = "insert into battles (id, app, voter, a, b, a_length, b_length, created_at, winner, voted_at) values ('late', 'app', 'v', 'x', 'y', 1, 1, 1, 'a', 1)"

// format1 makes a database of format 1 with votes, one of them imported, and also an open battle and a lone reply.
func format1(t *testing.T, location string, votes int) *store.DB {
	t.Helper()
	db, err := store.OpenAt(t.Context(), location, 1, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Pool().ExecContext(t.Context(), fmt.Sprintf(`
		insert into submissions (id, seq, kind, name, model_group, owner, internal, idempotency_key, recipe_sent, recipe, dialect, task, reward, status, created_at, changed_at)
		select column1, column2, 'basic', '', '', '', false, '', '', '', '', '', '', 'deployed', 0, 0 from (values ('x', 1), ('y', 2)) as named;
		with recursive numbers (n) as (select 2 union all select n + 1 from numbers where n < %d)
		insert into battles (id, app, voter, a, b, a_length, b_length, created_at, winner, voted_at)
		select cast(n as text), 'app', 'v', 'x', 'y', 1, 1, n, 'b', n from numbers;
		insert into battles (id, app, voter, a, b, a_length, b_length, created_at, winner, voted_at) values
			('file/1', '(import)', '', 'x', 'y', 0, 0, 1, 'a', 1), ('open', 'app', 'v', 'y', 'x', 1, 1, 1, '', 0), ('lone', 'app', 'v', 'y', 'y', 1, 0, 1, '', 0);
		insert into battle_texts select id, '%s', 'left ' || id, 'right ' || id, -1, -2, 1 from battles where app = 'app';
		insert into feedback values ('2', 'b', 'y', 1, true, 'Good.', true, 1);
		insert into replicas values ('old', 'host:/data', false, 0)`, votes, strings.Repeat("word ", 2000)))
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func wantNumber(t *testing.T, db *store.DB, want int, from string) {
	t.Helper()
	var got int
	if err := db.Pool().QueryRowContext(t.Context(), "select count(*) from "+from).Scan(&got); err != nil || got != want {
		t.Errorf("got %d (%v) in %s, want %d", got, err, from, want)
	}
}

// killer is a log that kills its process when a step of the upgrade begins.
type killer struct{ step string }

func (k killer) Write(line []byte) (int, error) {
	if strings.Contains(string(line), " step="+k.step+" ") {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return len(line), nil
}

func TestAKillDuringTheUpgradeLosesNothing(t *testing.T) {
	if step, location, isChild := strings.Cut(os.Getenv("GAUNTLET_TEST_KILL_AT"), " "); isChild {
		log := slog.New(slog.NewTextHandler(killer{step}, &slog.HandlerOptions{Level: slog.LevelDebug}))
		if _, err := store.Open(t.Context(), location, log); err != nil {
			t.Fatal(err)
		}
		return
	}
	t.Parallel()
	name := t.Name()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		_ = format1(t, location, oldVotes).Close()
		kills := 0
		for step := 1; ; step += 7 {
			child := osexec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
			child.Env = append(os.Environ(), "GAUNTLET_TEST_KILL_AT="+strconv.Itoa(step)+" "+location)
			output, err := child.CombinedOutput()
			if err == nil {
				break
			}
			if format, readErr := store.FormatOf(t.Context(), location); child.ProcessState.Exited() || format != 1 {
				t.Fatalf("step %d ended with %v, at format %d (%v):\n%s", step, err, format, readErr, output)
			}
			kills++
		}
		if kills < 10 {
			t.Errorf("the upgrade was killed only %d times", kills)
		}

		db := storetest.Open(t, location)
		wantNumber(t, db, oldVotes-1, "votes where source = 'ballot' and conversation_id = id and winner = 'b' and cast(voted_at as text) = id")
		wantNumber(t, db, 1, "votes where source = 'import' and conversation_id = ''")
		wantNumber(t, db, oldVotes+1, "votes")
		wantNumber(t, db, oldVotes+1, "conversations where length(conversation) = 10000")
		wantNumber(t, db, 2*oldVotes+1, "replies")
		wantNumber(t, db, 1, "feedback join replies using (conversation_id) where entry_id = submission_id and text = 'right 2'")
		if got, err := db.GetBattleText(t.Context(), "open"); err != nil || got.AText != "left open" || got.BText != "right open" || got.BLikelihood.Float64 != -2 {
			t.Errorf("the open battle has %q and %q (%v)", got.AText, got.BText, err)
		}
		if got, err := db.GetLoneReply(t.Context(), query.GetLoneReplyParams{ID: "lone", Arena: "default", App: "app"}); err != nil || got.Text != "left lone" {
			t.Errorf("the lone reply is %q (%v)", got.Text, err)
		}
	})
}

func TestReplicasUpgradeOnceAndAnOldOneLosesNoVoteAndCanAddNone(t *testing.T) {
	t.Parallel()
	ctx, location := t.Context(), storetest.NewPostgres(t)
	old := format1(t, location, 3)
	voting, err := old.Pool().BeginTx(ctx, nil)
	if err == nil {
		_, err = voting.ExecContext(ctx, "update battles set winner = 'tie', voted_at = 2 where id = 'open'")
	}
	if err != nil {
		t.Fatal(err)
	}
	var replicas errgroup.Group
	for range 3 {
		replicas.Go(func() error {
			db, err := store.Open(ctx, location, slog.Default())
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	const waiting = "select exists (select from pg_locks where not granted and relation = to_regclass('battles') and database = (select oid from pg_database where datname = current_database()))"
	for waits := false; !waits; {
		if err := voting.QueryRowContext(ctx, waiting).Scan(&waits); err != nil {
			t.Fatal(err)
		}
	}
	if err := voting.Commit(); err != nil {
		t.Fatal(err)
	}
	if err := replicas.Wait(); err != nil {
		t.Fatal(err)
	}

	wantNumber(t, old, 1, "format_versions where version_id = 2")
	wantNumber(t, old, 1, "votes where id = 'open' and winner = 'tie'")
	wantNumber(t, old, 0, "replicas")
	for _, write := range []string{addOldVote, "update submissions set status = 'failed'", "insert into replicas (id, home, alone, expires_at) values ('old', '', false, 0)"} {
		if _, err := old.Pool().ExecContext(ctx, write); err == nil {
			t.Errorf("the old replica could still %s", write)
		}
	}
}
