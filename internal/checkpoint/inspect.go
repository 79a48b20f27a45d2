package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"gauntlet/internal/checkpoint/convert"
	"gauntlet/internal/fault"
)

const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json" //nolint:gosec // Not that kind of token.
	indexFile     = "model.safetensors.index.json"
	singleFile    = "model.safetensors"

	maxSettingsBytes  = 4 << 20
	maxIndexBytes     = 16 << 20
	maxTokenizerBytes = 64 << 20
	maxTemplateBytes  = 256 << 10
)

// inspection is one look at a snapshot of safetensors.
type inspection struct {
	ctx   context.Context
	name  string
	files snapshot
	sizes map[string]int64
	read  map[string][]byte
}

// modelConfig is the part of config.json that means the same in every family.
type modelConfig struct {
	Architectures []string                   `json:"architectures"`
	ContextLength int                        `json:"max_position_embeddings"`
	Tied          bool                       `json:"tie_word_embeddings"`
	AutoMap       map[string]json.RawMessage `json:"auto_map"`
	Quantization  *struct {
		Method string `json:"quant_method"`
	} `json:"quantization_config"`
}

// inspect refuses a model that no engine could load, in the order of what is cheapest to see.
func inspect(ctx context.Context, name, commit string, files snapshot) (*Source, error) {
	in := &inspection{ctx: ctx, name: name, files: files, sizes: files.sizes(), read: map[string][]byte{}}
	if err := cmp.Or(in.checkWeightFiles(), in.checkTokenizerFile()); err != nil {
		return nil, err
	}
	config, err := in.readConfig()
	if err != nil {
		return nil, err
	}
	settings, err := convert.ReadTokenizerSettings(in)
	if err != nil {
		return nil, err
	}
	if err := in.checkSize("the chat template", int64(len(settings.ChatTemplate)), maxTemplateBytes); err != nil {
		return nil, err
	}
	shards, tensors, err := in.readTensors()
	if err != nil {
		return nil, err
	}
	architecture := config.Architectures[0]
	source := &Source{
		Facts: Facts{
			Commit:        commit,
			Architecture:  architecture,
			Parameters:    countParameters(tensors, config.Tied),
			ContextLength: max(0, config.ContextLength),
			ChatTemplate:  settings.ChatTemplate,
		},
		name: name, files: files, weights: shards,
		checkpoint: convert.Checkpoint{
			Name: name, Architecture: architecture, Config: in.read[configFile], Tokenizer: settings, Tensors: tensors,
		},
	}
	if config.Quantization != nil {
		source.quantizedBy = cmp.Or(config.Quantization.Method, "an unnamed method")
	}
	return source, nil
}

// checkWeightFiles explains a lack of usable weights by what is there instead.
func (in *inspection) checkWeightFiles() error {
	lack := func(instead string) *fault.Error {
		return fault.New(fault.Invalid, "weights_missing", "%s has %s", in.name, instead)
	}
	switch {
	case in.has(singleFile) || in.has(indexFile):
		return nil
	case in.has("adapter_config.json"):
		return fault.New(fault.Invalid, "adapter_only", "%s is a LoRA adapter, not a whole model", in.name).
			WithHint("merge it into its base model with PEFT's merge_and_unload, and submit the result")
	case in.has("*.gguf"):
		return lack("GGUF files and no safetensors").
			WithHint("submit the repo that they were made from, or give the path of one GGUF file to `gauntlet demo --model`")
	case in.has("model*.safetensors"):
		return lack("shards but no " + indexFile).WithHint("upload the index that save_pretrained wrote")
	case in.has("pytorch_model*.bin"):
		return lack("only pickled weights, which can run code when loaded").
			WithHint("save the model again as safetensors")
	default:
		return lack("neither " + singleFile + " nor " + indexFile).
			WithHint("save the model with save_pretrained, at the top of the repo")
	}
}

func (in *inspection) checkTokenizerFile() error {
	if !in.has(tokenizerFile) {
		return fault.New(fault.Invalid, "tokenizer_missing", "%s has no %s", in.name, tokenizerFile).
			WithHint("upload it and tokenizer_config.json, as written by the tokenizer's save_pretrained")
	}
	return in.checkSize(tokenizerFile, in.sizes[tokenizerFile], maxTokenizerBytes)
}

func (in *inspection) readConfig() (modelConfig, error) {
	var config modelConfig
	if in.has(configFile) {
		if err := in.ReadJSON(configFile, &config); err != nil {
			return config, err
		}
	}
	if len(config.Architectures) == 0 || len(config.Architectures[0]) > 100 {
		return config, fault.New(fault.Invalid, "config_invalid", "%s has no %s that names an architecture", in.name, configFile).
			WithHint("upload the one that save_pretrained wrote")
	}
	if len(config.AutoMap) > 0 {
		return config, fault.New(fault.Invalid, "remote_code", "%s needs its own Python code, which Gauntlet never runs", in.name).
			WithHint("if the model works without trust_remote_code, remove auto_map from %s", configFile)
	}
	return config, nil
}

// has reports whether any file's name matches a pattern.
func (in *inspection) has(pattern string) bool {
	for name := range in.sizes {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}

func (in *inspection) checkSize(what string, size, limit int64) error {
	if size <= limit {
		return nil
	}
	return fault.New(fault.TooLarge, "model_file_too_large", "%s of %s is larger than %s", what, in.name, humanize.IBytes(uint64(limit))).
		WithHint("restore the one that save_pretrained wrote")
}

// ReadFile implements [convert.SettingsReader]. It reads each file once.
func (in *inspection) ReadFile(name string) ([]byte, error) {
	if content, ok := in.read[name]; ok {
		return content, nil
	}
	size, ok := in.sizes[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	limit := int64(maxSettingsBytes)
	if name == indexFile {
		limit = maxIndexBytes
	}
	if err := in.checkSize(name, size, limit); err != nil {
		return nil, err
	}
	content, err := in.files.read(in.ctx, name)
	if err != nil {
		return nil, err
	}
	in.read[name] = content
	return content, nil
}

// ReadJSON implements [convert.SettingsReader].
func (in *inspection) ReadJSON(name string, v any) error {
	content, err := in.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, v); err != nil {
		return fault.New(fault.Invalid, "config_invalid", "%s of %s is not valid (%.200s)", name, in.name, strings.TrimPrefix(err.Error(), "json: ")).
			WithHint("restore the file that save_pretrained wrote")
	}
	return nil
}
