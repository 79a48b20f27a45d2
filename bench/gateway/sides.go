package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"gauntlet/bench/rig"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/serving/lease"
)

type sideName string

const (
	direct    sideName = "The stub itself"
	bareProxy sideName = "Bare Go proxy"
	gauntlet  sideName = "Gauntlet"
	liteLLM   sideName = "LiteLLM"

	champion   sideName = "champion"
	arenaSwipe sideName = "arena:swipe"
)

// A side is a server that answers chat completions.
type side struct {
	*rig.Server
	name sideName
	key  string
}

type sides struct {
	all    []*side
	engine *side
	folder string
}

func startSides(ctx context.Context, o options) (s *sides, err error) {
	s = new(sides)
	self, err := os.Executable()
	if err != nil {
		return s, err
	}
	if s.folder, err = os.MkdirTemp("", "gauntlet-bench-"); err != nil {
		return s, err
	}
	s.engine = &side{name: direct, Server: rig.NewServer(ctx)}
	if err := s.start(ctx, s.engine, child.Command(ctx, self, "engine", s.engine.Address), "/health"); err != nil {
		return s, err
	}
	proxy := &side{name: bareProxy, Server: rig.NewServer(ctx)}
	if err := s.start(ctx, proxy, child.Command(ctx, self, "proxy", proxy.Address, s.engine.Address), "/health"); err != nil {
		return s, err
	}
	if o.only == swipe {
		return s, nil
	}
	preset := fmt.Sprintf("formatter: ChatML, generation_params: {max_input_tokens: %d, best_of: 1}", window)
	if _, err = s.startGauntlet(ctx, o, "data", preset, "formatter: native, model_name: "+native); err == nil && o.liteLLM != "" {
		err = s.startLiteLLM(ctx, o.liteLLM)
	}
	return s, err
}

// startGauntlet serves from SQLite with the default settings, but for a judge, which would be downloaded.
func (s *sides) startGauntlet(ctx context.Context, o options, data string, recipes ...string) (*side, error) {
	g := &side{name: gauntlet, Server: rig.NewServer(ctx)}
	admin := client.Client{URL: g.URL(""), Key: account.NewSecret()}
	cmd := child.Command(ctx, o.gauntlet, "serve", "--listen", g.Address, "--cpu-profile", o.profile)
	cmd.Env = []string{"GAUNTLET_SERVER_DATA=" + filepath.Join(s.folder, data), "GAUNTLET_ADMIN_KEY=" + admin.Key, "GAUNTLET_SAFETY_JUDGE=none"}
	if err := s.start(ctx, g, cmd, "/readyz"); err != nil {
		return nil, err
	}
	endpoint := fmt.Sprintf(`endpoint: {url: %q, model: %q}`, s.engine.URL(""), rig.Model)
	for _, fields := range recipes {
		if err := deploy(ctx, admin, "{"+endpoint+", "+fields+"}"); err != nil {
			return nil, err
		}
	}
	key, err := admin.CreateKey(ctx, account.NewKey{Owner: "bench", Role: account.App})
	g.key = key.Secret
	return g, err
}

func deploy(ctx context.Context, admin client.Client, recipe string) error {
	record, err := admin.Submit(ctx, []byte(recipe), "")
	for err == nil && record.Status == lease.Pending {
		time.Sleep(pollInterval)
		record, err = admin.Get(ctx, record.SubmissionID)
	}
	if err == nil && record.Status != lease.Deployed {
		return errors.New("the stub was not deployed: " + record.StatusReason)
	}
	return err
}

//go:embed litellm.yaml
var liteLLMConfig []byte

// startLiteLLM gives it a worker for each core, as its guide to production says, and keeps it from fetching anything.
func (s *sides) startLiteLLM(ctx context.Context, program string) error {
	l, config := &side{name: liteLLM, Server: rig.NewServer(ctx), key: "sk-" + rand.Text()}, filepath.Join(s.folder, "litellm.yaml")
	if err := os.WriteFile(config, liteLLMConfig, 0o600); err != nil {
		return err
	}
	host, port, _ := strings.Cut(l.Address, ":")
	cmd := child.Command(ctx, program, "--config", config, "--host", host, "--port", port,
		"--num_workers", strconv.Itoa(runtime.GOMAXPROCS(0)), "--timeout_worker_healthcheck", "300") // or a slow start gets its workers killed
	cmd.Env = []string{
		"ENGINE_URL=" + s.engine.URL("/v1"), "LITELLM_MASTER_KEY=" + l.key, "LITELLM_MODE=PRODUCTION", "LITELLM_LOG=ERROR",
		"LITELLM_TELEMETRY_DISABLED=true",
	}
	for _, list := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		cmd.Env = append(cmd.Env, "LITELLM_LOCAL_"+list+"=True")
	}
	return s.start(ctx, l, cmd, "/health/readiness")
}

const pollInterval = 100 * time.Millisecond

// start runs a side's process, and waits until it answers at path.
func (s *sides) start(ctx context.Context, side *side, cmd *child.Cmd, path string) error {
	err := side.Start(ctx, cmd, path)
	if side.Process != nil {
		s.all = append(s.all, side)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", side.name, err)
	}
	side.settle(ctx)
	return nil
}

func (s *sides) stop(cancel context.CancelFunc) {
	cancel()
	for _, side := range s.all {
		_ = side.Process.Wait()
	}
	_ = os.RemoveAll(s.folder)
}

// settle waits until the side is idle, so that neither a worker's start nor work that it has put off falls in another's turn.
func (s *side) settle(ctx context.Context) {
	const watch = 2 * pollInterval
	for busy := true; busy && ctx.Err() == nil; {
		before := s.CPU()
		time.Sleep(watch)
		busy = s.CPU()-before > watch/20
	}
}
