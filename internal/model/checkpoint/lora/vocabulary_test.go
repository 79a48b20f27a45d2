package lora_test

import (
	"testing"

	"gauntlet/internal/model/checkpoint/weights"
)

const (
	embeddingWeight, headWeight = embedding + ".weight", head + ".weight"
	tied                        = `{"tie_word_embeddings":true,"vocab_size":70}`
)

func mergeTied(t *testing.T, settings string, adapter shapes) *merged {
	base := shapes{embeddingWeight: {70, 5}, query + ".weight": {3, 5}}
	return scene{settings: settings, baseConfig: tied, base: base, adapter: adapter.linear(query, 3, 2, 5)}.merge(t)
}

func (m *merged) wantEmbeddingUpdated(from weights.Tensor) {
	m.Helper()
	m.wantSum(embedding, from, 3, transposed(m.product(embedding+".lora_embedding_B", embedding+".lora_embedding_A")))
}

func (m *merged) wantConfig(config string, tensors int) {
	m.Helper()
	if m.config != config || len(m.result) != tensors {
		m.Errorf("got %s with %q, want %s with %d tensors", m.config, m.result.Names(), config, tensors)
	}
}

func TestChangeToOneTiedLayerUntiesThem(t *testing.T) {
	const untied = `{"tie_word_embeddings":false,"vocab_size":70}`
	m := mergeTied(t, "", shapes{}.embedding(70, 2, 5))
	m.wantEmbeddingUpdated(m.base[embeddingWeight])
	m.want(headWeight, m.base[embeddingWeight])
	m.wantConfig(untied, 3)

	m = mergeTied(t, "", shapes{}.linear(head, 70, 2, 5))
	m.want(embeddingWeight, m.base[embeddingWeight])
	m.wantSum(head, m.base[embeddingWeight], 3, m.linear(head))
	m.wantConfig(untied, 3)

	m = mergeTied(t, `"modules_to_save":["embed_tokens"],`, shapes{embeddingWeight: {70, 5}})
	m.want(embeddingWeight, m.adapter[embeddingWeight])
	m.want(headWeight, m.base[embeddingWeight])
	m.wantConfig(untied, 3)
}

func TestTieHoldsIfItHeldInTraining(t *testing.T) {
	mergeTied(t, "", shapes{}).wantConfig(tied, 2)

	m := mergeTied(t, `"ensure_weight_tying":true,`, shapes{}.embedding(70, 2, 5).linear(head, 70, 2, 5))
	m.wantEmbeddingUpdated(m.base[embeddingWeight])
	m.wantConfig(tied, 2)

	m = mergeTied(t, "", shapes{embeddingWeight: {72, 5}})
	m.want(embeddingWeight, m.adapter[embeddingWeight])
	m.wantConfig(`{"tie_word_embeddings":true,"vocab_size":72}`, 2)
}

func TestUpdateAppliesToTheResizedEmbeddingThatWasSaved(t *testing.T) {
	const saved = embedding + ".base_layer.weight"
	m := scene{
		baseConfig: `{"text_config":{"vocab_size":70}}`,
		base:       shapes{embeddingWeight: {70, 5}, headWeight: {70, 5}},
		adapter:    shapes{saved: {72, 5}, headWeight: {72, 5}}.embedding(72, 2, 5),
	}.merge(t)
	m.wantEmbeddingUpdated(m.adapter[saved])
	m.want(headWeight, m.adapter[headWeight])
	m.wantConfig(`{"text_config":{"vocab_size":72}}`, 2)
}
