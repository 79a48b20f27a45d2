package convert_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint/convert"
	"gauntlet/internal/model/checkpoint/gguf"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/model/checkpoint/weights"
)

func TestFusedExpertsConvertLikeSeparateOnes(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, qwen35MoE)
	c, files := load(t, dir, qwen35MoE)
	fused := converted(t, dir, c, files)
	separate, err := c.Tensors.SplitExperts("qwen3_5_moe")
	check(t, err)
	if len(separate) <= len(c.Tensors) {
		t.Fatal("the source had no fused experts")
	}
	if c.Tensors = separate; !bytes.Equal(converted(t, dir, c, files), fused) {
		t.Error("the two files differ")
	}
}

func TestOnlyTheLanguageModelOfAMultimodalCheckpointIsConverted(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, wrapped)
	c, files := load(t, dir, wrapped)
	alone, _ := load(t, modeltest.Llama{}.WriteAs(t, qwen35MoE), qwen35MoE)
	if len(c.Tensors) != len(alone.Tensors)+2 {
		t.Fatal("the source lacks its vision and MTP tensors")
	}
	for name := range alone.Tensors {
		alone.Tensors[name] = c.Tensors[strings.Replace(name, "model.", "model.language_model.", 1)]
	}
	if !bytes.Equal(converted(t, dir, c, files), converted(t, dir, alone, files)) {
		t.Error("the two files differ")
	}
}

func TestTiedModelHasNoHead(t *testing.T) {
	for _, architecture := range modeltest.Architectures() {
		for _, tied := range []bool{false, true} {
			dir := modeltest.Llama{Tied: tied}.WriteAs(t, architecture)
			c, files := load(t, dir, architecture)
			tensors := header(t, converted(t, dir, c, files)).Tensors
			if slices.ContainsFunc(tensors, func(t gguf.Tensor) bool { return t.Name == "output.weight" }) == tied {
				t.Errorf("%s, tied %t, has %v", architecture, tied, tensors)
			}
		}
	}
}

func TestSmallKernelsDoNotStopAHybridFromBeingQuantized(t *testing.T) {
	c, _ := load(t, modeltest.Llama{}.WriteAs(t, wrapped), wrapped)
	model, err := convert.New(c)
	check(t, err)
	if !model.RowsDivideBy(32) || model.RowsDivideBy(64) { // The experts are 32 wide, and the kernels 4.
		t.Errorf("by 32: %t, by 64: %t", model.RowsDivideBy(32), model.RowsDivideBy(64))
	}
}

func TestReorderingComputesItsSourceAtMostTwice(t *testing.T) {
	const hidden = 512
	dir := modeltest.Llama{Layers: 1, Hidden: hidden, Heads: 1, HeadDim: 1024}.Write(t)
	c, files := load(t, dir, llama)
	var computed int
	queries := weights.Computed(safetensors.BF16, 1024, hidden, func(weights.Files) weights.RowFunc {
		return func(dst []byte, _ int64) error {
			computed += len(dst)
			return nil
		}
	})
	c.Tensors["model.layers.0.self_attn.q_proj.weight"] = queries
	converted(t, dir, c, files)
	if size := int(queries.Size()); computed < size || computed > 2*size {
		t.Errorf("%d bytes were computed for a tensor of %d", computed, size)
	}
}

func TestConversionEndsAtAShortFileOrACancellation(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, wrapped)
	c, files := load(t, dir, wrapped)
	model, err := convert.New(c)
	check(t, err)
	finish := func(ctx context.Context, files weights.Files, progress func(int64)) error {
		conversion, err := model.Start(ctx, io.Discard, bytes.NewReader(read(t, dir, "tokenizer.json")))
		check(t, err)
		return conversion.Finish(ctx, files, progress)
	}

	shard := read(t, dir, "model.safetensors")
	for tenths := range 9 {
		if finish(t.Context(), weights.Files{"shard": bytes.NewReader(shard[:len(shard)*tenths/10])}, func(int64) {}) == nil {
			t.Errorf("%d tenths of the file were enough", tenths)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := finish(ctx, files, func(int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestQwenPreTokenizersAreKnownByTheirPattern(t *testing.T) {
	dir := modeltest.Llama{}.WriteAs(t, qwen3)
	c, files := load(t, dir, qwen3)
	modeltest.SetJSON(t, dir, "tokenizer.json", "normalizer", `{"type":"NFC"}`)
	for want, pattern := range map[string]string{
		"qwen2":  `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
		"qwen35": `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
	} {
		modeltest.SetJSON(t, dir, "tokenizer.json", "pre_tokenizer", fmt.Sprintf(`{"type":"Sequence","pretokenizers":[
			{"type":"Split","pattern":{"Regex":%q},"behavior":"Isolated"}, {"type":"ByteLevel","use_regex":false}]}`, pattern))
		if got := header(t, converted(t, dir, c, files)).Strings["tokenizer.ggml.pre"]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
