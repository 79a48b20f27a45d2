package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/web/api"
)

// desk is a folder in which someone runs commands, with a data folder of its own.
type desk struct {
	t         *testing.T
	dir, data string
	env       []string
}

func newDesk(t *testing.T, env ...string) desk {
	d := desk{t: t, dir: t.TempDir(), data: filepath.Join(t.TempDir(), "data")}
	d.env = slices.Concat([]string{"GAUNTLET_URL=", "GAUNTLET_KEY=", "GAUNTLET_SAFETY_JUDGE=none", "HF_HOME=" + t.TempDir()}, env)
	d.write("prompts.txt", numbered(30, "question %d."))
	return d
}

func numbered(count int, format string) (text string) {
	for i := range count {
		text += fmt.Sprintf(format+"\n", i+1)
	}
	return text
}

func (d desk) write(name, text string) string {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return path
}

// run runs a command line, which must exit with the code.
func (d desk) run(code int, line string) (stdout, stderr string) {
	d.t.Helper()
	var out, log strings.Builder
	cmd := exec.CommandContext(d.t.Context(), "gauntlet", append(strings.Fields(line), "--data", d.data)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, append(os.Environ(), d.env...), &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		d.t.Fatalf("%s: got %v, want the code %d\n%s%s", line, err, code, &out, &log)
	}
	return out.String(), log.String()
}

// spawn starts a comparison on prompts.txt, and does not wait for it.
func (d desk) spawn(line string) *process {
	args := append(strings.Fields(line), "--prompts", filepath.Join(d.dir, "prompts.txt"), "--data", d.data)
	p := &process{remote: remote{t: d.t, data: d.data}, args: args, env: d.env}
	p.spawn()
	return p
}

func TestCompareRunsItsOwnServerOnEveryKindOfFile(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	d := newDesk(t, append(p.environment(), "GAUNTLET_ENDPOINTS_JUDGE_INPUT_PRICE=10")...)
	d.write("next.yaml", "endpoint: lll\n")
	d.write("sweep.yaml", "endpoint: mm\nsweep:\n  temperature: [0.3, 0.9]\n")
	d.write("last-week.jsonl", numbered(30, `{"id": %d, "reply": "★★ as before"}`))
	d.write("rubric.txt", "Count the stars.\r\n")
	var withoutRubric atomic.Int64
	p.intercept.Store(new(func(_ http.ResponseWriter, _ *http.Request, model, asked string) bool {
		if model == "judge" && strings.Contains(asked, "question ") && !strings.Contains(asked, "Count the stars.\n") {
			withoutRubric.Add(1)
		}
		return false
	}))
	const line = "compare endpoint:s next.yaml last-week.jsonl --prompts prompts.txt --judge endpoint:judge --rubric rubric.txt"

	plan, _ := d.run(0, line+" sweep.yaml --first 5 --dry-run")
	wantInOrder(t, plan, "20 calls to the models", "to the judge", "estimated cost")
	if p.count("s") > 0 {
		t.Error("a dry run made calls")
	}
	out, log := d.run(0, line+" --json -o report.html --require better")
	wantInOrder(t, log, "3 models on 30 prompts", "60 calls to the models", "report.html")
	wantNone(t, log, "\x1b", "\r", "level=")
	if got := gjson.Get(out, "[winner,models.#.name,judge.order_agreement]|@ugly").Raw; got != `["next",["s","next","last-week"],1]` || withoutRubric.Load() > 0 {
		t.Errorf("got %s, and %d questions without the rubric", got, withoutRubric.Load())
	}
	wantInOrder(t, string(must(os.ReadFile(filepath.Join(d.dir, "report.html")))), "<html", "last-week")
	if url := app.Folder(d.data).URL(); url != "" {
		t.Errorf("its server is left at %s", url)
	}

	id := gjson.Get(out, "id").Str
	out, _ = d.run(0, "comparisons")
	wantInOrder(t, out, id, "done", "s, next, last-week")
	out, _ = d.run(0, "comparisons show "+id)
	wantInOrder(t, out, "next", "baseline", "next", "100%", "better")
	d.run(0, "comparisons delete "+id)
	d.run(1, "comparisons show "+id)
	_, log = d.run(0, "compare endpoint:s last-week.jsonl --prompts prompts.txt --judge people")
	wantInOrder(t, log, "gauntlet serve", "gauntlet invite cmp-")
}

func TestCompareGoesOnAfterCtrlCAndAfterAKill(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	d := newDesk(t, p.environment()...)
	const line = "compare endpoint:s endpoint:mm --judge endpoint:judge"
	for signal, model := range map[syscall.Signal]string{syscall.SIGINT: "s", syscall.SIGKILL: "lll"} {
		line, before := strings.Replace(line, ":s ", ":"+model+" ", 1), p.count("judge")
		p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, model, asked string) bool {
			hangs := model == "judge" && strings.Contains(asked, "question 30.")
			if hangs {
				<-r.Context().Done()
			}
			return hangs
		}))
		first := d.spawn(line)
		first.awaitOutput("compares 2 models")
		first.URL, first.Key = app.Folder(d.data).URL(), app.Folder(d.data).AdminKey()
		eventually(t, "all but the hung calls are stored", func() bool {
			progress := must(first.Comparisons(t.Context()))[0].Progress
			return progress != nil && progress.Total > 0 && progress.Done == progress.Total-2
		})
		if code := first.signal(signal); signal == syscall.SIGINT && (code != 130 || !strings.Contains(first.output(), "The same command goes on")) {
			t.Errorf("Ctrl-C gave the code %d:\n%s", code, first.output())
		}
		if signal == syscall.SIGKILL {
			id, _ := d.run(0, "comparisons --json")
			_, log := d.run(0, "comparisons show "+regexp.MustCompile(`cmp-\w+`).FindString(id))
			wantInOrder(t, log, "no server runs it")
		}
		p.intercept.Store(nil)
		out, _ := d.run(0, line+" --prompts prompts.txt --json")
		if p.count(model) != 30 || p.count("mm") != 30 || p.count("judge")-before != 60 || gjson.Get(out, "pairs.0.prompts").Int() != 30 {
			t.Errorf("after %v, got the calls %v and %s", signal, p.calls, gjson.Get(out, "pairs"))
		}
	}
}

func TestACommandKeepsItsServerForAnotherThatUsesIt(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	d := newDesk(t, p.environment()...)
	held := map[string]chan struct{}{"s": make(chan struct{}), "lll": make(chan struct{})}
	p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, model, asked string) bool {
		if held[model] != nil && asked == "question 1." {
			select {
			case <-held[model]:
			case <-r.Context().Done():
			}
		}
		return false
	}))
	host := d.spawn("compare endpoint:s endpoint:mm --judge endpoint:judge")
	host.awaitOutput("compares 2 models")
	guest := d.spawn("compare endpoint:lll endpoint:xxxx --judge endpoint:judge")
	guest.awaitOutput("compares 2 models")
	close(held["s"])
	host.awaitOutput("Waiting for another command")
	close(held["lll"])
	for _, command := range []*process{guest, host} {
		if <-command.ended; !command.cmd.ProcessState.Success() {
			t.Errorf("it failed:\n%s", command.output())
		}
	}
}

func TestACommandsOwnServerLeavesTheArenaAsItIs(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	s := start(t, p.endpoints)
	champion := s.submit(`{"endpoint": "xxxx"}`)
	s.await(champion, lease.Deployed)
	s.stop()

	// In these settings the champion's endpoint is another, so a server would deactivate it at its first check, after 2 s.
	d := newDesk(t, append(p.environment(), "GAUNTLET_ENDPOINTS_XXXX_URL="+p.URL+"/other")...)
	d.data = s.data
	p.intercept.Store(new(func(_ http.ResponseWriter, _ *http.Request, model, asked string) bool {
		if model == "s" && asked == "question 1." {
			time.Sleep(3 * time.Second) // nothing signals a check that is not made
		}
		return false
	}))
	d.run(0, "compare endpoint:s endpoint:mm --prompts prompts.txt --judge endpoint:judge")
	s.run()
	if status := s.record(champion).Status; status != lease.Deployed {
		t.Errorf("the champion is %s", status)
	}
}

func TestACommandsOwnServerStartsOnlyTheEnginesThatItCompares(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	s := start(t, realEngine(t))
	s.await(s.submit(`{model_repo: test/tiny, generation_params: {max_output_tokens: 4}}`), lease.Deployed)
	s.stop()

	d := newDesk(t, append(p.environment(), "GAUNTLET_RUNTIME_LLAMA_CPP="+s.settings.Runtime.LlamaCpp, "HF_ENDPOINT="+s.hub.URL)...)
	d.data = s.data
	p.intercept.Store(new(func(_ http.ResponseWriter, _ *http.Request, model, _ string) bool {
		if running := s.engines(); model == "mm" && len(running) > 0 {
			t.Errorf("the champion's engine runs, as %v", running)
		}
		return false
	}))
	d.run(0, "compare endpoint:s endpoint:mm --prompts prompts.txt --first 1 --judge people")
	d.run(0, "compare endpoint:s champion --prompts prompts.txt --first 1 --judge people")
}

func TestComparesExitCodesGateOnTheVerdict(t *testing.T) {
	t.Parallel()
	p := newHostedAPI(t)
	s := start(t, p.endpoints)
	d := newDesk(t, "GAUNTLET_URL="+s.URL, "GAUNTLET_KEY="+s.Key)
	const rest = " --prompts prompts.txt --judge endpoint:judge"
	for line, code := range map[string]int{
		"endpoint:mm endpoint:s":                                                0,
		"endpoint:mm endpoint:s --require no-worse":                             4,
		"endpoint:mm endpoint:s --require better":                               4,
		"endpoint:mm endpoint:s endpoint:lll --require better":                  0,
		"endpoint:mm endpoint:s endpoint:lll --require no-worse":                4,
		"endpoint:s endpoint:mm --require no-worse":                             0,
		"endpoint:s endpoint:mm --require better --first 2":                     5,
		"endpoint:s " + string(s.deploy("★★★ Hi.")[0].id) + " --require better": 0,
	} {
		d.run(code, "compare "+line+rest)
	}

	p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, model, _ string) bool {
		if model == "judge" {
			answerWith(w, r, nil, `{"reason": "It came first.", "winner": "A"}`)
		}
		return model == "judge"
	}))
	d.run(7, "compare endpoint:s endpoint:xxxx --require no-worse"+rest)
	p.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, _, _ string) bool {
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}))
	d.run(2, "compare endpoint:s endpoint:mm --prompts roleplay --judge endpoint:judge")
}

func TestCompareSaysWhichModelSawOnlyPartOfAPrompt(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		s.restart(newHostedAPI(t).endpoints)
		d := newDesk(t, "GAUNTLET_URL="+s.URL, "GAUNTLET_KEY="+s.Key)
		d.write("small.yaml", "{endpoint: mm, generation_params: {max_input_tokens: 512}}")
		d.write("chats.jsonl", "{"+longChat(100)+"}\n"+`{"prompt": "Hi"}`)
		const line = "compare endpoint:s small.yaml --prompts chats.jsonl --judge "
		out, _ := d.run(0, line+"people -o report.html")
		wantInOrder(t, out, "small saw only part of 1 prompt")
		wantInOrder(t, string(must(os.ReadFile(filepath.Join(d.dir, "report.html")))), "Prompts cut", "1 (50.0%)")
		reused, _ := d.run(0, line+"endpoint:judge --json")
		wantJSON(t, gjson.Get(reused, "models.#.prompts_cut|@ugly").Raw, "[0,1]")
	})
}

func TestCompareRefusesANameOfBothAFileAndASubmission(t *testing.T) {
	t.Parallel()
	s := start(t, newHostedAPI(t).endpoints)
	d := newDesk(t, "GAUNTLET_URL="+s.URL, "GAUNTLET_KEY="+s.Key)
	id := s.submit("{endpoint: mm, model_name: mine}")
	if err := os.Mkdir(filepath.Join(d.dir, "mine"), 0o700); err != nil {
		t.Fatal(err)
	}
	d.write("other", "endpoint: lll")
	const line = "compare --prompts prompts.txt --judge people --dry-run other "
	_, log := d.run(1, line+"mine")
	wantInOrder(t, log, "mine names both", string(id), "./mine")
	d.run(0, line+string(id))
}

func TestCompareRefusesBadInputBeforeItStartsAServer(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("bad.jsonl", "{\"prompt\": \"Hi\"}\n\n{\"promt\": \"Hi\"}\n")
	for line, want := range map[string]string{
		"endpoint:s endpoint:mm --prompts bad.jsonl":                     "line 3",
		"endpoint:s bad.jsonl --prompts assistant":                       "line 1",
		"endpoint:s ./lora --prompts assistant":                          "no such file",
		"endpoint:s mine --prompts assistant --set temperature=1":        "--set cannot change",
		"endpoint:s endpoint:mm --prompts arena:many":                    "arena:500",
		"endpoint:s endpoint:mm --prompts assistant -o none/report.html": "cannot write",
		"endpoint:s endpoint:mm --prompts assistant -o prompts.txt":      "web page",
		"endpoint:s endpoint:mm --prompts assistant --require best":      "better or no-worse",
	} {
		_, log := d.run(1, "compare --judge people "+line)
		wantInOrder(t, log, want)
	}
	if _, err := os.Stat(d.data); err == nil {
		t.Error("it made a data folder")
	}
}

func TestASampleOfTheArenaHoldsWhatTheCallerMayReadAndGoesWithItsOriginals(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s *server) {
		p, ctx := newHostedAPI(t), t.Context()
		s.restart(p.endpoints)
		dev := remote{Client: s.as("dev", account.Developer), t: t}
		s.deploy("One.")
		dev.await(dev.submit(`{"endpoint": "xxxx"}`), lease.Deployed)
		chatApp := s.as("chat-app", account.App)
		for voter, public := range map[string]bool{"ann": true, "bob": false, "eve": false} {
			said := prompt.Conversation{BotName: "Bot", ChatHistory: []prompt.Message{{Sender: "You", Message: "secret of " + voter}}}
			b := must(chatApp.Battle(ctx, api.NewBattle{Voter: voter, Conversation: said, Public: public}, ""))
			must(chatApp.Vote(ctx, *b.ID, api.Vote{Winner: arena.Tie}))
		}
		spec := comparing(0, "s", "mm")
		spec.ArenaSample = 10
		all, shared := s.compare(spec), dev.compare(spec)
		if all.Prompts != 3 || shared.Prompts != 1 {
			t.Errorf("an admin got %d prompts and a developer %d, want 3 and the one that was shared", all.Prompts, shared.Prompts)
		}
		wantProblem(t, errOf(s.as("other", account.Developer).Compare(ctx, spec)), http.StatusUnprocessableEntity, "invalid_comparison")
		shows := func(id comparison.ID, text string) bool {
			return strings.Contains(asJSON(must(s.ComparisonReport(ctx, id))), text) || stored(s.data, text)
		}
		if !shows(shared.ID, "to secret of ann") {
			t.Fatal("the replies do not quote the conversation")
		}

		must(s.Forget(ctx, arena.Voter{App: "chat-app", Name: "ann"}))
		if shows(all.ID, "secret of ann") || shows(shared.ID, "secret of ann") || !shows(all.ID, "to secret of bob") {
			t.Error("want ann's text gone at once, and bob's kept")
		}
		// One that still runs does not expire, but its copies do.
		p.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, model, asked string) bool {
			hangs := model == "judge" && strings.Contains(asked, "secret of")
			if hangs {
				<-r.Context().Done()
			}
			return hangs
		}))
		spec.Models = comparing(0, "s", "lll").Models
		running := must(s.Compare(ctx, spec)).ID
		eventually(t, "the added model answers", func() bool { return p.count("lll") == 2 })
		s.restart(func(s *settings.Settings) { s.Arena.Retention.Duration = time.Millisecond })
		eventually(t, "retention erases the rest", func() bool { return !shows(all.ID, "secret of") && !shows(running, "secret of") })
		if pair := must(s.ComparisonReport(ctx, all.ID)).Pairs[0]; pair.Prompts != 3 {
			t.Errorf("got %+v, want its figures kept", pair)
		}
	})
}
