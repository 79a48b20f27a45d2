package app

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/fleet"
	"gauntlet/internal/serving/fleet/process"
	"gauntlet/internal/serving/llamacpp"
	"gauntlet/internal/serving/pipeline"
	"gauntlet/internal/serving/vllm"
)

// openMachine keeps artifacts in the data folder, and starts engines as child processes unless the runtime is none.
func (a *App) openMachine(ctx context.Context, db *store.DB, s settings.Settings) (pipeline.Storage, []fleet.Site, error) {
	folder, err := artifact.OpenFolder(ctx, db, string(a.Folder), int64(s.Models.DiskBudget))
	if err != nil {
		return pipeline.Storage{}, nil, err
	}
	storage := pipeline.Storage{Artifacts: folder.Store, Folder: folder, LlamaQuantize: LlamaQuantize(s.Runtime)}
	if s.Runtime.Kind == settings.NoRuntime {
		return storage, nil, nil
	}
	a.runtime = s.Runtime
	site, err := a.openProcesses("", s.Runtime, string(a.Folder))
	if err != nil || !s.Scorers.CPU {
		return storage, []fleet.Site{site}, err
	}
	onCPU := settings.Runtime{Engine: engine.LlamaCpp, LlamaCpp: s.Runtime.LlamaCpp, GPUs: []string{"none"}, Threads: s.Runtime.Threads}
	scorers, err := a.openProcesses(fleet.ScorersCPU, onCPU, a.Folder.path("scorers"))
	return storage, []fleet.Site{site, scorers}, err
}

func (a *App) openProcesses(name string, r settings.Runtime, dir string) (fleet.Site, error) {
	runtime, err := process.New(process.Config{
		Server: func() (string, error) {
			install, err := llamacpp.Find(r.LlamaCpp)
			return install.Server, err
		},
		VLLM: func() (string, error) { return vllm.Find(r.VLLM) },
		Dir:  dir, Threads: r.Threads, ExtraArgs: r.ExtraArgs,
	})
	if err == nil {
		a.onClose(runtime.Close)
	}
	return fleet.Site{Name: name, Runtime: runtime, Engine: r.Engine, Target: rememberTarget(r)}, err
}

// LlamaQuantize returns a function that finds llama-quantize, wherever it is by then.
func LlamaQuantize(r settings.Runtime) func() (string, error) {
	return func() (string, error) {
		install, err := llamacpp.Find(r.LlamaCpp)
		return install.Quantize, err
	}
}

// Target describes the engines that a server with these settings starts, on this machine or in its
// default cluster. If the hardware cannot be learned, the rest is returned with the error.
func Target(ctx context.Context, s settings.Settings) (checkpoint.Target, error) {
	if s.Runtime.Kind == settings.KServeRuntime {
		return clusterTarget(s.Runtime, s.Clusters[s.ClusterNames()[0]].WithDefaults()), nil
	}
	return machineTarget(ctx, s.Runtime)
}

func engineTarget(r settings.Runtime) checkpoint.Target {
	t := checkpoint.Target{Format: checkpoint.GGUF, Architectures: r.Architectures}
	if r.Engine == engine.VLLM {
		t.Format = checkpoint.Safetensors
	}
	t.Slots, t.ContextTokens = r.Size()
	return t
}

func machineTarget(ctx context.Context, r settings.Runtime) (t checkpoint.Target, err error) {
	t = engineTarget(r)
	t.Hardware, err = findDevices(ctx, r)
	for i := range t.Hardware {
		t.Hardware[i].Memory = cmp.Or(int64(r.Memory), t.Hardware[i].Memory)
	}
	return t, err
}

func findDevices(ctx context.Context, r settings.Runtime) (hardware.Pool, error) {
	var gpus hardware.Pool
	var err error
	switch {
	case slices.Equal(r.GPUs, []string{"none"}):
	case r.Engine == engine.VLLM:
		if gpus, err = hardware.GPUs(ctx); err == nil && len(gpus) == 0 {
			err = fault.New(fault.Blocked, "no_gpu", "vLLM needs a GPU, and this machine shows none").
				WithHint("check `nvidia-smi`, or set runtime.engine to llama.cpp")
		}
	default:
		gpus, err = llamaGPUs(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	if gpus, err = chosen(gpus, r.GPUs); err != nil || len(gpus) > 0 {
		return gpus, err
	}
	processors, err := hardware.Processors()
	return hardware.Pool{processors}, err
}

func llamaGPUs(ctx context.Context, r settings.Runtime) (hardware.Pool, error) {
	install, err := llamacpp.Find(r.LlamaCpp)
	if err != nil {
		return nil, err
	}
	gpus, err := install.Devices(ctx)
	if err != nil || len(r.GPUs) > 0 {
		return gpus, err
	}
	return install.Preferred(ctx, gpus)
}

// GPUWarning says what to do if engines are meant to run on a GPU that llama.cpp cannot use, or is empty.
func GPUWarning(ctx context.Context, r settings.Runtime) string {
	install, err := llamacpp.Find(r.LlamaCpp)
	if err != nil || r.Kind != settings.ProcessRuntime || r.Engine != engine.LlamaCpp || len(r.GPUs) > 0 {
		return ""
	}
	return install.GPUWarning(ctx)
}

// chosen returns the GPUs that runtime.gpus names, or all if it is empty.
func chosen(gpus hardware.Pool, names []string) (hardware.Pool, error) {
	var ids []string
	for _, gpu := range gpus {
		ids = append(ids, gpu.ID)
	}
	for _, name := range names {
		if name != "none" && !slices.Contains(ids, name) {
			return nil, fault.New(fault.Blocked, "no_gpu", "runtime.gpus names %q, and the engine sees %q", name, ids).WithHint("correct that setting")
		}
	}
	return slices.DeleteFunc(gpus, func(d hardware.Device) bool { return len(names) > 0 && !slices.Contains(names, d.ID) }), nil
}

// rememberTarget asks until it first gets an answer, so that an engine may be installed while the server runs.
func rememberTarget(r settings.Runtime) func(context.Context) (checkpoint.Target, error) {
	var mu sync.Mutex
	var known *checkpoint.Target
	return func(ctx context.Context) (checkpoint.Target, error) {
		mu.Lock()
		defer mu.Unlock()
		if known == nil {
			t, err := machineTarget(ctx, r)
			if err != nil {
				return t, err
			}
			known = &t
		}
		return *known, nil
	}
}
