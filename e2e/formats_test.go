package e2e

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/job"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/testenv"
	"gauntlet/internal/web/api"
)

var storeFormat = flag.Bool("store-format", false, "write the stored database of the latest format version, which must not be a released one")

func (h home) giveStoredAdminKey() {
	must(0, os.WriteFile(app.Folder(h.data).AdminKeyPath(), []byte("the-stored-arenas-admin"), 0o600))
}

// A formatRecord stands beside a stored database, and says what the build that wrote it made of it.
type formatRecord struct {
	Migration string         `json:"migration_sha256"`
	Answers   map[string]any `json:"answers"` // by path
}

func storedFormat(format int64, extension string) string {
	return fmt.Sprintf("testdata/formats/%04d%s", format, extension)
}

func migrationDigest(format int64) string {
	files := must(filepath.Glob(filepath.Join(testenv.Root(), "internal", "platform", "store", "migrations", fmt.Sprintf("%04d_*.sql", format))))
	return fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(files[0]))))
}

// timeless lets nothing in a stored database run out, however old it gets, and gives its endpoints engines.
func timeless(t *testing.T) (_ option, ours map[string]*contestant) {
	ours = map[string]*contestant{kindWord: newContestant(t, kindWord), crossWord: newContestant(t, crossWord)}
	return func(s *settings.Settings) {
		const century = 100 * 365 * 24 * time.Hour
		s.Arena.BattleLife.Duration, s.Lifecycle.GracePeriod.Duration = century, century
		s.Endpoints = map[string]settings.Endpoint{kindWord: {URL: ours[kindWord].URL}, crossWord: {URL: ours[crossWord].URL}}
	}, ours
}

func TestEveryFormatVersionOpensWhole(t *testing.T) {
	t.Parallel()
	if *storeFormat {
		storeLatestFormat(t)
	}
	for format := int64(1); format <= store.Format(); format++ {
		var record formatRecord
		if encoded, err := os.ReadFile(storedFormat(format, ".json")); err != nil || json.Unmarshal(encoded, &record) != nil {
			t.Fatalf("format version %d has no stored database (%v): run `make stored-database`", format, err)
		}
		if record.Migration != migrationDigest(format) {
			t.Fatalf("migration %d has changed. If it is released, undo that and add a migration; if not, run `make stored-database`", format)
		}
		packed := storedFormat(format, ".db.gz")
		wantRowsInEveryTable(t, written(t, gunzipped(packed)))
		must(home{}.command("restore", "--check", packed))

		storetest.EachLocation(t, func(t *testing.T, location string) {
			file := written(t, gunzipped(packed))
			h := home{data: filepath.Dir(file)}
			if store.IsPostgresURL(location) { // where the later migrations then run on the same rows
				old := must(store.OpenAt(t.Context(), location, format, slog.Default()))
				must(job.Move(t.Context(), file, old))
				must(0, old.Close())
				h.database = location
			}
			h.giveStoredAdminKey()
			asItWas, _ := timeless(t)
			s := start(t, h.settle, asItWas, endlessTrials, func(s *settings.Settings) { s.Runtime.Kind = settings.NoRuntime })
			for path, was := range record.Answers {
				if format == 1 {
					dropOpenTrialsRules(was)
				}
				wantKept(t, path, was, s.answerTo(t, path))
			}
			eventually(t, "it takes a vote", func() bool {
				b, err := s.Battle(t.Context(), api.NewBattle{Voter: "newcomer", Conversation: hello}, "")
				return err == nil && b.ID != nil && errOf(s.Vote(t.Context(), *b.ID, voteFor(kindWord, b))) == nil
			})
		})
	}
}

// dropOpenTrialsRules leaves out what changes on purpose: format 1's open trials get the server's rule.
func dropOpenTrialsRules(answers any) {
	for _, answer := range answers.([]any) {
		if trial, ok := answer.(map[string]any)["trial"].(map[string]any); ok && trial["state"] == "open" {
			delete(trial, "rule")
		}
	}
}

func wantRowsInEveryTable(t *testing.T, path string) {
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	var tables string
	must(0, db.QueryRow("select group_concat(name, ' ') from sqlite_schema where type = 'table' and (name not glob 'river_*' or name = 'river_job')").Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		if db.QueryRow("select 1 from "+table).Scan(new(int)) != nil {
			t.Errorf("the stored database has no row in %s: give it one in storeLatestFormat", table)
		}
	}
}

// answerTo returns the JSON values at a path of the API: one, or an export's many.
func (r remote) answerTo(t *testing.T, path string) (values []any) {
	got := call(t, r.Client, http.MethodGet, "/api/v1"+path, "")
	if got.StatusCode != http.StatusOK {
		t.Fatalf("%s: got %d %s", path, got.StatusCode, got.body)
	}
	for stream := json.NewDecoder(strings.NewReader(got.body)); stream.More(); {
		var value any
		must(0, stream.Decode(&value))
		values = append(values, value)
	}
	return values
}

// wantKept checks that JSON has only gained: fields in its objects, and items at the end of its lists.
func wantKept(t *testing.T, path string, was, is any) {
	t.Helper()
	switch was := was.(type) {
	case map[string]any:
		fields, _ := is.(map[string]any)
		for name, value := range was {
			wantKept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := is.([]any)
		if len(items) < len(was) {
			t.Errorf("%s had %d items, and has %d", path, len(was), len(items))
			return
		}
		for i, value := range was {
			wantKept(t, fmt.Sprintf("%s[%d]", path, i), value, items[i])
		}
	default:
		if was != is {
			t.Errorf("%s was %v, and is %v", path, was, is)
		}
	}
}

func TestANewerDatabaseIsRefusedByteForByte(t *testing.T) {
	t.Parallel()
	p := launch(t, nil, "serve")
	path := filepath.Join(p.data, "gauntlet.db")
	later := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)"))
	must(later.Exec("insert into format_versions (version_id, is_applied) values (9999, true)"))
	must(0, later.Close())
	p.signal(syscall.SIGKILL) // which leaves a log that any writer would fold into the file

	files := func() []byte { return append(must(os.ReadFile(path)), must(os.ReadFile(path+"-wal"))...) }
	before, h := files(), home{data: p.data}
	h.wantRefusal(t, "format version 9999", "serve", "--listen", "127.0.0.1:0")
	h.wantRefusal(t, "upgrade Gauntlet", "backup", filepath.Join(t.TempDir(), "backup"))
	if !bytes.Equal(files(), before) {
		t.Error("the database was changed")
	}
}
