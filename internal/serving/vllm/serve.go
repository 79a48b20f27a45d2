package vllm

import (
	"fmt"
	"strconv"
	"strings"

	"gauntlet/internal/platform/hardware"
)

// MaxTemperature is the highest that vLLM samples at.
const MaxTemperature = 2

// batchTokens is vLLM's default on small GPUs. On large ones it takes up to eight
// times as many, whose activations would not fit in the memory that an engine is given.
const batchTokens = 2048

// Serve describes one `vllm serve`, wherever it runs.
type Serve struct {
	// Name is the model's name in requests and in /v1/models.
	Name string
	// Slots is how many samples it generates at once.
	Slots int
	// MaxLength is the most tokens in one request. vLLM refuses more than the model's
	// own context; 0 means all of that which the cache can hold.
	MaxLength int
	// TensorParallel is how many GPUs the model is split over; 0 means one.
	TensorParallel int
	// MemoryShare is the part of each GPU that must be free when it starts and, only
	// without CacheBytes, that it fills. 0 asks for nearly all. See [Share].
	MemoryShare float64
	// CacheBytes is the size of the KV cache on each GPU. Engines that share a GPU need
	// it, and may then start at the same moment. With 0, vLLM sizes the cache by watching
	// the GPU's free memory, and counts what a neighbour takes meanwhile as its own.
	CacheBytes int64
	// Task is "classify" or "embed" for a scorer, and otherwise empty.
	Task string
	// Pooling is how a scorer makes one vector of its tokens: "cls", "last" or "mean".
	Pooling string
	// ToolParser and ReasoningParser are from [Parsers]. They bear only on the chat route.
	ToolParser, ReasoningParser string
}

// Args returns the flags, without the model and the address.
func (s Serve) Args() []string {
	length := "auto"
	if s.MaxLength > 0 {
		length = strconv.Itoa(s.MaxLength)
	}
	args := []string{
		"--served-model-name", s.Name,
		"--max-num-seqs", strconv.Itoa(s.Slots),
		"--max-model-len", length,
		"--tensor-parallel-size", strconv.Itoa(max(1, s.TensorParallel)),
		// Left alone, vLLM picks each of these by the files that it finds beside the weights.
		"--load-format", "safetensors",
		"--config-format", "hf",
		"--tokenizer-mode", "hf",
		"--generation-config", "vllm",
		"--no-trust-remote-code",
		"--language-model-only", // a vision tower is neither loaded nor given memory
		"--disable-fastapi-docs",
	}
	if s.Task != "" {
		args = append(args, "--runner", "pooling", "--convert", s.Task,
			"--pooler-config", fmt.Sprintf(`{"seq_pooling_type":%q}`, strings.ToUpper(s.Pooling)))
	}
	if s.ToolParser != "" {
		args = append(args, "--enable-auto-tool-choice", "--tool-call-parser", s.ToolParser)
	}
	if s.ReasoningParser != "" {
		args = append(args, "--reasoning-parser", s.ReasoningParser)
	}
	if s.MemoryShare > 0 {
		args = append(args, "--gpu-memory-utilization", strconv.FormatFloat(s.MemoryShare, 'f', -1, 64))
	}
	if s.CacheBytes > 0 {
		args = append(args, "--kv-cache-memory-bytes", strconv.FormatInt(s.CacheBytes, 10))
	}
	if s.CacheBytes > 0 && s.Task == "" { // a scorer may have to read its longest text in one batch
		args = append(args, "--max-num-batched-tokens", strconv.Itoa(max(batchTokens, s.Slots)))
	}
	return args
}

// Env returns the variables that any vLLM of Gauntlet's gets, as KEY=VALUE.
func Env() []string {
	return []string{
		"VLLM_NO_USAGE_STATS=1",
		"DO_NOT_TRACK=1",
		"HF_HUB_OFFLINE=1",
		"HF_HUB_DISABLE_TELEMETRY=1",
		"VLLM_USE_MODELSCOPE=false",
		"VLLM_LOGGING_COLOR=0",
		// Its processes talk among themselves without authentication.
		"VLLM_HOST_IP=127.0.0.1",
		"GLOO_SOCKET_IFNAME=lo",
		"NCCL_SOCKET_IFNAME=lo",
	}
}

// driverMemory allows for what is gone from a GPU before vLLM starts to count:
// the driver's reserve, the CUDA context, and the buffers of NCCL and cuBLAS.
const driverMemory = 2 << 30

// Share returns the MemoryShare of an engine that has memory bytes on each of the
// devices, or 0 if either is unknown. It leaves out what the driver has taken by the time
// that vLLM checks for free memory, or the last engine to fit on a GPU could never start.
func Share(memory int64, devices []hardware.Device) float64 {
	var largest int64
	for _, d := range devices {
		largest = max(largest, d.Memory)
	}
	if memory <= 0 || largest == 0 {
		return 0
	}
	const steps = 1000
	return float64(min(max((memory-driverMemory)*steps/largest, 1), steps)) / steps
}
