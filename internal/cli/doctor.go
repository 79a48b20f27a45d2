package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/model/checkpoint"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/hardware"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/llamacpp"
	"gauntlet/internal/serving/vllm"
)

// health is how one of the doctor's checks came out.
type health string

const (
	healthy  health = "ok"
	degraded health = "warning" // Gauntlet works, but less well
	broken   health = "problem"
)

type checkResult struct {
	Check  string `json:"check"`
	Health health `json:"health"`
	Detail string `json:"detail"`
}

// lowDisk is about what the demo and llama.cpp take together.
const lowDisk = 2e9

func (c *cli) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Say what this machine lacks, and how to get it"}
	return c.local(cmd, func(ctx context.Context, _ []string) error {
		results := c.runChecks(ctx)
		err := c.print(rows[checkResult]{results}, func(w io.Writer) {
			for _, f := range results {
				fmt.Fprintf(w, "%s\t%s\t%s\n", f.Health, f.Check, f.Detail)
			}
		})
		if slices.ContainsFunc(results, func(f checkResult) bool { return f.Health == broken }) {
			return errors.New("this machine is not ready: fix each problem above")
		}
		return err
	})
}

func (c *cli) runChecks(ctx context.Context) []checkResult {
	s, err := c.serverSettings(settings.Default())
	if err != nil {
		return []checkResult{{"settings", broken, err.Error()}}
	}
	results := []checkResult{{"settings", healthy, "valid"}, checkFolder(s.Server)}
	if s.Runtime.Kind == settings.ProcessRuntime {
		results = append(append(results, checkMachine(ctx, s)...), checkHub(ctx))
	}
	if s.Runtime.Kind == settings.KServeRuntime {
		results = append(append(results, checkClusters(ctx, s)...), checkHub(ctx))
	}
	return append(results, c.checkServer(ctx))
}

func checkFolder(s settings.Server) checkResult {
	const check = "data folder"
	dir, err := s.DataDir()
	if err != nil {
		return checkResult{check, broken, err.Error()}
	}
	nearest := dir // the folder is made on the first start, so its nearest parent decides
	for _, err := os.Stat(nearest); err != nil && nearest != "/"; _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	var disk unix.Statfs_t
	if err := errors.Join(unix.Access(nearest+"/", unix.W_OK), unix.Statfs(nearest, &disk)); err != nil {
		return checkResult{check, broken, fmt.Sprintf("cannot write to %s (%v): choose another with --data", dir, err)}
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < lowDisk {
		return checkResult{check, degraded, fmt.Sprintf("%s has only %s free: make room, or choose another with --data", dir, humanize.Bytes(free))}
	}
	return checkResult{check, healthy, fmt.Sprintf("%s, with %s free", dir, humanize.Bytes(free))}
}

func checkClusters(ctx context.Context, s settings.Settings) []checkResult {
	results := []checkResult{checkStore(ctx, "store", s.Storage.Store)}
	for _, name := range s.ClusterNames() {
		cluster, err := app.Connect(s, name, "doctor")
		if err == nil {
			err = cluster.Check(ctx)
		}
		results = append(results, outcome("cluster "+name, err, "it has KServe, and grants every right that Gauntlet needs"))
		if own := s.Clusters[name].Storage; own.URL != "" {
			results = append(results, checkStore(ctx, "store of "+name, own))
		}
	}
	return results
}

func checkStore(ctx context.Context, check string, s settings.Store) checkResult {
	folder, err := blob.Open(s.Config())
	if err == nil {
		_, err = folder.Folders(ctx)
	}
	return outcome(check, err, s.URL+" answers")
}

func outcome(check string, err error, otherwise string) checkResult {
	if err != nil {
		return checkResult{check, broken, err.Error()}
	}
	return checkResult{check, healthy, otherwise}
}

func checkMachine(ctx context.Context, s settings.Settings) (results []checkResult) {
	r := s.Runtime
	if r.Engine == engine.LlamaCpp {
		results = checkLlamaCpp(ctx, r)
	} else if program, err := vllm.Find(r.VLLM); err != nil {
		results = []checkResult{{"vllm", broken, err.Error()}}
	} else {
		results = []checkResult{{"vllm", healthy, program + "; Gauntlet's flags are checked against version " + vllm.Version}}
	}
	target, err := app.Target(ctx, s)
	if err != nil && err.Error() != results[0].Detail {
		results = append(results, checkResult{"hardware", broken, err.Error()})
	}
	for _, d := range target.Hardware {
		results = append(results, checkResult{"hardware", healthy, fmt.Sprintf("%s: %s", d.ID, hardware.Pool{d})})
	}
	return results
}

func checkLlamaCpp(ctx context.Context, r settings.Runtime) []checkResult {
	const check = "llama.cpp"
	install, err := llamacpp.Find(r.LlamaCpp)
	if err != nil {
		return []checkResult{{check, broken, err.Error()}}
	}
	report, err := install.Inspect(ctx)
	if err != nil {
		return []checkResult{{check, broken, err.Error()}}
	}
	results := []checkResult{{check, healthy, fmt.Sprintf("%s, version %s, using %s",
		install.Server, report.Version, strings.Join(slices.Concat(report.GPUs, report.CPUFeatures), ", "))}}
	for _, warning := range []string{app.GPUWarning(ctx, r), install.SpeedWarning(report)} {
		if warning != "" {
			results = append(results, checkResult{check, degraded, warning})
		}
	}
	return results
}

func checkHub(ctx context.Context) checkResult {
	config := hub.ConfigFromEnv()
	if _, err := (checkpoint.Places{Hub: hub.New(config)}).Open(ctx, checkpoint.Origin{Repo: demoModel}); err != nil {
		return checkResult{"hub", degraded, err.Error() + " (folders, GGUF files and endpoints work without it)"}
	}
	return checkResult{"hub", healthy, config.Endpoint + " serves " + demoModel}
}

func (c *cli) checkServer(ctx context.Context) checkResult {
	server, err := c.connect()
	if err == nil {
		_, err = server.Leaderboard(ctx, nil)
	}
	switch {
	case err == nil:
		return checkResult{"server", healthy, "running at " + server.URL}
	case fault.Is(err, client.Unreachable) && os.Getenv("GAUNTLET_URL") == "":
		return checkResult{"server", healthy, "not running; `gauntlet serve` or `gauntlet demo` starts it"}
	default:
		return checkResult{"server", broken, err.Error()}
	}
}
