package enginetest

import (
	"net/http"
	"slices"
	"unicode/utf8"
)

func (s *Server) routeLlamaCpp(mux *http.ServeMux) {
	mux.HandleFunc("GET /props", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, object{
			"total_slots": Slots, "model_alias": Model, "chat_template": chatTemplate,
			"default_generation_settings": object{"n_ctx": ContextTokens},
		})
	})
	mux.HandleFunc("POST /tokenize", s.llamaTokenize)
	mux.HandleFunc("POST /detokenize", detokenize("content"))
	mux.HandleFunc("POST /v1/completions", s.llamaComplete)
	mux.HandleFunc("POST /v1/chat/completions", s.chatRoute(ContextTokens))
	mux.HandleFunc("POST /apply-template", func(w http.ResponseWriter, r *http.Request) {
		var request chat
		if read(w, r, &request) != nil {
			write(w, http.StatusOK, object{"prompt": s.render(request)})
		}
	})
}

func (s *Server) llamaTokenize(w http.ResponseWriter, r *http.Request) {
	s.tokenizeCalls.Add(1)
	var request struct {
		Content    string `json:"content"`
		AddSpecial bool   `json:"add_special"`
		WithPieces bool   `json:"with_pieces"`
	}
	if read(w, r, &request) == nil {
		return
	}
	ids := encode(request.Content, request.AddSpecial)
	if !request.WithPieces {
		write(w, http.StatusOK, object{"tokens": ids})
		return
	}
	tokens := make([]object, len(ids))
	for i, id := range ids {
		tokens[i] = object{"id": id, "piece": piece(id)}
		if !utf8.ValidString(piece(id)) {
			tokens[i]["piece"] = []int{int(piece(id)[0])}
		}
	}
	write(w, http.StatusOK, object{"tokens": tokens})
}

// detokenize answers with the text of some tokens, under the name that the dialect gives it.
func detokenize(field string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Tokens []int `json:"tokens"`
		}
		if read(w, r, &request) != nil {
			write(w, http.StatusOK, object{field: decode(request.Tokens)})
		}
	}
}

func (s *Server) llamaComplete(w http.ResponseWriter, r *http.Request) {
	var request struct {
		completion
		Logprobs  int      `json:"n_probs"`
		Preserved []string `json:"preserved_tokens"`
	}
	body := read(w, r, &request)
	if body == nil {
		return
	}
	if request.N > Slots {
		fail(w, http.StatusBadRequest, "n is greater than the number of slots")
		return
	}
	request.preserved = request.Preserved
	samples := s.generate(w, r, request.completion, body)
	if samples == nil {
		return
	}
	choices := make([]object, len(samples))
	for i, sample := range samples {
		choices[i] = object{"index": i, "text": sample.text, "finish_reason": sample.finishReason, "logprobs": nil}
		if request.Logprobs > 0 {
			choices[i]["logprobs"] = object{"content": slices.Repeat([]object{{"logprob": sample.logprob}}, len(sample.starts))}
		}
	}
	write(w, http.StatusOK, object{"model": Model, "choices": choices, "usage": object{"completion_tokens": len(samples[0].starts)}})
}
