package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

// startOllama runs Ollama until the test ends, with the weights under each name, and returns its address.
func startOllama(t *testing.T, weights string, names ...string) (url string) {
	program, home := testenv.Ollama(t), t.TempDir()
	ollama := func(host string, args ...string) *child.Cmd {
		cmd := child.Command(t.Context(), program, args...)
		cmd.Env = []string{"HOME=" + home, "OLLAMA_MODELS=" + filepath.Join(home, "models"), "OLLAMA_NO_CLOUD=1", "OLLAMA_HOST=" + host}
		cmd.Grace = time.Millisecond
		return cmd
	}
	server := ollama("127.0.0.1:0", "serve")
	must(0, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	eventually(t, "Ollama listens", func() bool {
		address := regexp.MustCompile(`Listening on (\S+)`).FindStringSubmatch(strings.Join(server.Tail(), "\n"))
		if address != nil {
			url = "http://" + address[1]
		}
		return address != nil
	})
	modelfile := filepath.Join(home, "Modelfile")
	must(0, os.WriteFile(modelfile, []byte("FROM "+weights+"\nPARAMETER num_thread 1\n"), 0o600))
	for _, name := range names {
		must(0, ollama(url, "create", name, "--file", modelfile).Run())
	}
	return url
}

// The guide's settings are used as they stand, but for their hosts. Ollama also plays the hosted model.
func TestEachEndpointInTheGuideDeploysAndStreams(t *testing.T) {
	t.Setenv("HOSTED_KEY", "sk-secret")
	ollama := startOllama(t, modeltest.TinyGGUF(t), "llama3.2", "their-model")
	guide := regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(must(os.ReadFile("../docs/recipes.md")))[1]
	file := filepath.Join(t.TempDir(), "gauntlet.toml")
	must(0, os.WriteFile(file, []byte(strings.NewReplacer(
		"http://10.0.0.5:8000", newContestant(t, "Well met.").URL,
		"http://127.0.0.1:11434", ollama,
		"https://api.example.com", ollama,
	).Replace(string(guide))), 0o600))
	endpoints := must(settings.Load(settings.Default(), file, os.Environ())).Endpoints
	s := start(t, func(s *settings.Settings) { s.Endpoints = endpoints })

	for _, name := range []string{"prod", "ollama", "hosted"} {
		id := s.submit(`{endpoint: ` + name + `, formatter: ChatML, generation_params: {max_input_tokens: 128, max_output_tokens: 8, best_of: 1, temperature: 0}}`)
		s.await(id, lease.Deployed)
		if got := streamed(t, s.Client, `"model":"`+string(id)+`"`, func() {}); got.parts == 0 || got.tokens == 0 || got.tokens > 8 || !got.done {
			t.Errorf("%s streamed %+v", name, got)
		}
	}

	picky := s.submit(`{endpoint: ollama, generation_params: {max_input_tokens: 128, max_output_tokens: 8, best_of: 2}}`)
	s.await(picky, lease.Deployed)
	if got := must(s.Chat(t.Context(), picky, hello)); len(got.Candidates) != 2 || got.Candidates[0].Reward == nil {
		t.Errorf("Ollama's best of 2 is %+v", got)
	}
}
