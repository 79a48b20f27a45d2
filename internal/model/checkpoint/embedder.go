package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// poolingFiles matches where sentence-transformers says how a model pools: the only file that is read from a subfolder.
const poolingFiles = "*_Pooling/" + configFile

// poolings holds sentence-transformers' names, old and new, for those that both engines have.
var poolings = map[string]Pooling{"cls_token": FirstToken, "cls": FirstToken, "mean_tokens": MeanToken, "mean": MeanToken}

// readEmbedding follows what sentence-transformers would do with the repo. Without its files, that is the mean.
func (s *Source) readEmbedding(ctx context.Context, scoring *Scoring) error {
	in := newInspection(ctx, s.name, s.files)
	var modules []struct{ Path, Type string }
	var settings struct {
		MaxTokens int    `json:"max_seq_length"`
		Lower     bool   `json:"do_lower_case"`
		Prompt    string `json:"default_prompt_name"`
	}
	var tokenizer struct {
		MaxTokens float64 `json:"model_max_length"`
	}
	for name, into := range map[string]any{
		"modules.json": &modules, "sentence_bert_config.json": &settings, "config_sentence_transformers.json": &settings,
		"tokenizer_config.json": &tokenizer,
	} {
		if err := in.ReadJSON(name, into); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	switch {
	case settings.Lower || settings.Prompt != "":
		return s.badScorer("it changes each text before its tokenizer sees it")
	case settings.MaxTokens > 0:
		scoring.MaxTokens = min(scoring.MaxTokens, settings.MaxTokens)
	case tokenizer.MaxTokens > 0:
		scoring.MaxTokens = int(min(float64(scoring.MaxTokens), tokenizer.MaxTokens))
	}

	scoring.Pooling = MeanToken
	for _, module := range modules {
		var err error
		switch kind := strings.TrimPrefix(path.Ext(module.Type), "."); {
		case kind == "Transformer" && module.Path == "", kind == "Normalize":
		case kind == "Pooling":
			scoring.Pooling, err = s.readPooling(ctx, path.Join(module.Path, configFile))
		default:
			err = s.badScorer("it has the module %.100q", module.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) readPooling(ctx context.Context, name string) (Pooling, error) {
	deep, err := s.files[configFile].withFolders(ctx)
	if err != nil {
		return "", err
	}
	content, err := newInspection(ctx, s.name, filesOf(deep)).ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", s.badScorer("it lacks %.100q, which says how it pools", name)
	} else if err != nil {
		return "", err
	}
	var modes []string
	for key, value := range gjson.ParseBytes(content).ForEach {
		if mode, ok := strings.CutPrefix(key.Str, "pooling_mode_"); ok && value.Bool() {
			modes = append(modes, mode)
		} else if key.Str == "pooling_mode" {
			modes = append(modes, value.String())
		}
	}
	if len(modes) != 1 || poolings[modes[0]] == "" {
		return "", s.badScorer("it pools by %.100q, and not by the mean or the first token", strings.Join(modes, " and "))
	}
	return poolings[modes[0]], nil
}
