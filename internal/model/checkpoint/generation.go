package checkpoint

import (
	"errors"
	"io/fs"
	"strconv"

	"gauntlet/internal/model/checkpoint/gguf"
)

const generationFile = "generation_config.json"

// GenerationConfig is the sampling that a model's publisher recommends, with nil for what it leaves unsaid.
// The values are as published, and may be out of range. The file's EOS ids go into the weights that are built.
type GenerationConfig struct {
	// DoSample, if it is false, asks for greedy decoding.
	DoSample          *bool    `json:"do_sample"`
	Temperature       *float64 `json:"temperature"`
	TopP              *float64 `json:"top_p"`
	TopK              *int     `json:"-"` // 0 turns it off
	MinP              *float64 `json:"min_p"`
	RepetitionPenalty *float64 `json:"repetition_penalty"`
	PresencePenalty   *float64 `json:"presence_penalty"`
	FrequencyPenalty  *float64 `json:"frequency_penalty"`
	MaxNewTokens      *int     `json:"-"`
}

func (in *inspection) readGeneration() (GenerationConfig, error) {
	var file struct {
		GenerationConfig
		TopK         *float64 `json:"top_k"` // Python may write 40.0.
		MaxNewTokens *float64 `json:"max_new_tokens"`
	}
	if err := in.ReadJSON(generationFile, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return GenerationConfig{}, err
	}
	g := file.GenerationConfig
	g.TopK, g.MaxNewTokens = wholeNumber(file.TopK), wholeNumber(file.MaxNewTokens)
	return g, nil
}

func wholeNumber(x *float64) *int {
	if x == nil {
		return nil
	}
	return new(int(min(max(0, *x), 1<<30)))
}

// ggufGeneration reads what llama.cpp's converter copies from generation_config.json.
func ggufGeneration(h *gguf.Header) GenerationConfig {
	number := func(key string) *float64 {
		key = "general.sampling." + key
		if n, ok := h.Integers[key]; ok {
			return new(float64(n))
		}
		x, ok := h.Floats[key]
		if !ok || x-x != 0 { // NaN or infinity
			return nil
		}
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64) // 0.6, not 0.60000002
		return &x
	}
	return GenerationConfig{
		Temperature: number("temp"), TopP: number("top_p"), TopK: wholeNumber(number("top_k")),
		MinP: number("min_p"), RepetitionPenalty: number("penalty_repeat"),
	}
}
