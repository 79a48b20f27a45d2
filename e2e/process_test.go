package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"gauntlet/internal/app"
	"gauntlet/internal/client"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// process is `gauntlet serve` or `gauntlet demo`, run as a person would run it.
type process struct {
	remote
	args, env []string
	cmd       *exec.Cmd
	ended     chan struct{}
	logPath   string
}

// launch starts the command with a short stress check, and waits until it listens.
func launch(t *testing.T, env []string, args ...string) *process {
	p := newProcess(t, t.TempDir(), env, args...)
	p.run()
	return p
}

func newProcess(t *testing.T, data string, env []string, args ...string) *process {
	p := &process{remote: remote{t: t, data: data}}
	p.args = slices.Concat(args, []string{"--data", p.data, "--listen", "127.0.0.1:0"})
	p.env = append([]string{"GAUNTLET_STRESS_COUNT=3", "GAUNTLET_SAFETY_JUDGE=none", "GAUNTLET_RUNTIME_THREADS=1", "HF_HOME=" + t.TempDir()}, env...)
	return p
}

func (p *process) run() {
	p.t.Helper()
	p.spawn()
	p.awaitOutput("Gauntlet is listening")
	p.Client = client.Client{URL: app.Folder(p.data).URL(), Key: app.Folder(p.data).AdminKey()}
}

// spawn starts the command, and does not wait for it.
func (p *process) spawn() {
	p.t.Helper()
	p.logPath = filepath.Join(p.t.TempDir(), "output")
	output := must(os.Create(p.logPath))
	defer output.Close()
	cmd, ended := exec.Command("gauntlet", p.args...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.env...), output, output
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	p.cmd, p.ended = cmd, ended
	p.t.Cleanup(func() { p.signal(syscall.SIGKILL) })
}

func (p *process) output() string { return string(must(os.ReadFile(p.logPath))) }

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	eventually(p.t, "it prints "+text, func() bool {
		select {
		case <-p.ended:
			if !strings.Contains(p.output(), text) {
				p.t.Fatalf("it ended without printing %q:\n%s", text, p.output())
			}
		default:
		}
		return strings.Contains(p.output(), text)
	})
}

// signal returns the exit code once the process has ended.
func (p *process) signal(sig syscall.Signal) int {
	_ = p.cmd.Process.Signal(sig) // it may have ended already
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// crash kills the server, checks that its engines follow it, and starts it again.
func (p *process) crash() {
	p.t.Helper()
	p.signal(syscall.SIGKILL)
	p.awaitNoEngine()
	p.run()
}

func engineEnv(t *testing.T) string { return "GAUNTLET_RUNTIME_LLAMA_CPP=" + testenv.LlamaCpp(t) }

func TestAPipelineResumesAfterAKillAtEachStage(t *testing.T) {
	t.Parallel()
	hub := tinyHub(t)
	p := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + hub.URL, "GAUNTLET_STRESS_COUNT=30", "GAUNTLET_PIPELINE_ATTEMPTS=1"}, "serve")
	hold := hub.HoldWeights()
	id := p.submit(tinyRecipe)
	<-hold.Reached
	p.crash()
	hold.Release()
	for _, line := range []string{"Downloaded in", "Running pipeline stage LlamaCppDeployer", "Received healthy response", "status is now deployed"} {
		p.awaitLog(id, line)
		p.crash()
	}

	p.awaitChat(id)
	if log := p.log(id); strings.Count(log, "Running pipeline stage") != 6 || strings.Count(log, "status is now") != 2 {
		t.Errorf("want each stage and status once:\n%s", log)
	}
	if p.wantNothingHalfMade(); len(p.engines()) != 1 || len(p.entries("artifacts")) != 1 {
		t.Errorf("got engines %v and artifacts %v, want one of each", p.engines(), p.entries("artifacts"))
	}
	if code := p.signal(syscall.SIGINT); code != 0 || len(p.engines()) > 0 {
		t.Errorf("Ctrl-C gave exit code %d and left engines %v:\n%s", code, p.engines(), p.output())
	}
}

func TestAnAcknowledgedVoteSurvivesAKillAndCountsOnce(t *testing.T) {
	t.Parallel()
	p := launch(t, nil, "serve")
	favourite := p.deploy("One.", "Two.")[0]
	const votes = 60
	var casts []func(client.Client) error
	for i := range votes {
		b := battleFor(t, p.Client, fmt.Sprint("voter-", i))
		casts = append(casts, func(c client.Client) error { return errOf(c.Vote(t.Context(), *b.ID, voteFor(favourite.text, b))) })
	}

	var acknowledged atomic.Int64
	var wg sync.WaitGroup
	for _, cast := range casts {
		wg.Go(func() {
			if cast(p.Client) == nil && acknowledged.Add(1) == votes/3 {
				p.signal(syscall.SIGKILL)
			}
		})
	}
	wg.Wait()
	p.crash()
	if wins := p.record(favourite.id).NumWins; wins < acknowledged.Load() {
		t.Errorf("%d votes were acknowledged, and %d survived", acknowledged.Load(), wins)
	}
	for _, cast := range casts {
		if err := cast(p.Client); err != nil {
			t.Fatal(err)
		}
	}
	if wins := p.record(favourite.id).NumWins; wins != votes {
		t.Errorf("%d votes, each sent twice, counted %d times", votes, wins)
	}
}

// voteInTheDemo chats and votes with no key, as the demo invites a person to.
func voteInTheDemo(t *testing.T, p *process) {
	t.Helper()
	p.awaitOutput("3 submissions are deployed")
	wantInOrder(t, p.output(), "Battles are open. Chat and vote at "+p.URL)
	b := newBrowser(t, p.URL)
	b.open("/")
	wantInOrder(t, b.submit("message", "Hello! Who are you?"), "A is better", "B is better")
	wantInOrder(t, b.submit("winner", "a"), "your pick")
	eventually(t, "the winner leads, with a rank", func() bool {
		top := must(p.Leaderboard(t.Context(), nil))[0]
		return top.CeloRating != nil && top.NumWins == 1 && top.RankSummary() != "-" && top.IneligibleReason == nil
	})
	must(client.Client{URL: p.URL}.Leaderboard(t.Context(), nil))
	wantInOrder(t, b.open(regexp.MustCompile(`/login/link\S+`).FindString(p.output())), "Sign out")
}

func TestTheDemoTakesARealModelFromTheHubToAVote(t *testing.T) {
	t.Parallel()
	p := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + testenv.Hub(t)}, "demo")
	voteInTheDemo(t, p)
	wantInOrder(t, p.output(), "Downloading snapshot of "+testenv.SmallModel)

	// Only weights that were converted rightly know this.
	id := p.submit(`{model_repo: ` + testenv.SmallModel + `, generation_params: {temperature: 0, max_input_tokens: 128, max_output_tokens: 16}}`)
	if n := *p.await(id, lease.Deployed).ModelNumParameters; n != 134_515_008 {
		t.Errorf("it has %d parameters, want 134,515,008", n)
	}
	question := prompt.Conversation{
		Memory: "Ada is a helpful assistant.", BotName: "Ada",
		ChatHistory: []prompt.Message{{Sender: "You", Message: "What is the capital of France?"}},
	}
	wantInOrder(t, must(p.Chat(t.Context(), id, question)).ModelOutput, "Paris")

	// A second start needs no Hub.
	p.signal(syscall.SIGINT)
	p.env = append(p.env, "HF_ENDPOINT="+closedPort())
	p.run()
	p.awaitOutput("3 submissions are deployed")
	p.awaitChat(id)
	if all := must(p.List(t.Context(), "")); len(all) != 4 || strings.Contains(p.output(), "Running pipeline stage") {
		t.Errorf("a second start has %d submissions, and printed:\n%s", len(all), p.output())
	}
}

func TestWithNoHubTheDemoOffersAModelOfYourOwn(t *testing.T) {
	t.Parallel()
	p := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + closedPort(), "GAUNTLET_TRIAL_PRESET=fixed", "GAUNTLET_TRIAL_BUDGET=5"}, "demo")
	<-p.ended
	if wantInOrder(t, p.output(), "Hub", "--model"); p.cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it exited with %d, want 1", p.cmd.ProcessState.ExitCode())
	}
	p.args = append(p.args, "--model", modeltest.TinyGGUF(t))
	p.run()
	voteInTheDemo(t, p)

	// Short trials and a short grace period let simulated voters settle it quickly.
	p.signal(syscall.SIGINT)
	p.args = append(p.args, "--autovote")
	p.env = append(p.env, "GAUNTLET_LIFECYCLE_GRACE_PERIOD=1s")
	p.run()
	p.awaitOutput("status is now torndown")
	wantInOrder(t, p.output(), "Simulated voters", "ended with the verdict")
	wantInOrder(t, p.output(), "status is now inactive due to auto deactivation")
	if voters := must(p.Voters(t.Context(), "simulated-voters")); len(voters) == 0 {
		t.Error("the simulated voters are not labelled as such")
	}
}

func TestTheDemoKeepsAwayFromTheArenaThatTheSettingsName(t *testing.T) {
	t.Parallel()
	arena := home{data: filepath.Join(t.TempDir(), "arena"), database: "postgres://127.0.0.1:1/arena"}
	arena.wantRefusal(t, "these settings name a database", "demo")

	p := newProcess(t, arena.data+"-demo", []string{engineEnv(t), "HF_ENDPOINT=" + closedPort(), "GAUNTLET_SERVER_DATA=" + arena.data})
	p.args = []string{"demo", "--listen", "127.0.0.1:0"}
	p.spawn()
	p.awaitOutput("with its data in " + p.data)
	if _, err := os.Stat(arena.data); err == nil {
		t.Error("the demo made the arena's own folder")
	}
}

func TestTheDemoNamesTheLibraryThatItsEngineLacks(t *testing.T) {
	t.Parallel()
	broken := t.TempDir()
	for _, name := range []string{"llama-server", "llama-quantize"} {
		must(0, os.WriteFile(filepath.Join(broken, name), []byte("#!/bin/sh\necho libgomp.so.1: cannot open shared object file >&2; exit 127\n"), 0o700))
	}
	p := newProcess(t, t.TempDir(), []string{"GAUNTLET_RUNTIME_LLAMA_CPP=" + broken, "HF_ENDPOINT=" + closedPort()}, "demo")
	p.spawn()
	p.awaitOutput("libgomp.so.1")
}

func TestASecondServerOnADataFolderIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	hub := tinyHub(t)
	p := launch(t, []string{engineEnv(t), "HF_ENDPOINT=" + hub.URL, "GAUNTLET_PIPELINE_ATTEMPTS=1"}, "serve")
	hold := hub.HoldWeights()
	id := p.submit(tinyRecipe)
	<-hold.Reached
	files := func() string {
		return asJSON([]any{must(filepath.Glob(p.data + "/*/*")), must(os.ReadFile(p.data + "/url")), must(os.ReadFile(p.data + "/admin.key"))})
	}
	before, alias := files(), filepath.Join(t.TempDir(), "alias")
	must(0, os.Symlink(p.data, alias))
	for _, h := range []home{{data: p.data}, {data: alias}} {
		h.wantRefusal(t, "use that one ("+p.URL+")", "serve", "--listen", "127.0.0.1:0")
	}
	if after := files(); after != before {
		t.Errorf("the folder had %s, and has %s", before, after)
	}
	hold.Release()
	p.awaitDeployedOnce(id)
}
