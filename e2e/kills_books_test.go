package e2e

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// books is a running server's database, read from outside.
type books struct {
	t       testing.TB
	db      *sql.DB
	dialect *strings.Replacer // from SQLite's
}

func (s *siege) openBooks() books {
	driver, source, dialect := "sqlite", "file:"+filepath.Join(s.data, "gauntlet.db")+"?mode=ro&_pragma=busy_timeout(10000)", strings.NewReplacer()
	if s.postgres != "" {
		driver, source, dialect = "pgx", s.postgres, strings.NewReplacer("json(args)", "args::text", "score ->>", "score::jsonb ->>")
	}
	b := books{s.t, must(sql.Open(driver, source)), dialect}
	s.t.Cleanup(func() { _ = b.db.Close() })
	return b
}

// column returns what a query of one column selects.
func (b books) column(query string, args ...any) (values []string) {
	rows := must(b.db.QueryContext(b.t.Context(), b.dialect.Replace(query), args...))
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			b.t.Fatal(err)
		}
		values = append(values, value)
	}
	if err := rows.Err(); err != nil {
		b.t.Fatal(err)
	}
	return values
}

// wantExactly checks that a query selects each of want once, in any order, and nothing else.
func (b books) wantExactly(want []string, query string, args ...any) {
	b.t.Helper()
	stored := b.column(query, args...)
	slices.Sort(stored)
	if slices.Sort(want); !slices.Equal(stored, want) || stored == nil {
		b.t.Errorf("%s %v: the %d rows that are stored are not the %d that should be", query, args, len(stored), len(want))
	}
}

func (b books) String() string {
	const totals = `select count(*) || ' comparisons' from comparisons
		union all select count(*) || ' of their replies' from comparison_replies
		union all select count(*) || ' judgments' from judgments`
	return "stored: " + strings.Join(b.column(totals), ", ") +
		"; events: " + strings.Join(b.column("select count(*) || ' ' || kind from events group by kind"), ", ")
}

func (b books) wantAllThatWasAcknowledged(c *crowd) {
	var acknowledged []string
	for id, winner := range c.votes {
		acknowledged = append(acknowledged, id+" "+string(winner))
	}
	b.wantExactly(acknowledged, "select id || ' ' || winner from votes where winner <> ''")
	if stored := b.column("select id from entries"); len(stored) != c.submitted {
		b.t.Errorf("%d submissions are stored, and %d were acknowledged", len(stored), c.submitted)
	}
	for _, r := range c.changes {
		const since = "select id from events where submission_id = $1 and kind = $2 and happened_at >= $3"
		if b.column(since, r.SubmissionID, r.Status, r.Timestamp.UnixMilli()) == nil {
			b.t.Errorf("%s was acknowledged as %s at %s, and no event says so", r.SubmissionID, r.Status, r.Timestamp)
		}
	}
}

// differences selects the first column of each row that only one of two queries has.
func differences(a, b string) string {
	return fmt.Sprintf("select name from (%s except %s) as extra union select name from (%[2]s except %[1]s) as missing", a, b)
}

const (
	rated    = "(select * from votes where winner <> '' and uncounted <> 'unscored') as rated"
	outcomes = "count(*) filter (where winner = 'a'), count(*) filter (where winner = 'b'), count(*) filter (where winner in ('tie', 'both_bad'))"
	weighed  = `(select trial_id, voter, state, winner in ('a', 'b') as decisive, (winner = 'a') = (a = challenger) as won
		from votes join trials on trials.id = trial_id where winner <> '' and uncounted = '') as weighed`
	scores = "count(*) filter (where decisive and won), count(*) filter (where decisive and not won), count(*) filter (where not decisive)"
)

// discrepancies each select what is wrong, and nothing if all is well.
var discrepancies = map[string]string{
	"unfinished comparisons": "select id || ' ' || reason from comparisons where state <> 'done'",
	"failed pipelines":       "select message from events where kind = 'failed' and message not like '%has no engine for the blend to share%'", // its member was torn down
	"charged attempts":       "select json(args) from river_job where attempt > 1",
	"tallies that the votes do not add up to": differences(
		"select a || b as name, sum(a_wins), sum(b_wins), sum(ties) from tallies group by 1",
		"select a || b as name, "+outcomes+" from "+rated+" group by 1"),
	"voters' tallies that the votes do not add up to": differences(
		"select voter || a || b as name, sum(a_wins), sum(b_wins), sum(ties) from voter_tallies group by 1",
		"select voter || a || b as name, "+outcomes+" from "+rated+" group by 1"),
	"standings that the votes do not add up to": differences(
		"select submission_id as name, battles, wins from standings where battles > 0",
		"select name, count(*), count(*) filter (where won) from (select a as name, winner = 'a' as won from "+rated+" union all select b, winner = 'b' from "+rated+") as sides group by 1"),
	"trials that the votes do not add up to": differences(
		"select id as name, cast(score ->> 'wins' as bigint), cast(score ->> 'losses' as bigint), cast(score ->> 'ties' as bigint), "+
			"cast(score ->> 'voters' as bigint) from trials where score <> ''",
		"select trial_id as name, "+scores+", count(distinct voter) from "+weighed+" group by 1"),
	"verdicts that were not acted on once": differences(
		"select id as name, 1 from trials where verdict <> ''",
		"select trial_id as name, count(*) from events where kind = 'verdict' group by 1"),
	"stages that were started twice in a row": `
		select submission_id from (
			select submission_id, entry, lag(entry) over (partition by submission_id order by line) as before
			from logs where entry like 'Running pipeline stage %' or entry like '% status is now %'
		) as stages where entry = before`,
}

func (b books) wantBalanced() {
	eventually(b.t, "every verdict has been acted on", func() bool { return b.column("select id from trials where state = 'decided'") == nil })
	for name, query := range discrepancies {
		if found := b.column(query); found != nil {
			b.t.Errorf("%s: %q", name, found)
		}
	}
}

func (b books) wantUndamagedFile() {
	b.wantExactly([]string{"ok"}, "select * from pragma_integrity_check")
}

const ownedRows = `
	select 'the hold of ' || holder || ' on ' || resource from holds
	union all select 'the deployment ' || id from deployments
	union all select 'the artifact ' || key from artifacts
	union all select 'the open trial ' || id from trials where state = 'open'
	union all select status || ' ' || id from leases where status <> 'torndown'
	union all select state || ' job ' || json(args) from river_job where finalized_at is null`

// wantNothingLeft waits until a server whose submissions are all torn down has let everything go.
func (s *siege) wantNothingLeft(b books) {
	leftovers := func() []string {
		left := b.column(ownedRows)
		for _, pid := range s.programs(func(name string) bool { return name != "gauntlet" }) {
			left = append(left, fmt.Sprint("the process ", pid))
		}
		for _, folder := range []string{s.data, s.temp} {
			_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, _ error) error { // an entry may go meanwhile
				if !slices.Contains(fixtures, path) {
					left = append(left, filepath.Join(folder, path))
				}
				return nil
			})
		}
		return left
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if left := leftovers(); left == nil {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("these are left:\n%s", strings.Join(left, "\n"))
		}
	}
}

// fixtures are all that the data folder of an empty arena holds.
var fixtures = strings.Fields(". admin.key artifacts building downloads gauntlet.db gauntlet.db-shm gauntlet.db-wal lock moved sockets url")
