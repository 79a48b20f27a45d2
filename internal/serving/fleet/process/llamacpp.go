package process

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/child"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/fleet"
)

var llamaServer = program{
	name:    "llama-server",
	broken:  "llama_cpp_broken",
	find:    func(c Config) func() (string, error) { return c.Server },
	command: llamaCommand,
	grace:   3 * time.Second,
	serving: regexp.MustCompile(`listening on|all slots are idle|done request|processing task`),
	errorIn: llamaErrorLine,
	retry:   llamaRetry,
}

// llamaCommand asks for a quantized cache, which is about twice as fast on a CPU and
// half the size, unless a start has failed: it needs a head size that 32 divides.
// A scorer never gets one, as it would move the scores.
func llamaCommand(s start) (args, env []string) {
	cache := "q8_0"
	if s.again || s.Scoring != nil {
		cache = "f16"
	}
	var scoring []string
	if s.Scoring != nil {
		s.Size, scoring = llamaScoring(*s.Scoring, s.Slots)
	}
	var template []string
	if s.Scoring != nil || slices.ContainsFunc(s.before, templateRefusal.MatchString) {
		template = []string{"--chat-template", fleet.NoTemplate + "{% for m in messages %}{{ m.content }}{% endfor %}"}
	}
	args = slices.Concat([]string{
		"--model", s.Weights, // of a split model, the first part
		"--host", s.socket,
		"--offline",
		"--jinja",
		"--parallel", strconv.Itoa(s.Slots),
		"--kv-unified", // samples share their prompt's cache
		"--ctx-size", strconv.Itoa(s.ContextTokens),
		"--fit", "off", // the fleet has found the room; an engine must not shrink to what is free just now
		"--cache-ram", "0", // or each engine grows by up to 8 GiB of old prompts
		"--cache-type-k", cache,
		"--cache-type-v", cache,
		"--threads", strconv.Itoa(s.threads),
	}, llamaPlacement(hardware.OnlyGPUs(s.Devices)), template, scoring)
	// The web page is off under its new name and its old. A build refuses a flag that it does not know, but not a variable.
	return args, []string{"LLAMA_ARG_UI=false", "LLAMA_ARG_WEBUI=false"}
}

// llamaScoring returns the size and the flags of an engine that gives each text's pooled states.
func llamaScoring(s checkpoint.Scoring, slots int) (fleet.Size, []string) {
	// An encoder reads a text in one batch, and fills that with as many short ones as it has slots.
	size, batch := fleet.Size{Slots: slots, ContextTokens: s.MaxTokens}, s.MaxTokens
	if s.Pooling == checkpoint.LastToken {
		// In one slot, a candidate finds the conversation that the one before left in the cache.
		// The context needs a token to spare.
		size, batch = fleet.Size{Slots: 1, ContextTokens: s.MaxTokens + 1}, checkpoint.DecoderBatch
	}
	return size, []string{"--embeddings", "--pooling", string(s.Pooling), "--batch-size", strconv.Itoa(batch), "--ubatch-size", strconv.Itoa(batch)}
}

// llamaPlacement puts every layer on the GPUs, in equal parts, or keeps all work off them.
func llamaPlacement(gpus []hardware.Device) []string {
	if len(gpus) == 0 {
		return []string{"--device", "none", "--gpu-layers", "0"}
	}
	var ids []string
	for _, gpu := range gpus {
		ids = append(ids, gpu.ID)
	}
	args := []string{"--device", strings.Join(ids, ","), "--gpu-layers", "all"}
	if len(gpus) > 1 { // by default, the parts follow the memory that is free
		args = append(args, "--tensor-split", strings.Join(slices.Repeat([]string{"1"}, len(gpus)), ","))
	}
	return args
}

// defaultThreads starts from GOMAXPROCS, which unlike llama.cpp knows a container's
// limits. On a large machine half of those are hyperthreads or slow cores.
func defaultThreads() int {
	usable := runtime.GOMAXPROCS(0)
	return min(usable, max(4, usable/2))
}

var (
	// llamaLogLine matches "0.00.008.831 E text", capturing the level and the text.
	llamaLogLine = regexp.MustCompile(`^\d+(?:\.\d+){3} ([A-Z])\b ?(.*)$`)
	// llamaTrouble matches the lines that bypass the log: assertions, exceptions, the loader's errors.
	llamaTrouble    = regexp.MustCompile(`(?i)error|fail|assert|terminate|what\(\)|not found|not loaded|out of memory`)
	templateRefusal = regexp.MustCompile(`(?i)chat template parsing error|failed to initialize chat template`)
	cacheRefusal    = regexp.MustCompile(`(?i)cache type \w+ with block size|cache quantization requires|quantized V cache`)
)

var llamaRewordings = []rewording{{
	regexp.MustCompile(`allocating ([\d.]+ MiB) on device \d+: \w+ failed: out of memory`),
	"the GPU ran out of memory when llama-server asked for $1 more: " + makeRoom,
}, {
	regexp.MustCompile(`ggml_vulkan: Device memory allocation of size (\d+) failed`),
	"the GPU ran out of memory when llama-server asked for $1 bytes more: " + makeRoom,
}, {
	regexp.MustCompile(`no backends are loaded`),
	"llama.cpp has loaded no back end: `gauntlet doctor` on the server names the library that it lacks",
}}

func llamaErrorLine(line string) string {
	switch m := llamaLogLine.FindStringSubmatch(line); {
	case m != nil && m[1] == "E":
		return reword(m[2], llamaRewordings)
	case m == nil && llamaTrouble.MatchString(line):
		return reword(line, llamaRewordings)
	default:
		return ""
	}
}

// llamaRetry reports whether the engine refused the quantized cache or the chat template, or failed without
// saying why: on a busy machine its exit can outrun its log, and the refusal ends in a crash.
func llamaRetry(err error, r run) bool {
	exit, ok := errors.AsType[*child.ExitError](err)
	if !ok {
		return false
	}
	unexplained := exit.Code > 0 && len(r.errorLines.lines()) == 0
	return unexplained || exit.Signal == syscall.SIGSEGV || slices.ContainsFunc(r.Tail(), cacheRefusal.MatchString) ||
		slices.ContainsFunc(r.Tail(), templateRefusal.MatchString)
}
