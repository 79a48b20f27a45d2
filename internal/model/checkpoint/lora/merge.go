package lora

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

// merge is one adapter on its way into one base. Its steps change its copies of both.
type merge struct {
	Adapter
	baseName   string
	baseConfig []byte
	tensors    weights.Set
	updated    map[string]bool

	modelType       string
	embedding, head string // the tensors' names; the base may lack either
	baseTokens      int64
}

func (m *merge) mismatch(reason string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "adapter_mismatch", "the adapter %s does not fit %s, as "+reason, append([]any{m.name, m.baseName}, args...)...).
		WithHint("set base_repo in the recipe to the model that it was trained on")
}

func (m *merge) checkBase() error {
	if !json.Valid(m.baseConfig) || !m.setting("@this").IsObject() {
		return m.mismatch("the base's config.json is not a JSON object")
	}
	for _, key := range []string{"quantization_config", "text_config.quantization_config", "compression_config"} {
		if isSet(m.setting(key)) {
			return m.quantizedBase()
		}
	}
	m.modelType = m.setting("model_type").Str
	m.findVocabulary()
	return nil
}

func (m *merge) quantizedBase() error {
	return m.unsupported("its base %s is quantized", m.baseName).
		WithHint("set base_repo in the recipe to the unquantized model that this base was made from")
}

func (m *merge) setting(path string) gjson.Result { return gjson.GetBytes(m.baseConfig, path) }

// renamings are how a tensor's name in a loaded model, which an adapter uses, may start in a checkpoint.
var renamings = []struct{ loaded, stored string }{
	{"", ""},
	{"model.", "model.language_model."},
	{"model.language_model.", "model."},
	{"model.language_model.", "language_model.model."},
	{"language_model.model.", "model.language_model."},
	{"", "language_model."},
	{"model.", ""},
	{"transformer.", ""},
}

// locate returns the base's name for a tensor, or the name as given if the base has none.
func (m *merge) locate(name string) string {
	for _, r := range renamings {
		if rest, ok := strings.CutPrefix(name, r.loaded); ok && m.has(r.stored+rest) {
			return r.stored + rest
		}
	}
	return name
}

func (m *merge) has(name string) bool {
	_, ok := m.tensors[name]
	return ok
}

// original returns a tensor of the base that is about to change, and its name there.
func (m *merge) original(name string) (string, weights.Tensor, error) {
	name = m.locate(name)
	switch t, ok := m.tensors[name]; {
	case !ok:
		return name, t, m.mismatch("it changes %q, which the base lacks", name)
	case !t.DType.Plain():
		return name, t, m.quantizedBase()
	default:
		return name, t, nil
	}
}

// replaceSaved puts in the tensors that were trained whole: modules_to_save, biases and resized embeddings.
func (m *merge) replaceSaved() error {
	for _, name := range m.saved.Names() {
		if err := m.replace(name, m.saved[name]); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) replace(name string, saved weights.Tensor) error {
	name, old, err := m.original(name)
	if err != nil {
		return err
	}
	resized := (name == m.embedding || name == m.head) && len(old.Shape) == 2 && slices.Equal(saved.Shape[1:], old.Shape[1:])
	if !resized && !slices.Equal(saved.Shape, old.Shape) {
		return m.mismatch("its %q has the shape %d and the base's has %d", name, saved.Shape, old.Shape)
	}
	m.tensors[name] = cast(saved, old.DType)
	return nil
}

func (m *merge) applyUpdates() error {
	for _, u := range m.updates {
		apply := m.updateModule
		if u.fused() {
			apply = m.updateExperts
		}
		if err := apply(u); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) updateModule(u update) (err error) {
	module := unwrapper.Replace(u.module)
	weight := module + ".weight"
	s, target := sum{left: byRows(u.b), right: byRows(u.a), magnitudes: u.magnitudes, roundsTwice: u.embedding}, module
	if m.config.targets(weight) {
		s.roundsTwice, target = true, weight
	}
	if u.embedding || m.storesInputsFirst(module) {
		if m.config.DoRA {
			return m.unsupported("it uses DoRA on %q, which is not a linear layer", module)
		}
		s.left, s.right = s.right.transposed(), s.left.transposed()
	}
	if u.embedding && m.has(m.locate(weight)) && m.locate(weight) != m.embedding {
		return m.unsupported("it changes %q, an embedding that Gauntlet does not know", module)
	}
	if s.scale, err = m.scale(target, s.right.rows); err != nil {
		return err
	}
	return m.add(weight, s)
}

// storesInputsFirst reports whether a module is one of GPT-2's Conv1D. Like PEFT, it
// goes by the layer and not by fan_in_fan_out, which is one flag for a whole model.
func (m *merge) storesInputsFirst(module string) bool {
	return m.modelType == "gpt2" && (strings.Contains(module, ".attn.") || strings.Contains(module, ".mlp."))
}

// add replaces a matrix of the base with s, once s is given the matrix.
func (m *merge) add(name string, s sum) (err error) {
	if name, s.base, err = m.original(name); err != nil {
		return err
	}
	switch shape := []int64{s.left.rows, s.right.columns}; {
	case !slices.Equal(s.base.Shape, shape):
		return m.mismatch("it takes %q to have the shape %d, not %d", name, shape, s.base.Shape)
	case m.updated[name]:
		return m.malformed("it changes %q twice", name)
	case m.config.DoRA && s.magnitudes.Elements() != s.left.rows:
		return m.malformed("%q has %d rows and %d magnitudes", name, s.left.rows, s.magnitudes.Elements())
	case s.right.rows > maxRank || s.right.rows*max(s.right.columns, tileWidth) > maxFactorValues:
		return m.unsupported("the rank of %q, %d, is too high for its width", name, s.right.rows)
	}
	s.notFinite = func() error {
		return m.unsupported("its weights for %q hold NaN or infinity", name).WithHint("submit a checkpoint from before training diverged")
	}
	m.tensors[name], m.updated[name] = s.tensor(), true
	return nil
}
