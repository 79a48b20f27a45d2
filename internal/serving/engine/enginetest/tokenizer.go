package enginetest

import (
	"slices"
	"strings"
)

// The fake's tokenizer has these special tokens, with their places as ids. It adds
// a BOS. Any other token is one byte, or up to three small letters with the space
// before them, and its id spells it.
var specials = []string{"<s>", "<|endoftext|>", "<|im_start|>", "<|im_end|>"}

const (
	bos = 0
	eos = 1
)

func encode(text string, addSpecial bool) []int {
	ids := make([]int, 0, len(text)/2+1)
	if addSpecial {
		ids = append(ids, bos)
	}
	for text != "" {
		id, size := firstToken(text)
		ids, text = append(ids, id), text[size:]
	}
	return ids
}

func firstToken(text string) (id, size int) {
	if text[0] == '<' {
		if i := slices.IndexFunc(specials, func(s string) bool { return strings.HasPrefix(text, s) }); i >= 0 {
			return i, len(specials[i])
		}
	}
	if text[0] == ' ' {
		size++
	}
	for end := min(size+3, len(text)); size < end && 'a' <= text[size] && text[size] <= 'z'; {
		size++
	}
	size = max(size, 1)
	for _, b := range []byte(text[:size]) {
		id = id<<8 | int(b)
	}
	return id + len(specials), size
}

func isSpecial(id int) bool { return id < len(specials) }

func piece(id int) string {
	if isSpecial(id) {
		return specials[id]
	}
	id -= len(specials)
	spelling := []byte{byte(id & 0xff)}
	for id >>= 8; id > 0; id >>= 8 {
		spelling = append(spelling, byte(id&0xff))
	}
	slices.Reverse(spelling)
	return string(spelling)
}

func decode(ids []int) string {
	var b strings.Builder
	for _, id := range ids {
		b.WriteString(piece(id))
	}
	return b.String()
}
