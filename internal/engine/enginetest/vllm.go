package enginetest

import (
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"
)

const vllmMaxStops = 4

func (s *Server) routeVLLM(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, object{"data": []object{{"id": Model, "max_model_len": ContextTokens}}})
	})
	mux.HandleFunc("POST /tokenize", s.vllmTokenize)
	mux.HandleFunc("POST /detokenize", detokenize("prompt"))
	mux.HandleFunc("POST /v1/completions", s.vllmComplete)
}

func (s *Server) vllmTokenize(w http.ResponseWriter, r *http.Request) {
	s.tokenizeCalls.Add(1)
	request := struct {
		Prompt     string `json:"prompt"`
		AddSpecial bool   `json:"add_special_tokens"`
		WithPieces bool   `json:"return_token_strs"`
	}{AddSpecial: true}
	if read(w, r, &request) == nil {
		return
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
	write(w, http.StatusOK, object{"count": len(ids), "max_model_len": ContextTokens, "tokens": ids, "token_strs": pieces})
}

func (s *Server) vllmComplete(w http.ResponseWriter, r *http.Request) {
	request := struct {
		completion
		Model       string  `json:"model"`
		Temperature float64 `json:"temperature"`
		Logprobs    *int    `json:"logprobs"`
		StopIDs     []int   `json:"stop_token_ids"`
	}{Model: Model, Temperature: 1}
	body := read(w, r, &request)
	switch {
	case body == nil:
		return
	case request.Model != Model:
		fail(w, http.StatusNotFound, "no such model")
		return
	case len(request.Stop) > vllmMaxStops:
		fail(w, http.StatusBadRequest, "stop has too many items")
		return
	case request.Temperature == 0 && request.N > 1:
		fail(w, http.StatusBadRequest, "greedy sampling draws only one sample")
		return
	}
	request.stopIDs = request.StopIDs
	samples := s.generate(w, r, request.completion, body)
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
	write(w, http.StatusOK, object{"model": Model, "choices": choices})
}
