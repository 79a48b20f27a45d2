package rig

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	// Model is what the stub serves.
	Model = "stub"
	// Reply is what the stub says, before the number that the last message asked about.
	Reply = "*She sets the lantern down and looks out over the water.* The tide turns within the hour, and the boats will not wait " +
		"for either of us. If you mean to come, bring the chart and keep close behind me. We are bound for berth "
)

// stub is an engine that answers at once: in vLLM's dialect for a preset, and with chat completions for a native recipe and the proxies.
type stub struct{ tokenizeCalls atomic.Int64 }

// Stub returns the engine.
func Stub() http.Handler {
	s, mux := new(stub), http.NewServeMux()
	for pattern, answer := range map[string]func(request string) []byte{
		"GET /health":               func(string) []byte { return nil },
		"GET /v1/models":            func(string) []byte { return fmt.Appendf(nil, `{"data":[{"id":%q,"max_model_len":32768}]}`, Model) },
		"GET /tokenize/calls":       func(string) []byte { return fmt.Append(nil, s.tokenizeCalls.Load()) },
		"POST /tokenize":            s.tokenize,
		"POST /detokenize":          func(string) []byte { return []byte(`{"prompt":"<|im_start|>assistant\n"}`) }, // asked once, for how a reply opens
		"POST /v1/completions":      complete,
		"POST /v1/chat/completions": chat,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			request := make([]byte, max(0, r.ContentLength))
			if _, err := io.ReadFull(r.Body, request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			body := answer(string(request))
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body) // the client may have gone
		})
	}
	return mux
}

func (s *stub) tokenize(request string) []byte {
	s.tokenizeCalls.Add(1)
	text, spell := gjson.Get(request, "prompt").Str, strings.HasSuffix(request, `"return_token_strs":true}`)
	for _, m := range gjson.Get(request, "messages").Array() {
		text += "<|im_start|>" + m.Get("role").Str + "\n" + m.Get("content").Str + "<|im_end|>\n"
	}
	ids := append(make([]byte, 0, 2*len(text)), `{"max_model_len":32768,"tokens":[`...)
	var pieces []byte
	if spell {
		ids, pieces = slices.Grow(ids, 4*len(text)), make([]byte, 0, 2*len(text))
	}
	for text != "" {
		id, size := firstToken(text)
		ids = append(strconv.AppendInt(ids, int64(id), 10), ',')
		if spell {
			pieces = append(appendSpelling(append(pieces, '"'), text[:size]), '"', ',')
		}
		text = text[size:]
	}
	if !spell {
		return append(ids[:len(ids)-1], `],"token_strs":null}`...)
	}
	return append(append(append(ids[:len(ids)-1], `],"token_strs":[`...), pieces[:len(pieces)-1]...), "]}"...)
}

// complete finds the number in the prompt's ids, so its answer is right only if they are.
func complete(request string) []byte {
	_, ids, _ := strings.Cut(request, `"prompt":[`)
	ids, _, _ = strings.Cut(ids, "]")
	var end []byte
	for id := range strings.SplitSeq(ids[max(0, len(ids)-200):], ",") {
		n, _ := strconv.Atoi(id)
		end = append(end, byte(min(n, 255)))
	}
	return completion("text_completion", `"text":"`+Reply+lastNumber(string(end))+`","logprobs":null`)
}

func chat(request string) []byte {
	return completion("chat.completion", `"message":{"role":"assistant","content":"`+Reply+lastNumber(request)+`"}`)
}

func completion(object, choice string) []byte {
	return []byte(`{"id":"cmpl-1","object":"` + object + `","created":1,"model":"` + Model + `","choices":[{"index":0,` + choice +
		`,"finish_reason":"stop"}],"usage":{"prompt_tokens":500,"completion_tokens":56,"total_tokens":556}}`)
}

// lastNumber returns the digits after the last #.
func lastNumber(text string) string {
	text = text[strings.LastIndexByte(text, '#')+1:]
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}

// firstToken is a tokenizer with the density and the ids of a real one: ChatML's special
// tokens, up to eight letters with the space before them, or else one byte, which is its own id.
func firstToken(text string) (id, size int) {
	if strings.HasPrefix(text, "<|im_") {
		size = strings.IndexByte(text, '>') + 1
		return 151_630 + size, size
	}
	if text[0] == ' ' {
		size++
	}
	for end := min(size+8, len(text)); size < end && 'a' <= text[size]|0x20 && text[size]|0x20 <= 'z'; size++ {
		id = id*31 + int(text[size])
	}
	if id == 0 {
		return int(text[0]), 1
	}
	return 256 + id&(1<<min(17, 8+2*size)-1), size // short words are common, and have low ids
}

// appendSpelling writes a token for JSON as byte-level vocabularies do, with a visible character for each byte.
func appendSpelling(to []byte, token string) []byte {
	for _, b := range []byte(token) {
		switch {
		case b == '"' || b == '\\':
			to = append(to, '\\', b)
		case b <= ' ':
			to = utf8.AppendRune(to, 0x100+rune(b))
		case b < 0x7f:
			to = append(to, b)
		case b <= 0xa0:
			to = utf8.AppendRune(to, 0xa2+rune(b))
		case b == 0xad:
			to = utf8.AppendRune(to, 0x143)
		default:
			to = utf8.AppendRune(to, rune(b))
		}
	}
	return to
}
