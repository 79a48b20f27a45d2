package checkpoint

import (
	"context"
	"encoding/json"
	"io/fs"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/weights"
	"gauntlet/internal/platform/fault"
)

const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json" //nolint:gosec // Not that kind of token.
	indexFile     = "model.safetensors.index.json"
	singleFile    = "model.safetensors"

	maxSettingsBytes  = 4 << 20
	maxIndexBytes     = 48 << 20
	maxTokenizerBytes = 64 << 20
	maxTemplateBytes  = 256 << 10
)

// inspection is one look at a model's files.
type inspection struct {
	ctx   context.Context
	name  string
	files files
	read  map[string][]byte
}

func newInspection(ctx context.Context, name string, f files) *inspection {
	return &inspection{ctx: ctx, name: name, files: f, read: map[string][]byte{}}
}

func (in *inspection) hasSafetensors() bool {
	return in.files.has(singleFile) || in.files.has(indexFile)
}

// model inspects a whole model in safetensors, in the order of what is cheapest to see.
func (in *inspection) model() (*Source, error) {
	source, err := in.readSettings()
	if err != nil {
		return nil, err
	}
	shards, tensors, err := in.readTensors()
	if err != nil {
		return nil, err
	}
	return source, source.setWeights(shards, tensors, source.checkpoint.Config)
}

// readSettings returns a source that has all but its weights.
func (in *inspection) readSettings() (*Source, error) {
	noTokenizer := fault.New(fault.Invalid, "tokenizer_missing", "%s has no %s", in.name, tokenizerFile).
		WithHint("upload it and tokenizer_config.json, as written by the tokenizer's save_pretrained")
	vocabulary := in.files.vocabulary()
	if vocabulary == nil {
		return nil, noTokenizer
	}
	if err := in.checkSize(vocabulary[0], in.files.size(vocabulary), maxTokenizerBytes); err != nil {
		return nil, err
	}
	architecture, err := in.readArchitecture()
	if err != nil {
		return nil, err
	}
	if vocabulary[0] != tokenizerFile && (Facts{Architecture: architecture}).Task() == Generate {
		return nil, noTokenizer
	}
	settings, err := convert.ReadTokenizerSettings(in)
	if err != nil {
		return nil, err
	}
	generation, err := in.readGeneration()
	if err != nil {
		return nil, err
	}
	return &Source{
		Facts: Facts{Architecture: architecture}, ChatTemplate: settings.Templates.Default, GenerationConfig: generation, name: in.name, files: in.files,
		checkpoint: convert.Checkpoint{Name: in.name, Architecture: architecture, Config: in.read[configFile], Tokenizer: settings},
	}, in.checkSize("the chat template", int64(max(len(settings.Templates.Default), len(settings.Templates.ToolUse))), maxTemplateBytes)
}

// setWeights gives a source its tensors, and all that follows from them.
func (s *Source) setWeights(shards []string, tensors weights.Set, configJSON []byte) (err error) {
	s.shards, s.Bytes = shards, s.files.size(shards)
	s.checkpoint.Tensors, s.checkpoint.Config = tensors, configJSON
	c := config{gjson.ParseBytes(configJSON)}
	if s.packing, err = readPacking(s.name, c, tensors); err != nil {
		return err
	}
	s.Quantization, s.shape = s.packing.name, c.shape()
	s.ContextLength = c.contextLength()
	count := countTensors(c, s.packing, tensors)
	s.Parameters, s.ActiveParameters = count.total, count.active(s.shape)
	return nil
}

// missingWeights explains a lack of usable weights by what is there instead.
func (in *inspection) missingWeights() error {
	lack := func(instead string) *fault.Error {
		return fault.New(fault.Invalid, "weights_missing", "%s has %s", in.name, instead)
	}
	switch {
	case in.files.has("model*.safetensors"):
		return lack("shards but no " + indexFile).WithHint("upload the index that save_pretrained wrote")
	case in.files.has("pytorch_model*.bin") || in.files.has(pickledAdapter):
		return lack("only pickled weights, which can run code when loaded").
			WithHint("save the model again as safetensors")
	default:
		return lack("neither " + singleFile + " nor " + indexFile + ", and no GGUF file").
			WithHint("save the model with save_pretrained, at the top of the repo")
	}
}

func (in *inspection) readArchitecture() (string, error) {
	var c struct {
		Architectures []string                   `json:"architectures"`
		ModelType     string                     `json:"model_type"`
		AutoMap       map[string]json.RawMessage `json:"auto_map"`
	}
	if in.files.has(configFile) {
		if err := in.ReadJSON(configFile, &c); err != nil {
			return "", err
		}
	}
	if len(c.Architectures) == 0 || len(c.Architectures[0]) > 100 {
		return "", fault.New(fault.Invalid, "config_invalid", "%s has no %s that names an architecture", in.name, configFile).
			WithHint("upload the one that save_pretrained wrote")
	}
	if len(c.AutoMap) > 0 && !runsWithoutRemoteCode(c.Architectures[0], c.ModelType) {
		return "", fault.New(fault.Invalid, "remote_code", "%s needs its own Python code, which Gauntlet never runs", in.name).
			WithHint("if the model works without trust_remote_code, remove auto_map from %s", configFile)
	}
	return c.Architectures[0], nil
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
	f, ok := in.files[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	limit := int64(maxSettingsBytes)
	if name == indexFile {
		limit = maxIndexBytes
	}
	if err := in.checkSize(name, f.size, limit); err != nil {
		return nil, err
	}
	content, err := f.read(in.ctx, f.path)
	if err != nil {
		return nil, err
	}
	in.read[name] = content
	return content, nil
}

// notJSON matches the numbers that Python writes and JSON lacks.
var notJSON = regexp.MustCompile(`([:,\[]\s*)(?:-?Infinity|NaN)\b`)

// ReadJSON implements [convert.SettingsReader].
func (in *inspection) ReadJSON(name string, v any) error {
	content, err := in.ReadFile(name)
	if err != nil {
		return err
	}
	if !json.Valid(content) {
		content = notJSON.ReplaceAll(content, []byte("${1}null"))
	}
	if err := json.Unmarshal(content, v); err != nil {
		return fault.New(fault.Invalid, "config_invalid", "%s of %s is not valid (%.200s)", name, in.name, strings.TrimPrefix(err.Error(), "json: ")).
			WithHint("restore the file that save_pretrained wrote")
	}
	return nil
}
