package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gauntlet/internal/checkpoint/convert"
	"gauntlet/internal/checkpoint/gguf"
	"gauntlet/internal/fault"
)

// Plan is one way to build a [Source] into weights that llama.cpp serves.
type Plan struct {
	// Key is a file name that two plans share only if they build the same weights.
	Key string
	// Quantization is the type that the weights will have, such as q8_0 or bf16.
	Quantization string
	// Why explains the choice of type, as a line for the log.
	Why string

	source   *Source
	model    *convert.Model // nil if the source is a GGUF file
	quantize bool           // whether llama-quantize must run after the conversion
}

// quantizedBits are the types that llama-quantize is asked for, each with the most bits that it
// gives a weight. The K types fall back to wider ones for rows that 256 does not divide.
var quantizedBits = map[string]float64{"f16": 16, "q8_0": 8.5, "q6_k": 8.5, "q5_k_m": 8.5, "q4_k_m": 8.5, "q4_0": 8.5}

// standIns are the names that llama.cpp has no type for, each with the type that it gets and why.
var standIns = map[string]struct{ quantization, why string }{
	"auto":  {"q8_0", "it halves the size and keeps nearly all of the quality"},
	"fp8":   {"q8_0", "it is llama.cpp's nearest type"},
	"w4a16": {"q4_k_m", "it is llama.cpp's nearest type"},
}

var plainNames = map[gguf.Type]string{gguf.F32: "f32", gguf.F16: "f16", gguf.BF16: "bf16"}

// blockValues is the length of the smallest block that llama.cpp quantizes rows in.
const blockValues = 32

// Plan decides how to build s. quantization is auto (or empty), none, fp8, w4a16,
// q8_0, q6_k, q5_k_m, q4_k_m, q4_0 or f16. A GGUF file is taken as it is.
func (s *Source) Plan(quantization string) (Plan, error) {
	asked := cmp.Or(quantization, "auto")
	names := slices.Concat([]string{"none"}, slices.Sorted(maps.Keys(standIns)), slices.Sorted(maps.Keys(quantizedBits)))
	if !slices.Contains(names, asked) {
		return Plan{}, fault.New(fault.Invalid, "quantization_unknown", "there is no quantization called %.40q", asked).
			WithHint("use one of %s", strings.Join(names, ", "))
	}
	if s.ggufType != "" {
		return s.plan(nil, asked, s.ggufType, "a GGUF file is served as it is"), nil
	}
	if s.quantizedBy != "" {
		return Plan{}, fault.New(fault.Invalid, "already_quantized", "%s is quantized with %.40s, which Gauntlet cannot convert for llama.cpp", s.name, s.quantizedBy).
			WithHint("submit the unquantized model that it was made from")
	}
	model, err := convert.New(s.checkpoint)
	if err != nil {
		return Plan{}, err
	}

	plain := plainNames[model.Type()]
	switch standIn, ok := standIns[asked]; {
	case asked == "none":
		return s.plan(model, asked, plain, "the weights keep their own type"), nil
	case asked == "auto" && !model.RowsDivideBy(blockValues):
		return s.plan(model, asked, plain, "the model's widths cannot be quantized"), nil
	case asked != "f16" && !model.RowsDivideBy(blockValues):
		return Plan{}, fault.New(fault.Invalid, "quantization_unsupported", "%s cannot be quantized, as %d does not divide its widths", s.name, blockValues).
			WithHint("set quantization to none")
	case ok:
		return s.plan(model, asked, standIn.quantization, standIn.why), nil
	default:
		return s.plan(model, asked, asked, "the recipe names it"), nil
	}
}

var unsafeInKey = regexp.MustCompile(`[^a-z0-9]+`)

func (s *Source) plan(model *convert.Model, asked, quantization, why string) Plan {
	// The digest tells apart names that the readable part does not, such as a/b-c and a-b/c.
	digest := sha256.Sum256([]byte(strings.ToLower(s.name) + "@" + s.Facts.Commit))
	readable := strings.Trim(unsafeInKey.ReplaceAllString(strings.ToLower(s.name), "-"), "-")
	return Plan{
		Key:          fmt.Sprintf("%.60s-%.8s-%.8x-gguf-%s-v%d", cmp.Or(readable, "model"), s.Facts.Commit, digest, quantization, convert.Version),
		Quantization: quantization,
		Why:          fmt.Sprintf("Chose %s for quantization %s: %s", quantization, asked, why),
		source:       s,
		model:        model,
		quantize:     model != nil && quantization != plainNames[model.Type()],
	}
}
