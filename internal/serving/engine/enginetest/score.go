package enginetest

import (
	"cmp"
	"context"
	"hash/fnv"
	"net/http"
	"slices"
	"strings"
)

// EmbeddingWidth is that of the embeddings that a fake makes up.
const EmbeddingWidth = 64

// Text is one of the texts in a request to classify or embed.
type Text struct {
	Context context.Context // ends when the client gives up
	Text    string          // the tokens as text, special ones included, but for the first BOS
	Tokens  []int
	Batch   int // how many texts the request has
}

// Scores are what a scorer gives a Text.
type Scores struct {
	// Values are its logits, or its embedding. If there are none, the fake makes up logits
	// between -6 and -4 that differ by text, or an embedding that counts the text's words.
	Values []float64
	Status int // fails the whole request, unless it is 0 or 200
}

// SetScores makes score answer for every text that is later classified or embedded. It may block, and is called concurrently.
func (s *Server) SetScores(score func(Text) Scores) { s.scores.Store(&score) }

// SetLabels says how many logits the fake makes up. It starts with one.
func (s *Server) SetLabels(count int) { s.labels.Store(int64(count)) }

func (s *Server) madeUpLogits(text string) []float64 {
	logits := make([]float64, max(1, s.labels.Load()))
	for i := range logits {
		logits[i] = -4 - float64(hash(strings.Repeat(" ", i)+text)%2000)/1000
	}
	return logits
}

func wordCounts(text string) []float64 {
	counts := make([]float64, EmbeddingWidth)
	counts[0] = 1 // so that no text's embedding is zero
	for word := range strings.FieldsSeq(text) {
		counts[hash(word)%EmbeddingWidth]++
	}
	return counts
}

func hash(text string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(text)) // It cannot fail.
	return h.Sum32()
}

// score asks the test for each input's scores. On failure it answers w and returns nil.
func (s *Server) score(w http.ResponseWriter, r *http.Request, inputs [][]int, maxLength int, madeUp func(string) []float64) [][]float64 {
	if len(inputs) == 0 || slices.ContainsFunc(inputs, func(ids []int) bool { return len(ids) == 0 || len(ids) > maxLength }) {
		fail(w, http.StatusBadRequest, "an input is empty, or exceeds the context")
		return nil
	}
	vectors := make([][]float64, len(inputs))
	for i, ids := range inputs {
		text := strings.TrimPrefix(decode(ids), specials[bos])
		scores := (*s.scores.Load())(Text{Context: r.Context(), Text: text, Tokens: ids, Batch: len(inputs)})
		if status := cmp.Or(scores.Status, http.StatusOK); status != http.StatusOK {
			fail(w, status, http.StatusText(status))
			return nil
		}
		if vectors[i] = scores.Values; vectors[i] == nil {
			vectors[i] = madeUp(text)
		}
	}
	return vectors
}

// pool answers /classify or /v1/embeddings, with each text's numbers under field.
func (v fakeVLLM) pool(field string, madeUp func(string) []float64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := struct {
			Model    string  `json:"model"`
			Inputs   [][]int `json:"input"`
			Activate bool    `json:"use_activation"`
		}{Model: v.model, Activate: true}
		switch {
		case read(w, r, &request) == nil:
			return
		case request.Model != v.model:
			fail(w, http.StatusNotFound, "no such model")
			return
		case request.Activate:
			fail(w, http.StatusNotImplemented, "the fake applies no activation")
			return
		}
		var data []object
		for i, values := range v.score(w, r, request.Inputs, v.maxLength, madeUp) {
			data = append(data, object{"index": i, field: values})
		}
		if data != nil {
			write(w, http.StatusOK, object{"model": v.model, "data": data})
		}
	}
}
