package modeltest

import (
	"strings"
	"testing"
)

var specialTokens = []string{"<|endoftext|>", "<|im_start|>", "<|im_end|>"}

const letters = "etaoinshrdlcumwfgypbvkjxqz"

// vocabulary is a byte-level BPE tokenizer: the special tokens, every byte, and runs of letters.
type vocabulary struct {
	texts  []string // by id
	merges [][2]string
}

// newVocabulary has every pair of letters, so that English takes about a token for
// two characters, and then longer runs until there are size tokens.
func newVocabulary(size int) *vocabulary {
	v := &vocabulary{texts: append([]string{}, specialTokens...)}
	for b := range 256 {
		v.texts = append(v.texts, string([]byte{byte(b)}))
	}
	stems := strings.Split(" "+letters, "")
	size = max(size, len(v.texts)+len(stems)*len(letters))
	for i := 0; len(v.texts) < size; i++ {
		stem, letter := stems[i/len(letters)], string(letters[i%len(letters)])
		text := stem + letter
		v.texts, stems = append(v.texts, text), append(stems, text)
		v.merges = append(v.merges, [2]string{spell(stem), letter})
		if len(text) > 2 {
			v.merges = append(v.merges, [2]string{spell(text[:1]), text[1:]})
		}
	}
	return v
}

// printable reports whether a model may write the token with the given id.
func (v *vocabulary) printable(id int) bool {
	if id < len(specialTokens) || id >= len(v.texts) {
		return false
	}
	first := v.texts[id][0]
	return first == '\n' || ' ' <= first && first <= '~'
}

// spell writes bytes as byte-level tokenizers do, with a visible character for each.
func spell(text string) string {
	var spelled []rune
	for _, b := range []byte(text) {
		switch r := rune(b); {
		case r <= ' ':
			spelled = append(spelled, 0x100+r)
		case 0x7f <= r && r <= 0xa0:
			spelled = append(spelled, 0x121+r-0x7f)
		case r == 0xad:
			spelled = append(spelled, 0x143)
		default:
			spelled = append(spelled, r)
		}
	}
	return string(spelled)
}

func (v *vocabulary) write(t testing.TB, dir string) {
	t.Helper()
	ids := map[string]int{}
	for id, text := range v.texts {
		ids[spell(text)] = id
	}
	var added []object
	for id, text := range specialTokens {
		added = append(added, object{
			"id": id, "content": text, "special": true,
			"single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
		})
	}
	byteLevel := object{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}
	writeJSON(t, dir, "tokenizer.json", object{
		"version": "1.0", "added_tokens": added, "pre_tokenizer": byteLevel, "decoder": byteLevel,
		"model": object{"type": "BPE", "vocab": ids, "merges": v.merges},
	})
	writeJSON(t, dir, "tokenizer_config.json", object{
		"bos_token": specialTokens[0], "eos_token": specialTokens[2], "chat_template": ChatTemplate,
	})
}
