// Package enginetest is a fake engine: a small HTTP server that speaks any
// dialect, down to the quirks that Gauntlet has to work around. Tests use it for
// faults and for speed; the engine package checks it against the real llama-server.
package enginetest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"gauntlet/internal/model/prompt"
	"gauntlet/internal/serving/engine"
)

// What a fake says of itself, and answers, unless a test changes it.
const (
	Model         = "fake-model"
	Slots         = 64 // on llama.cpp; vLLM does not say
	ContextTokens = 1 << 16
	DefaultText   = "Hello there."
	DefaultJSON   = `{"greeting":"Hello there."}` // for a chat that asks for JSON
)

const chatTemplate = "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"

// Call is a completion request that the fake has received.
type Call struct {
	Context  context.Context // ends when the client gives up
	Prompt   string          // the tokens as text, special ones included, but for the first BOS
	Tokens   []int
	N        int
	Body     []byte               // the request as it was sent
	Messages []prompt.ChatMessage // if it came by the chat route
}

// Answer is what the model generates for a Call. The fake then applies the request's
// stop words and max_tokens, as an engine would.
type Answer struct {
	Texts    []string  // one for each sample, repeated as needed; DefaultText if there are none
	Logprobs []float64 // of every token of each sample, repeated likewise; -1 if there are none
	Status   int       // fails the request, unless it is 0 or 200
	Message  string    // of that failure
	Between  func()    // is called after each part of a stream

	// Only the chat route gives these.
	Thinking  string            // in a field of its own
	ToolCalls []prompt.ToolCall // with which the default text is empty
}

// Server is a running fake engine. It is safe for concurrent use.
type Server struct {
	URL     string
	Opening string // what its template ends with, such as <think>; set it before the first request

	dialect       engine.Dialect
	reply         atomic.Pointer[func(Call) Answer]
	scores        atomic.Pointer[func(Text) Scores]
	labels        atomic.Int64
	tokenizeCalls atomic.Int64
	routes        *http.ServeMux
}

// New starts a fake engine on loopback, and stops it when the test ends.
func New(t testing.TB, dialect engine.Dialect) *Server {
	t.Helper()
	s, mux := newServer(dialect)
	switch dialect {
	case engine.LlamaCpp:
		s.routeLlamaCpp(mux)
	case engine.VLLM:
		s.routeVLLM(mux, Model, ContextTokens)
	case engine.OpenAI:
		mux.HandleFunc("POST /v1/chat/completions", s.chatRoute(ContextTokens))
	default:
		t.Fatalf("enginetest does not speak %q", dialect)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections() // ends the Context of every Call
		server.Close()
	})
	s.URL = server.URL
	return s
}

// VLLM returns a fake vLLM that listens nowhere, as the handler of a program that stands in for one.
func VLLM(model string, maxLength int) *Server {
	s, mux := newServer(engine.VLLM)
	s.routeVLLM(mux, model, maxLength)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

func newServer(dialect engine.Dialect) (*Server, *http.ServeMux) {
	mux := http.NewServeMux()
	s := &Server{dialect: dialect, routes: mux}
	s.SetScores(func(Text) Scores { return Scores{} })
	s.SetReply(func(Call) Answer { return Answer{} })
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	return s, mux
}

// Target returns the fake's address and dialect.
func (s *Server) Target() engine.Target {
	if s.dialect == engine.OpenAI {
		return engine.Target{URL: s.URL, Dialect: s.dialect, Model: Model}
	}
	return engine.Target{URL: s.URL, Dialect: s.dialect}
}

// SetReply makes reply answer every later completion. It may block, and is called concurrently.
func (s *Server) SetReply(reply func(Call) Answer) { s.reply.Store(&reply) }

// TokenizeCalls returns how often /tokenize has been called.
func (s *Server) TokenizeCalls() int { return int(s.tokenizeCalls.Load()) }

// object is a JSON object on its way out.
type object = map[string]any

// read decodes a request's body, or answers 400 and returns nil.
func read(w http.ResponseWriter, r *http.Request, request any) []byte {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, request)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return nil
	}
	return body
}

func write(w http.ResponseWriter, status int, response object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(response) // the client may have gone
}

func fail(w http.ResponseWriter, status int, message string) {
	write(w, status, object{"error": object{"code": status, "message": message}})
}
