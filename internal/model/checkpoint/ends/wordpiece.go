package ends

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gauntlet/internal/model/prompt"
)

const (
	// Continuation starts each piece that does not start its word.
	Continuation = "##"
	// MaxWordLength is the most characters in a word that is not simply unknown.
	MaxWordLength = 100
)

// WordPiece is BERT's tokenizer. llama.cpp has one, but it lowers the case for every
// model, and keeps only the first part of a character that decomposes, such as a Korean syllable.
type WordPiece struct {
	Pieces  map[string]int `json:"pieces"`
	Special map[string]int `json:"special"`
	Unknown int            `json:"unknown"`

	Lower        bool `json:"lower"`
	StripAccents bool `json:"strip_accents"`
	SplitHan     bool `json:"split_han"` // each ideograph is a word
}

// Encode returns the ids of a text. Only its templates can spell a special token.
func (w *WordPiece) Encode(segments prompt.Segments) []int {
	var ids []int
	var plain strings.Builder
	for _, segment := range segments {
		rest := segment.Text
		for !segment.User {
			at, token := w.firstSpecial(rest)
			if token == "" {
				break
			}
			ids = append(w.appendText(ids, plain.String()+rest[:at]), w.Special[token])
			plain.Reset()
			rest = rest[at+len(token):]
		}
		plain.WriteString(rest)
	}
	return w.appendText(ids, plain.String())
}

// firstSpecial finds the longest of the special tokens that start first, or "".
func (w *WordPiece) firstSpecial(text string) (at int, first string) {
	for token := range w.Special {
		if i := strings.Index(text, token); i >= 0 && (first == "" || i < at || i == at && len(token) > len(first)) {
			at, first = i, token
		}
	}
	return at, first
}

func (w *WordPiece) appendText(ids []int, text string) []int {
	for word := range strings.FieldsSeq(w.normalize(text)) {
		ids = w.appendWord(ids, word)
	}
	return ids
}

// normalize also puts spaces around each character that is a word by itself.
func (w *WordPiece) normalize(text string) string {
	if w.StripAccents {
		text = norm.NFD.String(text)
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t', r == '\n', r == '\r':
			b.WriteByte(' ')
		case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co), w.StripAccents && unicode.Is(unicode.Mn, r):
		case unicode.IsPunct(r), r < utf8.RuneSelf && unicode.IsSymbol(r), w.SplitHan && unicode.Is(han, r):
			b.WriteString(" " + string(r) + " ")
		case w.Lower && r == 'İ': // the one letter whose lower case is two characters
			b.WriteString("i\u0307")
		case w.Lower:
			b.WriteRune(unicode.ToLower(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// han are the ideographs as Hugging Face's tokenizers knows them, which is not quite as Unicode does.
var han = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// appendWord takes the longest piece each time. If one is lacking, the whole word is unknown.
func (w *WordPiece) appendWord(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > MaxWordLength {
		return append(ids, w.Unknown)
	}
	before := len(ids)
	for prefix := ""; word != ""; prefix = Continuation {
		id, size := w.longestPiece(prefix, word)
		if size == 0 {
			return append(ids[:before], w.Unknown)
		}
		ids, word = append(ids, id), word[size:]
	}
	return ids
}

func (w *WordPiece) longestPiece(prefix, word string) (id, size int) {
	for spelling := prefix + word; len(spelling) > len(prefix); spelling = spelling[:len(spelling)-1] {
		if id, ok := w.Pieces[spelling]; ok {
			return id, len(spelling) - len(prefix)
		}
	}
	return 0, 0
}
