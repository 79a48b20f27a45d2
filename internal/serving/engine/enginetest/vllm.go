package enginetest

import (
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"
)

const vllmMaxStops = 4

// fakeVLLM is a Server with what vLLM is told at its start.
type fakeVLLM struct {
	*Server
	model     string
	maxLength int
}

func (s *Server) routeVLLM(mux *http.ServeMux, model string, maxLength int) {
	v := fakeVLLM{s, model, maxLength}
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, object{"data": []object{{"id": model, "max_model_len": maxLength}}})
	})
	mux.HandleFunc("POST /tokenize", v.tokenize)
	mux.HandleFunc("POST /detokenize", detokenize("prompt"))
	mux.HandleFunc("POST /v1/completions", v.complete)
	mux.HandleFunc("POST /v1/chat/completions", s.chatRoute(maxLength))
	mux.HandleFunc("POST /classify", v.pool("probs", s.madeUpLogits))
	mux.HandleFunc("POST /v1/embeddings", v.pool("embedding", wordCounts))
}

func (v fakeVLLM) tokenize(w http.ResponseWriter, r *http.Request) {
	v.tokenizeCalls.Add(1)
	request := struct {
		chat
		Prompt     string `json:"prompt"`
		AddSpecial bool   `json:"add_special_tokens"`
		WithPieces bool   `json:"return_token_strs"`
	}{AddSpecial: true}
	if read(w, r, &request) == nil {
		return
	}
	if request.Messages != nil {
		request.Prompt, request.AddSpecial = v.render(request.chat), true
	}
	ids := encode(request.Prompt, request.AddSpecial)
	var pieces []string
	if request.WithPieces {
		for _, id := range ids {
			spelling := piece(id)
			if spelling == "\n" || !utf8.ValidString(spelling) {
				spelling = fmt.Sprintf("<0x%02X>", spelling[0]) // as SentencePiece spells a byte
			}
			pieces = append(pieces, spelling)
		}
	}
	write(w, http.StatusOK, object{"count": len(ids), "max_model_len": v.maxLength, "tokens": ids, "token_strs": pieces})
}

func (v fakeVLLM) complete(w http.ResponseWriter, r *http.Request) {
	request := struct {
		completion
		Model       string  `json:"model"`
		Temperature float64 `json:"temperature"`
		Logprobs    *int    `json:"logprobs"`
		StopIDs     []int   `json:"stop_token_ids"`
	}{Model: v.model, Temperature: 1}
	body := read(w, r, &request)
	switch {
	case body == nil:
		return
	case request.Model != v.model:
		fail(w, http.StatusNotFound, "no such model")
		return
	case len(request.Prompt)+request.MaxTokens > v.maxLength:
		fail(w, http.StatusBadRequest, "the request exceeds the context")
		return
	case len(request.Stop) > vllmMaxStops:
		fail(w, http.StatusBadRequest, "stop has too many items")
		return
	case request.Temperature > 2:
		fail(w, http.StatusBadRequest, "temperature must be at most 2")
		return
	case request.Temperature == 0 && request.N > 1:
		fail(w, http.StatusBadRequest, "greedy sampling draws only one sample")
		return
	}
	request.stopIDs = request.StopIDs
	samples := v.generate(w, r, request.completion, body)
	if samples == nil {
		return
	}
	choices := make([]object, len(samples))
	for i, sample := range samples {
		choices[i] = object{"index": i, "text": sample.text, "finish_reason": sample.finishReason, "logprobs": nil}
		if request.Logprobs != nil {
			choices[i]["logprobs"] = object{
				"token_logprobs": slices.Repeat([]float64{sample.logprob}, len(sample.starts)),
				"text_offset":    sample.starts,
			}
		}
	}
	write(w, http.StatusOK, object{"model": v.model, "choices": choices, "usage": object{"prompt_tokens": len(request.Prompt), "completion_tokens": len(samples[0].starts)}})
}
