package process

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"gauntlet/internal/child"
)

// cacheType is the number format of an engine's KV cache.
type cacheType string

const (
	quantizedCache cacheType = "q8_0" // about twice as fast on a CPU; needs a head size that 32 divides
	plainCache     cacheType = "f16"
)

func (in *instance) args(cache cacheType) []string {
	return append([]string{
		"--model", in.spec.Weights,
		"--host", in.socket,
		"--offline",
		// Gauntlet formats prompts itself, and the model's own template could fail the start.
		"--chat-template", "chatml",
		"--parallel", strconv.Itoa(in.spec.Slots),
		"--kv-unified", // samples share their prompt's cache
		"--ctx-size", strconv.Itoa(in.spec.ContextTokens),
		"--cache-ram", "0", // or each engine grows by up to 8 GiB of old prompts
		"--cache-type-k", string(cache),
		"--cache-type-v", string(cache),
		"--threads", strconv.Itoa(in.config.Threads),
	}, in.config.ExtraArgs...)
}

// defaultThreads starts from GOMAXPROCS, which unlike llama.cpp knows a container's
// limits. On a large machine half of those are hyperthreads or slow cores.
func defaultThreads() int {
	usable := runtime.GOMAXPROCS(0)
	return min(usable, max(4, usable/2))
}

var cacheRefusal = regexp.MustCompile(`(?i)cache type \w+ with block size|cache quantization requires|quantized V cache`)

// worthAnotherStart reports whether an engine that died while loading refused
// the quantized cache or failed without saying why: on a busy machine its exit
// can outrun its log, and the refusal ends in a crash.
func worthAnotherStart(err error, output []string) bool {
	exit, ok := errors.AsType[*child.ExitError](err)
	if !ok {
		return false
	}
	unexplained := exit.Code > 0 && len(complaints(output)) == 0
	return unexplained || exit.Signal == syscall.SIGSEGV || slices.ContainsFunc(output, cacheRefusal.MatchString)
}

// noUI turns the web page off under its new name and its old. A build refuses a flag that it does not know, but not a variable.
var noUI = []string{"LLAMA_ARG_UI=false", "LLAMA_ARG_WEBUI=false"}
