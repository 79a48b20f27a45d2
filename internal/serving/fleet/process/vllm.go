package process

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/vllm"
)

var vllmServer = program{
	name:    "vllm",
	broken:  "vllm_broken",
	find:    func(c Config) func() (string, error) { return c.VLLM },
	command: vllmCommand,
	grace:   10 * time.Second, // longer than its own --shutdown-timeout
	serving: regexp.MustCompile(`Application startup complete|"POST /(?:v1/completions|v1/embeddings|classify) HTTP/1.1" 200`),
	errorIn: vllmErrorLine,
	retry:   vllmRetry,
}

func vllmCommand(s start) (args, env []string) {
	serve := s.VLLM()
	serve.TensorParallel = len(hardware.OnlyGPUs(s.Devices))
	serve.MemoryShare, serve.CacheBytes = vllm.Share(s.Need.Memory, s.Devices), s.Need.Cache
	if s.again {
		serve.MaxLength = 0
	}
	args = slices.Concat([]string{"serve", s.Weights, "--uds", s.socket}, serve.Args(), []string{
		"--shutdown-timeout", "5", // with none it kills its workers, whose shared memory then stays
	})
	return args, slices.Concat(vllm.Env(), hardware.Visibility(s.Devices), []string{
		"VLLM_RPC_BASE_PATH=" + s.scratch, // its own sockets would lie open in /tmp
		"TMPDIR=" + s.scratch,             // and it leaves a file there at each start
		"VLLM_API_KEY=",                   // one that was meant for an endpoint would lock Gauntlet out
		// It compiles kernels with programs of its virtual environment, which nobody has activated.
		"PATH=" + filepath.Dir(s.path) + string(filepath.ListSeparator) + os.Getenv("PATH"),
	})
}

var (
	// vllmPrefix matches "(EngineCore pid=7) ERROR 01-02 03:04:05 [core.py:9] ", capturing the level. Any part may lack.
	vllmPrefix = regexp.MustCompile(`^(?:\([^()]* pid=\d+\) ?)*(?:\[rank\d+\]: ?)?(?:([A-Z]+) \d\d-\d\d [\d:.]+ \[[^\]]*\] ?)?`)
	// vllmCause matches the last line of a traceback, capturing it without the exception's
	// module; the reason within a pydantic error; and the refusals of argparse and the shell.
	vllmCause = regexp.MustCompile(`^(?:\w+\.)*(\w*(?:Error|Exception)(?:: .*)?)$|^  (?:Value error|Assertion failed), (.*?)(?: \[type=.*)?$|^vllm[ a-z]*: (error: .*)|(.*: bad interpreter.*)`)
	// vllmLoss matches all that vLLM says, before it exits with code 0, when one of its processes is killed.
	vllmLoss = regexp.MustCompile(`engine core exited unexpectedly|Worker proc \S+ died unexpectedly`)
	// vllmEcho matches the exceptions that only say that there was another.
	vllmEcho = regexp.MustCompile(`Engine core initialization failed|WorkerProc initialization failed|EngineDeadError|CancelledError|validation errors? for`)
)

// vllmRewordings drop vLLM's advice, which names flags that are Gauntlet's to set.
var vllmRewordings = []rewording{
	{
		regexp.MustCompile(`(?:CUDA|HIP) out of memory\. Tried to allocate ([\d.]+ \w+)`),
		"the GPU ran out of memory when vLLM asked for $1 more: " + makeRoom,
	},
	{
		regexp.MustCompile(`Free memory on device .*?\(([\d.]+)/[\d.]+ GiB\) on startup .* ([\d.]+) GiB\)`),
		"the GPU has $1 GiB of memory free, and this engine needs $2 GiB: " + makeRoom,
	},
	{
		regexp.MustCompile(`max seq len \((\d+)\), \(([\d.]+) GiB KV cache is needed.* \(([\d.]+) GiB\)`),
		"one request of $1 tokens needs $2 GiB of cache, and this engine has $3 GiB: lower max_input_tokens",
	},
	{
		regexp.MustCompile(`Model architectures \['?(.*?)'?\] are not supported for now`),
		"this vLLM does not know the architecture $1: install a release that does (Gauntlet is checked with " + vllm.Version + ")",
	},
	{
		regexp.MustCompile(`has model type .([\w-]+). but Transformers does not recognize`),
		"this vLLM does not know the model type $1: install a release that does (Gauntlet is checked with " + vllm.Version + ")",
	},
	{regexp.MustCompile(`^(.*) To allow overriding this maximum`), "$1"},
}

func vllmErrorLine(line string) string {
	if vllmLoss.MatchString(line) {
		return "one of its processes died; if no other cause is given, check that the machine has memory to spare"
	}
	prefix := vllmPrefix.FindStringSubmatch(line)
	if level := prefix[1]; level != "" && level != "ERROR" && level != "CRITICAL" {
		return "" // it logs the tracebacks of optional imports as warnings
	}
	cause := vllmCause.FindStringSubmatch(line[len(prefix[0]):])
	if cause == nil || vllmEcho.MatchString(line) {
		return ""
	}
	return reword(strings.Join(cause[1:], ""), vllmRewordings)
}

// vllmRetry reports whether vLLM found the model's context shorter than MaxLength.
// The next start then takes the model's own, which the engine's client learns from it.
func vllmRetry(_ error, r run) bool {
	return slices.ContainsFunc(r.errorLines.lines(), func(line string) bool {
		return strings.Contains(line, "greater than the derived max_model_len")
	})
}
