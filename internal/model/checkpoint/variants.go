package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/platform/fault"
)

const ggufSuffix = ".gguf"

// A variant is one quantization among a repo's GGUF files.
type variant struct {
	quantization string
	parts        []string // one file, or the parts of a split one in order
}

var (
	partName = regexp.MustCompile(`^(.*)-\d{5}-of-(00\d{3})\.gguf$`)
	// typeName matches the last type in a name: the source's may come before it.
	typeName = regexp.MustCompile(`^(?:.*[^a-z0-9])?((?:i?q|tq)\d(?:_[a-z0-9]{1,3})+|bf16|f16|f32|mxfp4)[^a-z0-9]`)
)

// quantizationIn returns the type that a file's name states, and false for what is
// only published beside a model: vision projectors and calibration data.
func quantizationIn(name string) (quantization string, isModel bool) {
	name = strings.ReplaceAll(strings.ToLower(name), "fp16", "f16")
	match := typeName.FindStringSubmatch(name)
	switch base := path.Base(name); {
	case !strings.HasSuffix(base, ggufSuffix) || strings.Contains(base, "mmproj"):
		return "", false
	case match == nil:
		return "unknown", !strings.Contains(base, "imatrix")
	case strings.Contains(base, "ud-"+match[1]): // Unsloth's mixes, which stand beside the plain types
		return "ud-" + match[1], true
	default:
		return match[1], true
	}
}

// fileTypes names the common values of general.file_type.
var fileTypes = map[int64]string{
	0: "f32", 1: "f16", 2: "q4_0", 3: "q4_1", 7: "q8_0", 8: "q5_0", 9: "q5_1", 10: "q2_k",
	11: "q3_k_s", 12: "q3_k_m", 13: "q3_k_l", 14: "q4_k_s", 15: "q4_k_m", 16: "q5_k_s", 17: "q5_k_m",
	18: "q6_k", 25: "iq4_nl", 30: "iq4_xs", 32: "bf16",
}

// partsOf returns the names of all the parts of the GGUF file that name is, or is one part of.
func partsOf(name string) []string {
	match := partName.FindStringSubmatch(name)
	if match == nil {
		return []string{name}
	}
	count, _ := strconv.Atoi(match[2]) // it is digits
	return partNames(match[1], max(1, count))
}

func partNames(stem string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%05d-of-%05d%s", stem, i+1, count, ggufSuffix)
	}
	return names
}

// findVariants tells quantizations by the names of their files, and returns the largest first.
func findVariants(f files) []variant {
	var variants []variant
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		quantization, isModel := quantizationIn(name)
		if seen[name] || !isModel {
			continue
		}
		v := variant{quantization: quantization, parts: partsOf(name)}
		for _, part := range v.parts {
			seen[part] = true
		}
		variants = append(variants, v)
	}
	slices.SortStableFunc(variants, func(a, b variant) int { return cmp.Compare(f.size(b.parts), f.size(a.parts)) })
	return variants
}

var (
	draftPrefix = regexp.MustCompile(`(?i)(?:^|/)(?:mtp|eagle\d?|dflash|dspark|draft)[-_.][^/]*$`)
	draftWord   = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:mtp|eagle\d?|dflash|dspark|draft)(?:[^a-z]|$)`)
)

// withoutDrafts leaves out the small models that guess tokens for speculative decoding, if any other is left.
// llama.cpp's converter starts their names with their kind. Elsewhere in a name such a word may
// only say that a whole model has an MTP head, so that file must also be far smaller than the rest.
func withoutDrafts(f files, largestFirst []variant) []variant {
	models := slices.DeleteFunc(slices.Clone(largestFirst), func(v variant) bool { return draftPrefix.MatchString(v.parts[0]) })
	if len(models) == 0 {
		return largestFirst
	}
	least := f.size(models[0].parts) / 16 // Even 1-bit weights take more than this of BF16 ones.
	for _, v := range models {
		if !draftWord.MatchString(v.parts[0]) {
			least = f.size(v.parts) / 2
		}
	}
	return slices.DeleteFunc(models, func(v variant) bool { return draftWord.MatchString(v.parts[0]) && f.size(v.parts) < least })
}

// ggufs inspects a repo of GGUF files by its smallest variant, which has the fewest parts.
func (in *inspection) ggufs(snap snapshot, o Origin) (*Source, error) {
	deep, err := snap.withFolders(in.ctx)
	if err != nil {
		return nil, err
	}
	s := &Source{name: in.name, files: filesOf(deep)}
	if s.variants = findVariants(s.files); len(s.variants) == 0 {
		return nil, in.missingWeights()
	}
	if o.Rules >= 2 {
		s.variants = withoutDrafts(s.files, s.variants)
	}
	smallest := &s.variants[len(s.variants)-1]
	header, err := s.readVariant(in.ctx, *smallest)
	if err != nil {
		return nil, err
	}
	if number, stated := header.Integers["general.file_type"]; stated && smallest.quantization == "unknown" {
		smallest.quantization = cmp.Or(fileTypes[number], smallest.quantization)
	}
	s.Architecture, s.ChatTemplate = header.Strings["general.architecture"], header.Strings["tokenizer.chat_template"]
	s.ContextLength = int(min(max(0, header.Integers[s.Architecture+".context_length"]), 1<<30))
	s.shape, s.GenerationConfig = ggufShape(header, s.Architecture), ggufGeneration(header)
	count := countGGUF(header.Tensors)
	s.Parameters, s.ActiveParameters = count.total, count.active(s.shape)

	names := make([]string, len(s.variants))
	for i, v := range s.variants {
		names[i], s.Bytes = v.quantization, s.Bytes+s.files.size(v.parts)
	}
	s.Quantization = strings.Join(names, ", ")
	return s, nil
}

// readVariant checks every part, and returns the first one's header with the tensors of all.
func (s *Source) readVariant(ctx context.Context, v variant) (whole *gguf.Header, err error) {
	malformed := func(name string, reason any) error {
		return fault.New(fault.Invalid, "weights_malformed", "%s is not a usable GGUF file (%v)", name, reason).
			WithHint("upload a whole GGUF file, or submit the safetensors that it was made from")
	}
	for _, name := range v.parts {
		f, ok := s.files[name]
		if !ok {
			return nil, fault.New(fault.Invalid, "shard_missing", "%s lacks %.200q, one of %d parts", s.name, name, len(v.parts)).
				WithHint("finish uploading the model, then submit it again")
		}
		var header *gguf.Header
		err := f.peek(ctx, f.path, func(r io.ReaderAt) (err error) {
			header, err = gguf.ReadHeader(io.NewSectionReader(r, 0, f.size), f.size)
			return err
		})
		if reason, ok := errors.AsType[gguf.FormatError](err); ok {
			return nil, malformed(name, reason)
		} else if err != nil {
			return nil, err
		}
		switch stated := max(1, header.Integers["split.count"]); {
		case stated != int64(len(v.parts)):
			return nil, malformed(name, fmt.Sprintf("it is one of %d parts, and its name says %d", stated, len(v.parts)))
		case whole == nil:
			whole = header
		case len(whole.Tensors) > maxTensors:
			return nil, malformed(name, "the model has too many tensors")
		default:
			whole.Tensors = append(whole.Tensors, header.Tensors...)
		}
	}
	if len(whole.Tensors) == 0 || whole.Strings["tokenizer.ggml.model"] == "" {
		return nil, malformed(v.parts[0], "it is not a whole language model, with weights and a tokenizer")
	}
	return whole, nil
}

// variantMenu offers the GGUF files of a repo, as they are.
func (s *Source) variantMenu(t Target) menu {
	var m menu
	var plain string
	var candidates []Footprint
	for _, v := range s.variants {
		f := s.footprint(v.quantization, s.files.size(v.parts), 0)
		names := []string{ggufFile}
		if len(v.parts) > 1 {
			names = partNames("model", len(v.parts)) // llama.cpp finds the other parts by the first one's name
		}
		m.options = append(m.options, option{f, passthroughCopy{source: s, what: "gguf-" + v.quantization, from: v.parts, to: names, weights: names[0]}})
		if slices.Contains([]string{"f32", "f16", "bf16"}, v.quantization) {
			plain = v.quantization
		} else if f.Weights*2 >= s.Parameters || len(candidates) == 0 { // under 4 bits only if there is nothing else
			candidates = append(candidates, f)
		}
	}
	if len(m.options) == 1 {
		m.asIs = "a GGUF file is served as it is"
	}
	m.standIns = llamaStandIns(cmp.Or(plain, "bf16"))
	m.auto = func() (string, string) {
		if candidates == nil {
			return plain, "the repo has no quantized file"
		}
		return largestToFitTwice(t, candidates...)
	}
	return m
}

// checkVariant refuses a quantization that is damaged, or that the repo has twice.
func (s *Source) checkVariant(ctx context.Context, index int) error {
	v := s.variants[index]
	for i, other := range s.variants {
		if i != index && other.quantization == v.quantization {
			return fault.New(fault.Invalid, "weights_ambiguous", "%s has both %s and %s as %s", s.name, path.Base(v.parts[0]), path.Base(other.parts[0]), v.quantization).
				WithHint("choose another quantization, or put each model in a repo of its own")
		}
	}
	_, err := s.readVariant(ctx, v)
	return err
}
