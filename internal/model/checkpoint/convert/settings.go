package convert

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
)

// TokenizerSettings are what a checkpoint's small files say about its tokenizer.
type TokenizerSettings struct {
	Templates Templates

	bos, eos       string
	bosIDs, eosIDs []int
	addBOS         *bool

	old   oldSettings
	added map[string]int64
}

// oldSettings are those that tokenizer.json has taken over. Many scorers are older than that file.
type oldSettings struct {
	Class          string `json:"tokenizer_class"`
	Lower          *bool  `json:"do_lower_case"`
	StripAccents   *bool  `json:"strip_accents"`
	SplitHan       *bool  `json:"tokenize_chinese_chars"`
	AddPrefixSpace bool   `json:"add_prefix_space"`
	AddBOS         bool   `json:"add_bos_token"`
	AddEOS         bool   `json:"add_eos_token"`

	Unknown   tokenText   `json:"unk_token"`
	Start     tokenText   `json:"cls_token"`
	Separator tokenText   `json:"sep_token"`
	Padding   tokenText   `json:"pad_token"`
	Mask      tokenText   `json:"mask_token"`
	Others    []tokenText `json:"additional_special_tokens"`
}

func (s oldSettings) specials() (tokens []string) {
	for _, token := range append([]tokenText{s.Unknown, s.Start, s.Separator, s.Padding, s.Mask}, s.Others...) {
		tokens = append(tokens, string(token))
	}
	return tokens
}

// ForScorer adds the settings that only a scorer's tokenizer needs.
func (s TokenizerSettings) ForScorer(files SettingsReader) (TokenizerSettings, error) {
	err := readEach(files, settingsFile{"special_tokens_map.json", &s.old}, settingsFile{"tokenizer_config.json", &s.old},
		settingsFile{"added_tokens.json", &s.added})
	return s, err
}

type settingsFile struct {
	name string
	into any
}

// readEach decodes those of the files that exist, in order.
func readEach(files SettingsReader, each ...settingsFile) error {
	for _, file := range each {
		if err := files.ReadJSON(file.name, file.into); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// SettingsReader reads a checkpoint's small files. One that is absent gives [fs.ErrNotExist].
type SettingsReader interface {
	ReadFile(name string) ([]byte, error)
	ReadJSON(name string, v any) error
}

// ReadTokenizerSettings gathers the settings from the files that they may be spread over.
func ReadTokenizerSettings(files SettingsReader) (TokenizerSettings, error) {
	var named struct {
		BOS    tokenText `json:"bos_token"`
		EOS    tokenText `json:"eos_token"`
		AddBOS *bool     `json:"add_bos_token"`
	}
	type ids struct {
		BOS oneOrMany[int] `json:"bos_token_id"`
		EOS oneOrMany[int] `json:"eos_token_id"`
	}
	var generation ids
	var model struct {
		ids
		Text ids `json:"text_config"`
	}
	if err := readEach(files,
		settingsFile{"config.json", &model}, settingsFile{"generation_config.json", &generation},
		settingsFile{"special_tokens_map.json", &named}, settingsFile{"tokenizer_config.json", &named},
	); err != nil {
		return TokenizerSettings{}, err
	}
	templates, err := ReadTemplates(files)
	if err != nil {
		return TokenizerSettings{}, err
	}
	return TokenizerSettings{
		Templates: templates,
		bos:       string(named.BOS),
		eos:       string(named.EOS),
		bosIDs:    slices.Concat(model.BOS, generation.BOS, model.Text.BOS),
		eosIDs:    slices.Concat(generation.EOS, model.EOS, model.Text.EOS),
		addBOS:    named.AddBOS,
	}, nil
}

// tokenText is a token that JSON gives as a string, or as an object with the string inside.
type tokenText string

func (t *tokenText) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var token addedToken
	err := json.Unmarshal(data, &token)
	*t = tokenText(token.Content)
	return err
}
