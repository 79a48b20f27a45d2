package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"gauntlet/internal/platform/fault"
)

const (
	maxTokens         = 1 << 19
	maxMerges         = 1 << 20
	maxVocabularyText = 24 << 20 // tokens and merges together
	maxJSONValue      = 4 << 20  // anything else
)

// The kinds of tokenizer.
const (
	bytePairs = "BPE"
	wordPiece = "WordPiece"
)

// tokenizer is the content of tokenizer.json.
type tokenizer struct {
	kind         string
	byteFallback bool
	unknown      string
	tokens       []string // by id; empty where an id is unused
	merges       []string // two tokens and a space between, in the order that they apply
	added        []addedToken

	continuation  string // of a WordPiece
	maxWordLength int

	normalizer, preTokenizer, postProcessor step
}

type addedToken struct {
	ID      int64  `json:"id"`
	Content string `json:"content"`
	Special bool   `json:"special"`
	// TrimsRight makes the token take in the white space that follows it.
	TrimsRight bool `json:"rstrip"`
}

func tokenizerFault(model string, err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	return fault.New(fault.Invalid, "tokenizer_unsupported", "Gauntlet cannot convert the tokenizer of %s (%v)", model, err).
		WithHint("upload the base model's tokenizer.json, or serve the model yourself and submit its endpoint")
}

// readTokenizer walks tokenizer.json value by value. Decoding it whole would take
// ten times its size, and it can be 30 MB. size is how many ids the model has.
func readTokenizer(r io.Reader, size int64, kinds ...string) (*tokenizer, error) {
	t, in := &tokenizer{tokens: make([]string, size)}, newJSONStream(r)
	err := in.object(func(key string) error {
		switch key {
		case "added_tokens":
			return in.Decode(&t.added)
		case "normalizer":
			return in.Decode(&t.normalizer)
		case "pre_tokenizer":
			return in.Decode(&t.preTokenizer)
		case "post_processor":
			return in.Decode(&t.postProcessor)
		case "model":
			return in.object(func(key string) error { return t.readModelField(in, key, kinds) })
		default:
			return in.Decode(new(json.RawMessage))
		}
	})
	if t.kind == "" && t.maxWordLength > 0 && slices.Contains(kinds, wordPiece) { // an old file does not name its kind
		t.kind = wordPiece
	}
	return t, err
}

func (t *tokenizer) readModelField(in *jsonStream, key string, kinds []string) error {
	switch key {
	case "type":
		if err := in.Decode(&t.kind); err != nil || slices.Contains(kinds, t.kind) {
			return err
		}
		return fmt.Errorf("its model is %.40s, not %s", t.kind, strings.Join(kinds, " or "))
	case "byte_fallback":
		return in.Decode(&t.byteFallback)
	case "unk_token":
		return in.Decode(&t.unknown)
	case "continuing_subword_prefix":
		return in.Decode(&t.continuation)
	case "max_input_chars_per_word":
		return in.Decode(&t.maxWordLength)
	case "vocab":
		return in.object(func(token string) error { return t.readID(in, token) })
	case "merges":
		return in.each('[', func() error { return t.readMerge(in) })
	default:
		return in.Decode(new(json.RawMessage))
	}
}

func (t *tokenizer) readID(in *jsonStream, token string) error {
	var id int
	if err := in.Decode(&id); err != nil {
		return err
	}
	if id < 0 || id >= len(t.tokens) {
		return fmt.Errorf("it has a token with id %d, and the model has only %d", id, len(t.tokens))
	}
	t.tokens[id] = token
	return in.keep(token)
}

func (t *tokenizer) readMerge(in *jsonStream) error {
	var parts oneOrMany[string] // "a b" or ["a", "b"]
	if err := in.Decode(&parts); err != nil {
		return err
	}
	merge := strings.Join(parts, " ")
	if err := t.addMerge(merge); err != nil {
		return err
	}
	return in.keep(merge)
}

func (t *tokenizer) addMerge(merge string) error {
	if strings.Count(merge, " ") != 1 {
		return fmt.Errorf("its merge %.40q is not a pair", merge)
	}
	if len(t.merges) == maxMerges {
		return fmt.Errorf("it has more than %d merges", maxMerges)
	}
	t.merges = append(t.merges, merge)
	return nil
}

// oneOrMany is a list that JSON may also give as its single element.
type oneOrMany[T any] []T

func (o *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[', 'n':
		return json.Unmarshal(data, (*[]T)(o))
	default:
		*o = make([]T, 1)
		return json.Unmarshal(data, &(*o)[0])
	}
}

// jsonStream is a decoder with limits on what it buffers and on what its caller keeps.
type jsonStream struct {
	*json.Decoder
	source     io.Reader
	read, kept int64
}

func newJSONStream(r io.Reader) *jsonStream {
	s := &jsonStream{source: r}
	s.Decoder = json.NewDecoder(s)
	return s
}

// Read feeds the decoder.
func (s *jsonStream) Read(p []byte) (int, error) {
	if s.read-s.InputOffset() > maxJSONValue {
		return 0, fmt.Errorf("one of its values is longer than %d bytes", maxJSONValue)
	}
	n, err := s.source.Read(p[:min(len(p), 64<<10)])
	s.read += int64(n)
	return n, err
}

func (s *jsonStream) keep(text string) error {
	if s.kept += int64(len(text)); s.kept > maxVocabularyText {
		return fmt.Errorf("its vocabulary is longer than %d bytes", maxVocabularyText)
	}
	return nil
}

// object calls readValue for each key of the object that comes next.
func (s *jsonStream) object(readValue func(key string) error) error {
	return s.each('{', func() error {
		token, err := s.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return readValue(key)
	})
}

// each calls read until the object or array that comes next is used up.
func (s *jsonStream) each(open json.Delim, read func() error) error {
	if token, err := s.Token(); err != nil {
		return err
	} else if token != open {
		return fmt.Errorf("%v is missing before byte %d", open, s.InputOffset())
	}
	for s.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.Token()
	return err
}
