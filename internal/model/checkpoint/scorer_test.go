package checkpoint_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
)

func forTask(target checkpoint.Target, task checkpoint.Task) checkpoint.Target {
	target.Task = task
	return target
}

// buildScorer returns the names of the files that a plan makes.
func buildScorer(t *testing.T, plan checkpoint.Plan) (dir string, names []string, err error) {
	dir = t.TempDir()
	_, err = builder(t, "").Build(t.Context(), plan, dir, checkpoint.Reporter{})
	for _, entry := range list(t, dir) {
		names = append(names, entry.Name())
	}
	return dir, names, err
}

func TestAPlanSaysHowItsModelScoresAndNeverQuantizesIt(t *testing.T) {
	t.Parallel()
	firstToken := modeltest.Embedder(t)
	write(t, firstToken, "1_Pooling/config.json", `{"pooling_mode": "cls"}`)
	write(t, firstToken, "sentence_bert_config.json", `{"max_seq_length": 128}`)
	padded := modeltest.RewardModel(t)
	modeltest.SetJSON(t, padded, "config.json", "pad_token_id", "0")
	for dir, want := range map[string]checkpoint.Scoring{
		modeltest.Classifier(t, "no", "yes"):   {Task: "classify", Labels: []string{"no", "yes"}, MaxTokens: 512, Pooling: "cls", TokenTypes: true},
		modeltest.Classifier(t, "a", "b", "c"): {Task: "classify", Labels: []string{"a", "b", "c"}, MultiLabel: true, MaxTokens: 512, Pooling: "cls", TokenTypes: true},
		modeltest.Embedder(t):                  {Task: "embed", MaxTokens: 512, Pooling: "mean", TokenTypes: true},
		firstToken:                             {Task: "embed", MaxTokens: 128, Pooling: "cls", TokenTypes: true},
		padded:                                 {Task: "classify", Labels: []string{"LABEL_0"}, MaxTokens: 2048, Pooling: "last", Padding: new(0)},
	} {
		_, published, err := publish(t, dir)
		check(t, err)
		for _, source := range []*checkpoint.Source{published, openLocal(t, dir)} {
			for _, target := range []checkpoint.Target{llamaCpp, vLLM} {
				plan := planFor(t, source, "q4_0", forTask(target, want.Task))
				if !reflect.DeepEqual(*plan.Scoring, want) || !strings.Contains(plan.Key, string(want.Task)) {
					t.Errorf("%s scores as %+v, want %+v", plan.Key, plan.Scoring, want)
				}
				if !slices.Contains([]string{"f32", "bf16", "none"}, plan.Quantization) || plan.Smaller != nil {
					t.Errorf("%s is offered as %+v", plan.Key, plan.Sizes)
				}
			}
		}
	}
}

func TestAScorerIsSizedByItsOwnContext(t *testing.T) {
	t.Parallel()
	source := openLocal(t, modeltest.RewardModel(t))
	for _, target := range []checkpoint.Target{llamaCpp, vLLM} {
		plan := planFor(t, source, "", forTask(target, checkpoint.Classify))
		short, _ := target.Place(plan.Footprint)
		target.ContextTokens = 1 << 20
		if long, _ := target.Place(plan.Footprint); long.Need != short.Need || long.Cache < int64(plan.Scoring.MaxTokens)*plan.TokenBytes {
			t.Errorf("it needs %+v, and with a long context for chat models %+v", short.Need, long.Need)
		}
	}
}

func TestEachEngineGetsTheFilesThatItNeeds(t *testing.T) {
	t.Parallel()
	source := openLocal(t, modeltest.Classifier(t, "score"))
	for want, target := range map[string]checkpoint.Target{
		"ends.json model.gguf": llamaCpp, "config.json model.safetensors tokenizer_config.json vocab.txt": vLLM,
	} {
		_, names, err := buildScorer(t, planFor(t, source, "", forTask(target, checkpoint.Classify)))
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestOldNamesForANormAreTaken(t *testing.T) {
	t.Parallel()
	old := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	dir := modeltest.BERT{Edit: func(tensors []modeltest.Tensor) []modeltest.Tensor {
		for i := range tensors {
			tensors[i].Name = old.Replace(tensors[i].Name)
		}
		return tensors
	}}.Write(t)
	_, _, err := buildScorer(t, planFor(t, openLocal(t, dir), "", forTask(llamaCpp, checkpoint.Embed)))
	check(t, err)
}

func TestWhatCannotBeReproducedIsRefusedBeforeAnyWeightIsDownloaded(t *testing.T) {
	t.Parallel()
	classifier := func(key, value string) string {
		dir := modeltest.Classifier(t, "no", "yes")
		modeltest.SetJSON(t, dir, "config.json", key, value)
		return dir
	}
	embedder := func(name, content string) string {
		dir := modeltest.Embedder(t)
		write(t, dir, name, content)
		return dir
	}
	customHead := modeltest.BERT{Labels: []string{"score"}, Edit: func(tensors []modeltest.Tensor) []modeltest.Tensor {
		return append(tensors, modeltest.Tensor{Name: "gate.weight", Shape: []int64{4, 64}})
	}}.Write(t)
	classify, embed := forTask(llamaCpp, checkpoint.Classify), forTask(llamaCpp, checkpoint.Embed)
	for _, tt := range []struct {
		dir    string
		target checkpoint.Target
		code   fault.Code
		says   string
	}{
		{modeltest.Tiny(t), classify, "wrong_task", "not a sequence classifier"},
		{modeltest.Embedder(t), classify, "wrong_task", "BertForSequenceClassification"},
		{modeltest.RewardModel(t), embed, "wrong_task", "BertModel"},
		{modeltest.RewardModel(t), llamaCpp, "wrong_task", "reward_model"},
		{modeltest.RewardModel(t), vLLM, "wrong_task", "reward_model"},
		{classifier("architectures", `["DebertaV2ForSequenceClassification"]`), classify, "architecture_unsupported", "cannot reproduce"},
		{classifier("architectures", `["DistilBertForSequenceClassification"]`), forTask(vLLM, checkpoint.Classify), "architecture_unsupported", "cannot reproduce"},
		{classifier("position_embedding_type", `"relative_key"`), classify, "architecture_unsupported", "relative_key"},
		{classifier("hidden_act", `"relu"`), classify, "architecture_unsupported", "relu"},
		{classifier("id2label", `{"0": "one"}`), classify, "weights_mismatch", "classifier.weight"},
		{customHead, classify, "weights_mismatch", "gate.weight"},
		{customHead, forTask(vLLM, checkpoint.Classify), "weights_mismatch", "gate.weight"},
		{embedder("1_Pooling/config.json", `{"pooling_mode_max_tokens": true}`), embed, "architecture_unsupported", "max_tokens"},
		{embedder("modules.json", `[{"type": "sentence_transformers.models.Dense"}]`), embed, "architecture_unsupported", "Dense"},
		{embedder("added_tokens.json", `{"newword": 9}`), embed, "tokenizer_unsupported", "newword"},
		{embedder("tokenizer_config.json", `{"tokenizer_class": "BertJapaneseTokenizer"}`), embed, "tokenizer_unsupported", "BertJapanese"},
		{embedder("tokenizer.json", `{"model": {"type": "Unigram"}}`), embed, "tokenizer_unsupported", "Unigram"},
	} {
		server, source, err := publish(t, tt.dir)
		check(t, err)
		plan, err := source.Plan(t.Context(), "", tt.target)
		if err == nil && tt.code == "tokenizer_unsupported" {
			_, _, err = buildScorer(t, plan)
		}
		wantRefusal(t, err, tt.code, tt.says)
		if server.WeightBytes() > 0 {
			t.Errorf("%v came after %d bytes of weights", err, server.WeightBytes())
		}
	}
}

func TestOnlyAScorerMayLackTokenizerJSON(t *testing.T) {
	t.Parallel()
	dir := modeltest.Tiny(t)
	check(t, os.Rename(filepath.Join(dir, "tokenizer.json"), filepath.Join(dir, "vocab.txt")))
	_, err := modeltest.Open(t, dir)
	wantRefusal(t, err, "tokenizer_missing", "tokenizer.json")
}

func TestARewardModelHasOneLabelOrTwo(t *testing.T) {
	t.Parallel()
	check(t, checkpoint.Scoring{Task: checkpoint.Classify, Labels: []string{"bad", "good"}}.CheckReward())
	wantRefusal(t, checkpoint.Scoring{Task: checkpoint.Classify, Labels: []string{"a", "b", "c"}}.CheckReward(), "not_a_reward_model", "3 labels")
	wantRefusal(t, checkpoint.Scoring{Task: checkpoint.Embed}.CheckReward(), "not_a_reward_model", "not a classifier")
}
