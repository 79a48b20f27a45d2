package process_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/fleet/process/processtest"
	"gauntlet/internal/testenv"
)

const id fleet.DeploymentID = "tiny-1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func spec(weights string) fleet.Spec {
	return fleet.Spec{ID: id, Weights: weights, Engine: "llama.cpp", Size: fleet.Size{Slots: 3, ContextTokens: 1024}}
}

func at(server string) func() (string, error) {
	return func() (string, error) { return server, nil }
}

func script(t *testing.T, text string) func() (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "llama-server")
	processtest.Script(t, path, text)
	return at(path)
}

// engine is a healthy llama-server that notes the process id and arguments of each start.
type engine struct {
	*process.Runtime
	url   string
	notes string
}

func startEngine(t *testing.T, config process.Config, weights string) engine {
	t.Helper()
	notes := filepath.Join(t.TempDir(), "starts")
	config.Server = script(t, fmt.Sprintf(`echo $$ "$@" >>%q; exec %q/llama-server "$@"`, notes, testenv.LlamaCpp(t)))
	runtime := processtest.New(t, config)
	must(t, runtime.Ensure(t.Context(), spec(weights)))
	return engine{runtime, processtest.Await(t, runtime, id, fleet.Healthy).URL, notes}
}

func (e engine) starts(t *testing.T) []string {
	t.Helper()
	notes, err := os.ReadFile(e.notes)
	must(t, err)
	return strings.Split(strings.TrimSpace(string(notes)), "\n")
}

func (e engine) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	var pid int
	_, err := fmt.Sscan(e.starts(t)[0], &pid)
	must(t, err)
	must(t, syscall.Kill(pid, signal))
}

func socketOf(url string) string { return strings.TrimPrefix(url, "unix://") }

// ask posts body to an engine, or gets the path if there is none, and returns the body of a 200.
func ask(ctx context.Context, url, path, body string) (string, error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", socketOf(url))
		},
	}}
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(resp.Status)
	}
	return string(answer), err
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func wantGenerates(t *testing.T, url string) {
	t.Helper()
	answer, err := ask(t.Context(), url, "/v1/completions", `{"prompt":"Hello","n":3,"max_tokens":4}`)
	must(t, err)
	wantText(t, answer, `"index":2`)
}

func TestAnEngineServesItsSpecUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	weights := modeltest.TinyGGUF(t)
	e := startEngine(t, process.Config{ExtraArgs: []string{"--alias", "by-the-operator"}}, weights)
	must(t, e.Ensure(t.Context(), spec(weights)))

	wantGenerates(t, e.url)
	props, err := ask(t.Context(), e.url, "/props", "")
	must(t, err)
	wantText(t, props, `"total_slots":3`, `"n_ctx":1024`, "by-the-operator", `ui":false`)
	if starts := e.starts(t); len(starts) != 1 || !strings.Contains(starts[0], "q8_0") {
		t.Errorf("want one start, with a quantized cache; got %q", starts)
	}

	must(t, e.Delete(t.Context(), id))
	must(t, e.Delete(t.Context(), id))
	if list, _ := e.List(t.Context()); len(list) > 0 {
		t.Errorf("still listed: %v", list)
	}
	if _, err := os.Stat(socketOf(e.url)); err == nil {
		t.Error("the socket is still there")
	}
}

func TestAHeadSizeThatRulesOutAQuantizedCacheStillServes(t *testing.T) {
	t.Parallel()
	wantGenerates(t, processtest.Start(t, modeltest.GGUF(t, modeltest.Llama{HeadDim: 16}.Write(t))))
}

func TestAChatTemplateThatLlamaCppCannotReadStillServes(t *testing.T) {
	t.Parallel()
	dir := modeltest.Tiny(t)
	modeltest.SetJSON(t, dir, "tokenizer_config.json", "chat_template", `"{% if %} {{ broken"`)
	wantGenerates(t, processtest.Start(t, modeltest.GGUF(t, dir)))
}

func TestACorruptModelExitsWithAFewLinesThatSayWhy(t *testing.T) {
	t.Parallel()
	weights := modeltest.TinyGGUF(t)
	info, err := os.Stat(weights)
	must(t, err)
	must(t, os.Truncate(weights, info.Size()-1000))
	runtime := processtest.New(t, process.Config{})
	must(t, runtime.Ensure(t.Context(), spec(weights)))

	words := processtest.Await(t, runtime, id, fleet.Exited).LastError
	wantText(t, words, "llama-server exited with code 1", "corrupted or incomplete")
	if strings.Count(words, "\n") > 4 || strings.Contains(words, filepath.Dir(weights)) {
		t.Errorf("too much is told:\n%s", words)
	}
}

func TestLastWordsOfACrashLeaveOutWhatTheEngineSurvived(t *testing.T) {
	t.Parallel()
	runtime := processtest.New(t, process.Config{Server: script(t, `cat <<END
0.01.000.001 E srv  send_error: an old request's trouble
0.01.000.002 I srv  update_slots: all slots are idle
0.02.000.003 W srv  a warning that something failed
ggml.c:42: GGML_ASSERT(n > 0) failed
libggml-base.so(+0x1234)
END
exit 2`)})
	must(t, runtime.Ensure(t.Context(), spec("model.gguf")))
	want := "llama-server exited with code 2\nggml.c:42: GGML_ASSERT(n > 0) failed"
	if got := processtest.Await(t, runtime, id, fleet.Exited).LastError; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStartThatFailsInSilenceIsRepeatedToLearnWhy(t *testing.T) {
	t.Parallel()
	runtime := processtest.New(t, process.Config{
		Server: script(t, `[ -e "$0.ran" ] && echo "error: the reason"; touch "$0.ran"; exit 1`),
	})
	must(t, runtime.Ensure(t.Context(), spec("model.gguf")))
	wantText(t, processtest.Await(t, runtime, id, fleet.Exited).LastError, "the reason")
}

func TestAKilledEngineStaysExitedUntilItIsDeletedThenReturnsAtTheSameURL(t *testing.T) {
	t.Parallel()
	weights := modeltest.TinyGGUF(t)
	e := startEngine(t, process.Config{}, weights)
	e.signal(t, syscall.SIGKILL)
	processtest.Await(t, e, id, fleet.Exited)
	must(t, e.Ensure(t.Context(), spec(weights)))
	wantText(t, processtest.Await(t, e, id, fleet.Exited).LastError, "SIGKILL", "out of memory")

	must(t, e.Delete(t.Context(), id))
	must(t, e.Ensure(t.Context(), spec(weights)))
	processtest.Await(t, e, id, fleet.Healthy)
	wantGenerates(t, e.url)
}

func TestAHungEngineIsUnhealthyUntilItAnswersAgain(t *testing.T) {
	t.Parallel()
	e := startEngine(t, process.Config{UnhealthyAfter: 900 * time.Millisecond}, modeltest.TinyGGUF(t))
	e.signal(t, syscall.SIGSTOP)
	wantText(t, processtest.Await(t, e, id, fleet.Unhealthy).LastError, "failed its health checks")
	e.signal(t, syscall.SIGCONT)
	if words := processtest.Await(t, e, id, fleet.Healthy).LastError; words != "" {
		t.Errorf("a healthy engine has a last error: %s", words)
	}
}

func TestAnEngineWithMoreWorkThanSlotsStaysHealthy(t *testing.T) {
	t.Parallel()
	const unhealthyAfter = 3 * time.Second
	e := startEngine(t, process.Config{UnhealthyAfter: unhealthyAfter}, modeltest.TinyGGUF(t))
	ctx, cancel := context.WithTimeout(t.Context(), unhealthyAfter*3/2)
	defer cancel()
	var load sync.WaitGroup
	defer load.Wait()
	for range 32 {
		load.Go(func() {
			for ctx.Err() == nil {
				if _, err := ask(ctx, e.url, "/v1/completions", `{"prompt":"Hello","max_tokens":200}`); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if list, _ := e.List(ctx); list[0].Phase != fleet.Healthy {
			t.Fatalf("under load: %+v", list[0])
		}
	}
}

func TestEnsureListsNothingThatItCouldNotStart(t *testing.T) {
	t.Parallel()
	server := func() (string, error) { return "", fault.New(fault.Blocked, "llama_cpp_missing", "none") }
	runtime := processtest.New(t, process.Config{Server: func() (string, error) { return server() }})
	if err := runtime.Ensure(t.Context(), spec("model.gguf")); !fault.Is(err, "llama_cpp_missing") {
		t.Errorf("without a server: %v", err)
	}
	server = at(filepath.Join(t.TempDir(), "absent"))
	if err := runtime.Ensure(t.Context(), spec("model.gguf")); !fault.Is(err, "llama_cpp_broken") {
		t.Errorf("with a server that cannot start: %v", err)
	}
	server = script(t, "exec sleep 600")
	climbing := spec("model.gguf")
	climbing.ID = "../up"
	if runtime.Ensure(t.Context(), climbing) == nil {
		t.Error("an id that is a path was accepted")
	}
	if runtime.Ensure(t.Context(), vllmSpec("weights")) == nil {
		t.Error("a runtime without vLLM started one")
	}
	if list, _ := runtime.List(t.Context()); len(list) > 0 {
		t.Errorf("listed: %v", list)
	}
	must(t, runtime.Close())
	if runtime.Ensure(t.Context(), spec("model.gguf")) == nil {
		t.Error("a closed runtime started an engine")
	}
}
