package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/platform/store/storetest"
)

// BenchmarkExport pipes `gauntlet export` from a `gauntlet serve` whose battles each have
// about 1.5 kB of text, while keys are made to see how long a write waits. A million
// battles take 3 GB of disk. Use -benchtime 1x.
func BenchmarkExport(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, battles := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", database, battles), func(b *testing.B) {
				p := &process{remote: remote{t: b, data: b.TempDir()}}
				p.args = []string{"serve", "--data", p.data, "--listen", "127.0.0.1:0"}
				location := filepath.Join(p.data, "gauntlet.db")
				if database == "postgres" {
					location = storetest.NewPostgres(b)
					p.env = []string{"GAUNTLET_DATABASE_URL=" + location}
				}
				p.run()
				defer p.signal(syscall.SIGTERM)
				must(p.Import(b.Context(), battle.Batch{Source: "names", Votes: []battle.ImportedVote{{A: "x", B: "y", Winner: arena.Tie}}}))
				fillBattles(b, storetest.Open(b, location), battles)
				for _, format := range []string{"votes", "pairs", "csv"} {
					b.Run(format, func(b *testing.B) { p.measureExport(b, format, battles) })
				}
			})
		}
	}
}

// fillBattles writes a thousand different battles, and has the database copy them.
func fillBattles(b *testing.B, db *store.DB, battles int) {
	const distinct, first = 1000, "0000-"
	ctx, now := b.Context(), time.Now().Add(-time.Hour).UnixMilli()
	for round := range battles / distinct {
		err := db.Write(ctx, func(tx store.Tx) error {
			if round > 0 {
				prefix := fmt.Sprintf("%04d-", round)
				must(tx.SQL.ExecContext(ctx, `
					insert into votes (id, conversation_id, source, app, voter, a, b, a_length, b_length, created_at, winner, voted_at)
					select $1 || substr(id, 6), $1 || substr(id, 6), source, app, $1 || voter, a, b, a_length, b_length, created_at, winner, voted_at + $2
					from votes where id < '0001'`, prefix, round*distinct))
				must(tx.SQL.ExecContext(ctx, `
					insert into conversations select $1 || substr(id, 6), app, voter, shared, lone, created_at, conversation from conversations where id < '0001'`, prefix))
				return errOf(tx.SQL.ExecContext(ctx, `
					insert into replies (conversation_id, entry_id, text)
					select $1 || substr(conversation_id, 6), entry_id, text from replies where conversation_id < '0001'`, prefix))
			}
			for i := range int64(distinct) {
				id, chat := fmt.Sprintf("%s%031d", first, i), prompt.Conversation{BotName: "Ada", Memory: babble(40), Prompt: babble(30)}
				for turn := range 7 {
					chat.ChatHistory = append(chat.ChatHistory, prompt.Message{Sender: []string{"You", "Ada"}[turn%2], Message: babble(14)})
				}
				vote := query.InsertVoteParams{ID: id, App: "app", Voter: fmt.Sprint(i / 10), A: "x_v1", B: "y_v1", Winner: "a", VotedAt: now + i, Votes: 1}
				storetest.AddVote(b, tx, vote, string(must(json.Marshal(chat))), babble(20), babble(20))
			}
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}

func babble(words int) string {
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "%x ", rand.IntN(1<<20))
	}
	return text.String()
}

func (p *process) measureExport(b *testing.B, format string, battles int) {
	var commandPeak float64
	var slowestWrite time.Duration
	for b.Loop() {
		cmd := exec.Command("gauntlet", "export", "--data", p.data, "--format", format, "--app", "app")
		var lines lineCounter
		cmd.Stdout, cmd.Stderr = &lines, b.Output()
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for running := true; running; {
			select {
			case err := <-ended:
				if running = false; err != nil || int(lines) < battles {
					b.Fatalf("got %d lines (%v), want %d", lines, err, battles)
				}
			case began := <-time.After(100 * time.Millisecond):
				must(p.CreateKey(b.Context(), account.NewKey{Owner: "writer", Role: account.App}))
				slowestWrite, commandPeak = max(slowestWrite, time.Since(began)), max(commandPeak, peakMB(cmd))
			}
		}
	}
	b.ReportMetric(float64(b.N*battles)/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(peakMB(p.cmd), "server-peak-MB")
	b.ReportMetric(commandPeak, "command-peak-MB")
	b.ReportMetric(slowestWrite.Seconds()*1000, "slowest-write-ms")
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// peakMB is the most memory that a running process has had, or 0 once it has ended.
func peakMB(cmd *exec.Cmd) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(peak, &kibibytes)
	return kibibytes * 1024 / 1e6
}
