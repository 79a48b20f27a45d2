package lora

import (
	"slices"
	"strings"

	"github.com/tidwall/sjson"
)

// findVocabulary names the two tensors that have a row for each token.
func (m *merge) findVocabulary() {
	if m.embedding = m.locate("model.embed_tokens.weight"); !m.has(m.embedding) {
		m.embedding = m.locate("transformer.wte.weight")
	}
	if m.head = "lm_head.weight"; strings.HasPrefix(m.embedding, "language_model.") {
		m.head = "language_model." + m.head
	}
	if shape := m.tensors[m.embedding].Shape; len(shape) == 2 {
		m.baseTokens = shape[0]
	}
}

// resolveTie handles a base whose head is its embedding. An update or a trained copy
// applied to only one of the two in training, so they come apart, unless ensure_weight_tying
// was set. Here PEFT's merge differs: it adds an update of either to both.
func (m *merge) resolveTie() error {
	storedHead, setting := m.has(m.head), m.setting("tie_word_embeddings")
	if tied := setting.Bool() || !setting.Exists() && !storedHead; !tied || !m.has(m.embedding) {
		return nil
	}
	if !storedHead {
		m.tensors[m.head] = m.tensors[m.embedding]
	}
	changed, err := m.replaceShared()
	if err != nil {
		return err
	}
	for _, u := range m.updates {
		changed[m.locate(u.module+".weight")] = true
	}
	switch {
	case m.config.KeepTie && changed[m.embedding]: // The head's changes repeat the embedding's.
		m.forgetHead()
	case changed[m.embedding] || changed[m.head]:
		return m.set("tie_word_embeddings", false)
	case !storedHead:
		delete(m.tensors, m.head)
	}
	return nil
}

// replaceShared puts a saved embedding or head in the place of both, unless it is a trained copy. It returns the copies.
func (m *merge) replaceShared() (copies map[string]bool, err error) {
	copies = map[string]bool{}
	for _, name := range m.saved.Names() {
		switch stored := m.locate(name); {
		case stored != m.embedding && stored != m.head:
		case m.config.copies(name):
			copies[stored] = true
		default:
			if err := m.replace(m.embedding, m.saved[name]); err != nil {
				return nil, err
			}
			m.tensors[m.head] = m.tensors[m.embedding]
			delete(m.saved, name)
		}
	}
	return copies, nil
}

func (m *merge) forgetHead() {
	m.updates = slices.DeleteFunc(m.updates, func(u update) bool { return m.locate(u.module+".weight") == m.head })
	for name := range m.saved {
		if m.locate(name) == m.head {
			delete(m.saved, name)
		}
	}
	delete(m.tensors, m.head)
}

// resizeVocabulary has the config agree with an embedding that the adapter replaced.
func (m *merge) resizeVocabulary() error {
	embedding, head := m.tensors[m.embedding], m.tensors[m.head]
	if len(embedding.Shape) != 2 {
		return nil
	}
	tokens := embedding.Shape[0]
	if len(head.Shape) == 2 && head.Shape[0] != tokens {
		return m.mismatch("the merged embedding would have %d tokens and the head %d", tokens, head.Shape[0]).
			WithHint("save the adapter with both embed_tokens and lm_head in modules_to_save")
	}
	if tokens == m.baseTokens {
		return nil
	}
	return m.set("vocab_size", tokens)
}

// set changes a setting of the language model, wherever the config keeps it.
func (m *merge) set(key string, value any) (err error) {
	nested := m.setting("text_config").IsObject()
	if nested {
		m.baseConfig, err = sjson.SetBytes(m.baseConfig, "text_config."+key, value)
	}
	if err == nil && (!nested || m.setting(key).Exists()) {
		m.baseConfig, err = sjson.SetBytes(m.baseConfig, key, value)
	}
	return err
}
