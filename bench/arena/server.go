package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"gauntlet/bench/rig"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/child"
)

// server is Gauntlet on one arena.
type server struct {
	*rig.Server
	options
	past    past
	cancel  context.CancelFunc
	admin   client.Client
	app     http.Header
	browser *http.Client

	votesBefore  int64
	acknowledged atomic.Int64
}

// start times a server from its launch to its first vote. It has the default settings, but for a judge, which would be downloaded.
func start(ctx context.Context, o options, past past) (s *server, err error) {
	s = &server{Server: rig.NewServer(ctx), options: o, past: past}
	ctx, s.cancel = context.WithCancel(ctx)
	if s.votesBefore, err = past.votes(ctx); err != nil {
		return s, err
	}
	if err := s.timeUpgrade(ctx); err != nil {
		return s, err
	}
	began := time.Now()
	if err := s.launch(ctx); err != nil {
		return s, err
	}
	adminKey, err := os.ReadFile(filepath.Join(past.folder, "admin.key"))
	if err != nil {
		return s, err
	}
	s.admin = client.Client{URL: s.URL(""), Key: strings.TrimSpace(string(adminKey))}
	key, err := s.admin.CreateKey(ctx, account.NewKey{Owner: "app", Role: account.App})
	if err != nil {
		return s, err
	}
	s.app = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + key.Secret}}
	if _, err := s.vote(ctx); err != nil {
		return s, err
	}
	report("From launch to the first vote", "%.2f s", time.Since(began).Seconds())
	return s, s.signIn(ctx)
}

func (s *server) launch(ctx context.Context) error {
	cmd := child.Command(ctx, s.gauntlet, "serve", "--listen", s.Address, "--cpu-profile", s.profile)
	cmd.Env = []string{"GAUNTLET_SERVER_DATA=" + s.past.folder, "GAUNTLET_SAFETY_JUDGE=none", "GAUNTLET_ARENA_RETENTION=" + s.retention.String()}
	return s.Start(ctx, cmd, "/readyz")
}

// timeUpgrade starts a server and stops it, which leaves the arena in that server's format and with no ratings.
func (s *server) timeUpgrade(ctx context.Context) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	before, began := s.past.table(ctx, "battles", "votes"), time.Now()
	if err := s.launch(running); err != nil {
		return err
	}
	if _, peak := s.Memory(); s.past.table(ctx, "battles", "votes") != before {
		report("The upgrade from format 1", "%.1f s, at %.1f s of CPU and a peak of %d MB", time.Since(began).Seconds(), s.CPU().Seconds(), peak)
	}
	stop()
	_ = s.Process.Wait()
	return s.past.with(func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "update fits set revision = 0")
		return err
	})
}

func (s *server) stop() {
	if s.cancel(); s.Process != nil {
		_ = s.Process.Wait()
	}
}

// awaitFit times the first fit, which reads every voter.
func (s *server) awaitFit(ctx context.Context) error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if fitted, err := s.past.count(ctx, "select count(*) from fits where revision > 0"); err != nil || fitted > 0 {
			report("Then, to the first ratings", "%.1f s", time.Since(began).Seconds())
			return err
		}
	}
}

// killAndCount shows that the votes were durable when they were acknowledged.
func (s *server) killAndCount(ctx context.Context) error {
	_, peak := s.Memory()
	report("Peak memory", "%d MB", peak)
	if s.profile == "" {
		_ = syscall.Kill(s.Process.PID(), syscall.SIGKILL) // if it has died, the count still stands
	}
	s.stop()
	stored, err := s.past.votes(ctx)
	if err == nil && stored-s.votesBefore != s.acknowledged.Load() {
		err = fmt.Errorf("%d votes were acknowledged, and %d are stored", s.acknowledged.Load(), stored-s.votesBefore)
	}
	report("Votes found afterwards", "%d of %d", stored-s.votesBefore, s.acknowledged.Load())
	return err
}
