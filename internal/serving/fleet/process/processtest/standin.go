package processtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"gauntlet/internal/model/checkpoint/safetensors"
	"gauntlet/internal/serving/engine/enginetest"
)

// standInVariable makes a test binary act as vllm. It holds the folder for its notes.
const standInVariable = "PROCESSTEST_VLLM"

// standInMain does not return if this process was started as vllm.
func standInMain() {
	binDir := os.Getenv(standInVariable)
	if binDir == "" {
		return
	}
	err := serveAsVLLM(context.Background(), binDir)
	fmt.Printf("(APIServer pid=%[1]d) Traceback (most recent call last):\n(APIServer pid=%[1]d) ValueError: %[2]v\n", os.Getpid(), err)
	os.Exit(1)
}

func serveAsVLLM(ctx context.Context, binDir string) error {
	if len(os.Args) < 3 || os.Args[1] != "serve" {
		return errors.New("want: vllm serve FOLDER")
	}
	worker := exec.CommandContext(ctx, "/bin/sh", "-c", "trap '' TERM; exec sleep 3600")
	if err := worker.Start(); err != nil {
		return err
	}
	start := VLLMStart{Args: os.Args[1:], Env: os.Environ(), PID: os.Getpid(), WorkerPID: worker.Process.Pid}
	if err := note(filepath.Join(binDir, startsFile), start); err != nil {
		return err
	}
	folder := os.Args[2]
	maxLength, err := checkConfig(folder, start.Flag("--max-model-len"))
	if err := cmp.Or(err, checkTokenizer(folder), checkWeights(folder)); err != nil {
		return err
	}
	// The first socket is like those between vLLM's processes, which are named by a UUID.
	var listener net.Listener
	for _, socket := range []string{
		filepath.Join(cmp.Or(start.Getenv("VLLM_RPC_BASE_PATH"), binDir), fmt.Sprintf("%036d", start.PID)),
		start.Flag("--uds"),
	} {
		if listener, err = new(net.ListenConfig).Listen(ctx, "unix", socket); err != nil {
			return err
		}
	}
	fmt.Printf("(APIServer pid=%d) INFO:     Application startup complete.\n", start.PID)
	model := cmp.Or(start.Flag("--served-model-name"), folder)
	fake := enginetest.VLLM(model, maxLength)
	fake.SetLabels(countLabels(folder))
	fake.SetScores(func(text enginetest.Text) enginetest.Scores { return scoreByRules(binDir, text) })
	server := http.Server{Handler: fake, ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

func note(path string, start VLLMStart) error {
	notes, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(notes).Encode(start), notes.Close())
}

// checkConfig returns the most tokens in a request, which must be within the model's context.
func checkConfig(folder, flag string) (maxLength int, err error) {
	config, err := os.ReadFile(filepath.Join(folder, "config.json"))
	if err != nil {
		return 0, err
	}
	if !gjson.GetBytes(config, "architectures.0").Exists() {
		return 0, errors.New("config.json names no architecture")
	}
	own := int(cmp.Or(gjson.GetBytes(config, "text_config.max_position_embeddings").Int(),
		gjson.GetBytes(config, "max_position_embeddings").Int(), enginetest.ContextTokens))
	if flag == "" || flag == "auto" {
		return own, nil
	}
	if maxLength, err = strconv.Atoi(flag); maxLength > own {
		return 0, fmt.Errorf("max_model_len (%d) is greater than the derived max_model_len (%d)", maxLength, own)
	}
	return maxLength, err
}

func countLabels(folder string) int {
	config, _ := os.ReadFile(filepath.Join(folder, "config.json")) // checkConfig has read it.
	return cmp.Or(len(gjson.GetBytes(config, "id2label").Map()), 2)
}

func checkTokenizer(folder string) error {
	if slices.ContainsFunc([]string{"tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	}) {
		return nil
	}
	return fmt.Errorf("%s has no tokenizer", folder)
}

// checkWeights reads the header of each file that the index lists, or without one of every file.
func checkWeights(folder string) error {
	files, err := filepath.Glob(filepath.Join(folder, "*.safetensors"))
	if err != nil {
		return err
	}
	if index, err := os.ReadFile(filepath.Join(folder, "model.safetensors.index.json")); err == nil {
		files = nil
		for _, name := range gjson.GetBytes(index, "weight_map.@values").Array() {
			files = append(files, filepath.Join(folder, name.Str))
		}
	}
	if len(files) == 0 {
		return fmt.Errorf("%s has no weights", folder)
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if err := checkSafetensors(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func checkSafetensors(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = safetensors.ReadHeader(file, info.Size())
	}
	return err
}
