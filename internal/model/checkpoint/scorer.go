package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/platform/fault"
)

const (
	maxLabels = 1024
	// MaxScoredTokens bounds a scorer's context, which it reads once for each candidate.
	MaxScoredTokens = 2048
	minScoredTokens = 16
	// DecoderBatch is how many tokens llama-server reads at once for a scorer that pools by [LastToken].
	DecoderBatch = 256
	// vllmCachedTexts is how many whole texts a scorer's cache holds on vLLM. Candidates share most of theirs.
	vllmCachedTexts = 4
)

// Task returns what the model is for, as its architecture says.
func (f Facts) Task() Task {
	switch {
	case strings.HasSuffix(f.Architecture, "ForSequenceClassification"):
		return Classify
	case slices.Contains(convert.Scorers(), f.Architecture):
		return Embed
	default:
		return Generate
	}
}

// checkTask refuses a model that is not of the target's task, or that its engine cannot reproduce.
func (s *Source) checkTask(t Target) error {
	usable := slices.DeleteFunc(convert.Scorers(), func(name string) bool {
		return strings.HasSuffix(name, "Model") != (t.Task == Embed) || t.Format == Safetensors && strings.HasPrefix(name, "DistilBert")
	})
	hint := "name a whole model in safetensors, and one of " + strings.Join(usable, ", ")
	refuse := func(code fault.Code, why, hint string) error {
		return fault.New(fault.Invalid, code, "%s is a %s, %s", s.name, s.Architecture, why).WithHint("%s", hint)
	}
	switch own := s.Task(); {
	case t.Task == Generate && own == Generate:
		return nil
	case t.Task == Generate:
		return refuse("wrong_task", "which scores text and writes none", "submit a chat model; a classifier can be its reward_model")
	case t.Task == Classify && own != Classify:
		return refuse("wrong_task", "which is not a sequence classifier", hint)
	case t.Task == Embed && own != Embed:
		return refuse("wrong_task", "which Gauntlet cannot embed text with", hint)
	case !slices.Contains(usable, s.Architecture):
		return refuse("architecture_unsupported", "whose scores this engine cannot reproduce", hint)
	case s.Origin.Base != "":
		return refuse("architecture_unsupported", "but only as an adapter", "merge it, and upload the whole model")
	}
	return nil
}

// scorerMenu offers a scorer in the type that it came in. Even q8_0 moves logits by hundredths,
// which can lie between two candidates, and reading a text is little faster for it.
func (s *Source) scorerMenu(ctx context.Context, t Target, scoring *Scoring) (menu, error) {
	c, err := s.plainCheckpoint()
	if err != nil {
		return menu{}, err
	}
	if c.Tokenizer, err = c.Tokenizer.ForScorer(newInspection(ctx, s.name, s.files)); err != nil {
		return menu{}, err
	}
	model, err := convert.NewScorer(c, len(scoring.Labels))
	var o option
	switch {
	// vLLM has settings that llama.cpp lacks, but it would skip the tensors of a custom head.
	case t.Format == Safetensors && !fault.Is(err, "weights_mismatch") && !fault.Is(err, "config_invalid"):
		o = s.asItIs()
		o.ContextTokens = vllmCachedTexts * scoring.MaxTokens
	case err != nil:
		return menu{}, err
	default:
		o = option{s.footprint(plainNames[model.Type()], model.Size(), 0), scorerConversion{s, model}}
		o.ContextTokens = scoring.MaxTokens
		if scoring.Pooling == LastToken { // llama.cpp computes the logits of every token in a batch all the same, and copies them
			o.Weights += 2 * DecoderBatch * model.Vocabulary() * 4
		}
	}
	if scoring.Pooling != LastToken { // an encoder keeps no cache
		o.TokenBytes, o.WidestSplit = 0, 1
	}
	return menu{options: []option{o}, asIs: "a scorer is never quantized, so that its scores stay its own"}, nil
}

// scoring reads from the model's small files how it scores.
func (s *Source) scoring(ctx context.Context) (*Scoring, error) {
	c := config{gjson.ParseBytes(s.checkpoint.Config)}
	scoring := &Scoring{Task: s.Task(), Pooling: FirstToken, MaxTokens: min(cmp.Or(s.ContextLength, 512), MaxScoredTokens)}
	switch {
	case strings.HasPrefix(s.Architecture, "Roberta"): // its positions start after the padding token's id
		scoring.MaxTokens = min(cmp.Or(s.ContextLength, 512)-int(cmp.Or(c.number(maxCount, "pad_token_id"), 1))-1, MaxScoredTokens)
	case strings.HasPrefix(s.Architecture, "Bert"):
		scoring.TokenTypes = c.Get("type_vocab_size").Int() != 1
	case strings.HasPrefix(s.Architecture, "DistilBert"):
	default: // llama-server keeps a token of a decoder's context free
		scoring.Pooling, scoring.MaxTokens = LastToken, min(cmp.Or(s.ContextLength, 1024)-1, MaxScoredTokens)
		if padding := c.Get("pad_token_id"); padding.Type == gjson.Number {
			scoring.Padding = new(int(padding.Int()))
		}
	}
	var err error
	if scoring.Task == Embed {
		err = s.readEmbedding(ctx, scoring)
	} else {
		scoring.MultiLabel = c.Get("problem_type").String() == "multi_label_classification"
		scoring.Labels, err = s.labels(c)
	}
	if err == nil && scoring.MaxTokens < minScoredTokens {
		err = s.badScorer("it reads fewer than %d tokens", minScoredTokens)
	}
	return scoring, err
}

// labels names the logits as transformers does, which takes a config that is silent to mean two.
func (s *Source) labels(c config) ([]string, error) {
	named := c.Get("id2label").Map()
	count := cmp.Or(len(named), int(c.number(maxLabels+1, "num_labels")), 2)
	if count > maxLabels {
		return nil, s.badScorer("it has more than %d labels", maxLabels)
	}
	labels := make([]string, count)
	for i := range labels {
		name := strings.Join(strings.Fields(strings.ReplaceAll(named[strconv.Itoa(i)].String(), "\x00", " ")), " ")
		labels[i] = cmp.Or(fmt.Sprintf("%.100s", strings.ToValidUTF8(name, "")), UnnamedLabel(i))
	}
	return labels, nil
}

func (s *Source) badScorer(format string, args ...any) error {
	return fault.New(fault.Invalid, "architecture_unsupported", "Gauntlet cannot score with %s, as %s", s.name, fmt.Sprintf(format, args...)).
		WithHint("name another model")
}
