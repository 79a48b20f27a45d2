package checkpoint_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/modeltest"
	"gauntlet/internal/platform/fault"
)

func TestBuildLogsItsStepsAndFinishesEachOne(t *testing.T) {
	_, plan := planRepo(t, modeltest.Tiny(t), "none")
	var log strings.Builder
	finished := map[string]bool{}
	build(t, "", plan, checkpoint.Reporter{
		Log:      func(line string) { fmt.Fprintln(&log, line) },
		Progress: func(step string, done, total int64) { finished[step] = done == total },
	})
	const want = `Using quantization_mode: bf16
Downloading snapshot of org/model...
Downloaded in 1.234s
Converted 201,024 parameters to GGUF in 1.234s
Processed model org/model in 1.234s
`
	if got := regexp.MustCompile(`\d+\.\d{3}s`).ReplaceAllString(log.String(), "1.234s"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if !finished["download"] || !finished["convert"] {
		t.Errorf("finished steps: %v", finished)
	}
}

func TestShardsConvertLikeOneFileAndASecondCopyIsNeverRequested(t *testing.T) {
	single, sharded := modeltest.Tiny(t), modeltest.Llama{Shards: 2}.Write(t)
	write(t, sharded, "consolidated.safetensors", string(read(t, single, "model.safetensors")))
	_, fromSingle := planRepo(t, single, "none")
	server, fromShards := planRepo(t, sharded, "none")

	if !bytes.Equal(read(t, build(t, "", fromSingle, checkpoint.Reporter{})), read(t, build(t, "", fromShards, checkpoint.Reporter{}))) {
		t.Error("the two GGUF files differ")
	}
	if slices.ContainsFunc(server.Requests(), func(path string) bool { return strings.Contains(path, "consolidated") }) {
		t.Errorf("requests: %q", server.Requests())
	}
}

func TestCancelledBuildKeepsItsDownloadForTheNext(t *testing.T) {
	dir := modeltest.Tiny(t)
	server, plan := planRepo(t, dir, "none")
	builder := checkpoint.Builder{Downloads: t.TempDir()}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := builder.Build(ctx, plan, t.TempDir(), checkpoint.Reporter{Log: func(line string) {
		if strings.HasPrefix(line, "Downloaded") {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, err = builder.Build(t.Context(), plan, t.TempDir(), checkpoint.Reporter{})
	check(t, err)
	if size := len(read(t, dir, "model.safetensors")); server.WeightBytes() != int64(size) {
		t.Errorf("%d bytes were sent for %d", server.WeightBytes(), size)
	}
}

func failedBuild(t *testing.T, quantizer string, plan checkpoint.Plan) error {
	_, err := builder(t, quantizer).Build(t.Context(), plan, t.TempDir(), checkpoint.Reporter{})
	return err
}

func TestBuildThatCannotEndWellDownloadsNoWeights(t *testing.T) {
	dir := modeltest.Tiny(t)
	server, plan := planRepo(t, dir, "q8_0")
	wantRefusal(t, failedBuild(t, filepath.Join(dir, "absent"), plan), "llama_quantize_missing", "gauntlet engine install")

	modeltest.SetJSON(t, dir, "tokenizer.json", "pre_tokenizer", `{"type":"Whitespace"}`)
	other, plan := planRepo(t, dir, "none")
	wantRefusal(t, failedBuild(t, "", plan), "tokenizer_unsupported", "pre-tokenizer")
	if sent := server.WeightBytes() + other.WeightBytes(); sent != 0 {
		t.Errorf("%d bytes of weights were downloaded", sent)
	}
}

func TestModelTooLargeForTheDiskFailsAtOnceNamingTheNeed(t *testing.T) {
	// A sparse GGUF file of 15 TB takes no room until it is copied.
	path := modeltest.TinyGGUF(t)
	if err := os.Truncate(path, 15e12); err != nil {
		t.Fatalf("this file system has no sparse files: %v", err)
	}
	plan := planLocal(t, path, "auto")
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // Were the check to pass, nothing would be copied.
	_, err := checkpoint.Builder{Downloads: t.TempDir()}.Build(ctx, plan, t.TempDir(), checkpoint.Reporter{})
	wantRefusal(t, err, "disk_full", "needs 15 TB")
}

func TestKilledQuantizerBlamesTheServerNotTheModel(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "llama-quantize", "#!/bin/sh\necho loading tensors\nkill -9 $$\n")
	_, plan := planRepo(t, modeltest.Tiny(t), "auto")
	err := failedBuild(t, filepath.Join(dir, "llama-quantize"), plan)
	wantRefusal(t, err, "quantize_failed", "loading tensors")
	if fault.From(err).Kind != fault.Blocked {
		t.Errorf("kind %d for %v", fault.From(err).Kind, err)
	}
}

func TestRealQuantizersLastLogLinesAreReported(t *testing.T) {
	dir := modeltest.Tiny(t)
	weights := read(t, dir, "model.safetensors")
	binary.LittleEndian.PutUint16(weights[len(weights)-2:], 0x7fc0) // NaN
	write(t, dir, "model.safetensors", string(weights))
	wantRefusal(t, failedBuild(t, quantizer(t), planLocal(t, dir, "auto")), "quantize_failed", "output.weight")
}

func TestGGUFFileIsTakenAsItIs(t *testing.T) {
	path := modeltest.TinyGGUF(t)
	facts := openLocal(t, path).Facts
	want := checkpoint.Facts{
		Commit: facts.Commit, Architecture: "llama", Parameters: tinyParameters,
		ActiveParameters: tinyParameters, ContextLength: modeltest.ContextLength,
	}
	plan := planLocal(t, path, "q4_0")
	if facts != want || plan.Quantization != "bf16" {
		t.Errorf("got %+v as %s, want %+v as bf16", facts, plan.Quantization, want)
	}
	if !bytes.Equal(read(t, build(t, "", plan, checkpoint.Reporter{})), read(t, path)) {
		t.Error("the copy differs")
	}
	check(t, os.Truncate(path, 10))
	wantRefusal(t, failedBuild(t, "", plan), "model_changed", "model.gguf")
}
