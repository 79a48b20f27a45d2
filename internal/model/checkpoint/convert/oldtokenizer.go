package convert

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// oldClasses are the tokenizers that need no more than their vocabulary and settings say.
var oldClasses = []string{"", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", "GPT2Tokenizer", "RobertaTokenizer"}

// usualSpecials are the tokens that those classes take to be special, whatever the settings say.
var usualSpecials = []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<s>", "</s>", "<pad>", "<unk>", "<mask>", "<|endoftext|>"}

// readTokenizer reads tokenizer.json, or makes from the files that came before it what that would hold.
func (s Scorer) readTokenizer(files map[string]io.Reader) (*tokenizer, error) {
	size, settings := s.layout.vocabularySize, s.checkpoint.Tokenizer
	if r, ok := files["tokenizer.json"]; ok {
		return readTokenizer(r, size, bytePairs, wordPiece)
	}
	if !slices.Contains(oldClasses, strings.TrimSuffix(settings.old.Class, "Fast")) {
		return nil, fmt.Errorf("it is a %.40s with no tokenizer.json", settings.old.Class)
	}
	t := &tokenizer{tokens: make([]string, size)}
	var err error
	if r, ok := files["vocab.txt"]; ok {
		err = t.readWordList(r, settings.old)
	} else {
		err = t.readPairs(files["vocab.json"], files["merges.txt"], settings.old)
	}
	if err != nil {
		return nil, err
	}
	t.addSpecials(settings)
	if t.kind == wordPiece || s.layout.architecture == "bert" {
		return t, t.frameAsBERT(settings.old)
	}
	return t, nil
}

func (t *tokenizer) readWordList(r io.Reader, settings oldSettings) error {
	t.kind, t.unknown = wordPiece, string(cmp.Or(settings.Unknown, "[UNK]"))
	t.normalizer, t.preTokenizer = step{Type: "BertNormalizer"}, step{Type: "BertPreTokenizer"}
	return eachLine(r, func(id int, token string) error {
		if id >= len(t.tokens) {
			return fmt.Errorf("it has more tokens than the model's %d", len(t.tokens))
		}
		t.tokens[id] = token
		return nil
	})
}

func (t *tokenizer) readPairs(vocabulary, merges io.Reader, settings oldSettings) error {
	if settings.AddEOS || settings.AddBOS {
		return errors.New("it adds tokens to each text, and has no tokenizer.json to say which")
	}
	t.kind, t.preTokenizer = bytePairs, step{Type: "ByteLevel", AddPrefixSpace: settings.AddPrefixSpace}
	in := newJSONStream(vocabulary)
	if err := in.object(func(token string) error { return t.readID(in, token) }); err != nil {
		return err
	}
	return eachLine(merges, func(number int, merge string) error {
		if merge == "" || number == 0 && strings.HasPrefix(merge, "#version") {
			return nil
		}
		return t.addMerge(merge)
	})
}

func eachLine(r io.Reader, use func(number int, line string) error) error {
	lines, size := bufio.NewScanner(r), 0
	for number := 0; lines.Scan(); number++ {
		if size += len(lines.Bytes()); size > maxVocabularyText {
			return fmt.Errorf("its vocabulary is longer than %d bytes", maxVocabularyText)
		}
		if err := use(number, lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (t *tokenizer) addSpecials(s TokenizerSettings) {
	special := slices.Concat(usualSpecials, []string{s.bos, s.eos}, s.old.specials())
	for id, token := range t.tokens {
		if token != "" && slices.Contains(special, token) {
			t.added = append(t.added, addedToken{ID: int64(id), Content: token, Special: true})
		}
	}
	for token, id := range s.added {
		t.added = append(t.added, addedToken{ID: id, Content: token, Special: slices.Contains(special, token)})
	}
}

// frameAsBERT puts a text between the tokens that start and separate.
func (t *tokenizer) frameAsBERT(settings oldSettings) error {
	start, end := tokenText("<s>"), tokenText("</s>")
	if t.kind == wordPiece {
		start, end = "[CLS]", "[SEP]"
	}
	start, end = cmp.Or(settings.Start, start), cmp.Or(settings.Separator, end)
	first, last := slices.Index(t.tokens, string(start)), slices.Index(t.tokens, string(end))
	if first < 0 || last < 0 {
		return fmt.Errorf("it lacks %.40s or %.40s", start, end)
	}
	t.postProcessor = step{Type: "BertProcessing", Start: &namedID{first}, Separator: &namedID{last}}
	return nil
}
