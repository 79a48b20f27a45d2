package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/submission"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/model/checkpoint/hubtest"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/prompt"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/store/storetest"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/engine/enginetest"
	"gauntlet/internal/serving/lease"
	"gauntlet/internal/testenv"
)

const (
	tinyRepo   = "test/tiny"
	tinyRecipe = `{model_repo: test/tiny, generation_params: {max_input_tokens: 256, max_output_tokens: 8}}`
)

var hello = prompt.Conversation{
	Memory: "Ada is a pilot.", BotName: "Ada", UserName: "You",
	ChatHistory: []prompt.Message{{Sender: "You", Message: "Hello!"}},
}

// remote is a running server as its admin sees it.
type remote struct {
	client.Client
	t    testing.TB
	data string
}

// server is a Gauntlet in this process, with a Hub of its own that serves tinyRepo.
type server struct {
	remote
	hub      *hubtest.Server
	settings settings.Settings
	stop     func()
	routes   []string
	logTo    io.Writer
	login    string // the token that `hf auth login` has saved
}

type option func(*settings.Settings)

// start runs a server on SQLite, with a short stress check and short pauses.
func start(t testing.TB, options ...option) *server {
	t.Helper()
	s := &server{remote: remote{t: t, data: t.TempDir()}, hub: tinyHub(t), settings: settings.Default(), logTo: t.Output()}
	s.settings.Server = settings.Server{Listen: "127.0.0.1:0", Data: s.data}
	s.settings.Stress.Count = 3
	s.settings.Safety.Judge = "none"
	s.settings.Pipeline.RetryDelay.Duration = 10 * time.Millisecond
	s.settings.Runtime.Threads = 1
	s.settings.Arena.SecondReplyWait.Duration = patience // a busy machine fails no contestant
	s.run(options...)
	t.Cleanup(func() { s.stop() })
	return s
}

// eachDatabase runs test with a server on SQLite, and with one on PostgreSQL.
func eachDatabase(t *testing.T, test func(*testing.T, *server), options ...option) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, start(t, options...)) })
	t.Run("postgres", func(t *testing.T) {
		url := storetest.NewPostgres(t)
		test(t, start(t, append(options, func(s *settings.Settings) { s.Database.URL = url })...))
	})
}

func tinyHub(t testing.TB) *hubtest.Server {
	h := hubtest.New(t)
	h.AddRepo(tinyRepo, modeltest.Tiny(t))
	return h
}

func realEngine(t testing.TB) option {
	dir := testenv.LlamaCpp(t)
	return func(s *settings.Settings) { s.Runtime.LlamaCpp = dir }
}

func openVoting(s *settings.Settings) { s.Arena.OpenVoting = true }

func (s *server) run(options ...option) {
	s.t.Helper()
	for _, apply := range options {
		apply(&s.settings)
	}
	ctx, cancel := context.WithCancel(context.Background())
	running := must(app.Open(ctx, s.settings, app.Environment{
		Hub: hub.Config{Endpoint: s.hub.URL, Token: s.login, Personal: s.login != ""}, Log: s.settings.Server.Logger(s.logTo),
	}))
	ended := make(chan error)
	go func() { ended <- running.Run(ctx) }()
	s.Client, s.routes = client.Client{URL: running.URL, Key: running.AdminKey}, running.Routes
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			s.t.Errorf("the server stopped with %v", err)
		}
	})
}

func (s *server) restart(options ...option) {
	s.stop()
	s.run(options...)
}

// as returns a client with a new key.
func (r remote) as(owner string, role account.Role) client.Client {
	return client.Client{URL: r.URL, Key: must(r.CreateKey(r.t.Context(), account.NewKey{Owner: owner, Role: role})).Secret}
}

func (r remote) submit(recipe string) submission.ID {
	return must(r.Submit(r.t.Context(), []byte(recipe), "")).SubmissionID
}

func (r remote) record(id submission.ID) submission.Record { return must(r.Get(r.t.Context(), id)) }

func (r remote) log(id submission.ID) string {
	var text strings.Builder
	for _, line := range must(r.Logs(r.t.Context(), id, 0)) {
		text.WriteString(line.Entry + "\n")
	}
	return text.String()
}

// await waits for the submission's pipeline to end, and checks how it did.
func (r remote) await(id submission.ID, want lease.Status) (record submission.Record) {
	r.t.Helper()
	eventually(r.t, string(id)+" leaves pending", func() bool {
		record = r.record(id)
		return record.Status != lease.Pending
	})
	if record.Status != want {
		r.t.Fatalf("%s is %s, want %s:\n%s", id, record.Status, want, r.log(id))
	}
	return record
}

func (r remote) awaitLog(id submission.ID, text string) {
	r.t.Helper()
	eventually(r.t, "the log says "+text, func() bool { return strings.Contains(r.log(id), text) })
}

// entries lists a folder inside the data folder.
func (r remote) entries(folder string) []os.DirEntry {
	return must(os.ReadDir(filepath.Join(r.data, folder)))
}

// contestant is a submission on a fake engine that says one thing.
type contestant struct {
	*enginetest.Server
	id   submission.ID
	text string
}

func newContestant(t testing.TB, text string) *contestant {
	c := &contestant{Server: enginetest.New(t, engine.VLLM), text: text}
	c.behave()
	return c
}

func (c *contestant) behave() {
	c.SetReply(func(enginetest.Call) enginetest.Answer { return enginetest.Answer{Texts: []string{c.text}} })
}

func (c *contestant) fail() {
	c.SetReply(func(enginetest.Call) enginetest.Answer {
		return enginetest.Answer{Status: http.StatusInternalServerError, Message: "CUDA out of memory"}
	})
}

func (c *contestant) hang() { c.SetReply(untilAbandoned) }

func untilAbandoned(call enginetest.Call) enginetest.Answer {
	<-call.Context.Done()
	return enginetest.Answer{}
}

func (c *contestant) recipe() string {
	return fmt.Sprintf(`{endpoint: {url: %q, model: %q}, formatter: ChatML, generation_params: {max_input_tokens: 256, best_of: 2}}`,
		c.URL, enginetest.Model)
}

// deploy deploys one contestant for each text, in order.
func (r remote) deploy(texts ...string) []*contestant {
	r.t.Helper()
	contestants := make([]*contestant, len(texts))
	for i, text := range texts {
		contestants[i] = newContestant(r.t, text)
		contestants[i].id = r.submit(contestants[i].recipe())
		r.await(contestants[i].id, lease.Deployed)
	}
	return contestants
}

// answer is a whole HTTP response.
type answer struct {
	*http.Response
	body string
}

// send makes a request as curl would. headers are names and values in turn.
func send(t testing.TB, via *http.Client, method, url, body string, headers ...string) answer {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := via.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return answer{resp, string(must(io.ReadAll(resp.Body)))}
}

func call(t testing.TB, c client.Client, method, path, body string, headers ...string) answer {
	t.Helper()
	if c.Key != "" {
		headers = append(headers, "Authorization", "Bearer "+c.Key)
	}
	return send(t, http.DefaultClient, method, c.URL+path, body, headers...)
}
