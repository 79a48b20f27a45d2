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
	healthy health = "ok"
	wanting health = "warning" // Gauntlet works, but less well
	broken  health = "problem"
)

type finding struct {
	Check  string `json:"check"`
	Health health `json:"health"`
	Detail string `json:"detail"`
}

// lowDisk is about what the demo and llama.cpp take together.
const lowDisk = 2e9

func (c *cli) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Say what this machine lacks, and how to get it"}
	return c.local(cmd, func(ctx context.Context, _ []string) error {
		findings := c.examine(ctx)
		err := c.print(rows[finding]{findings}, func(w io.Writer) {
			for _, f := range findings {
				fmt.Fprintf(w, "%s\t%s\t%s\n", f.Health, f.Check, f.Detail)
			}
		})
		if slices.ContainsFunc(findings, func(f finding) bool { return f.Health == broken }) {
			return errors.New("this machine is not ready: mend each problem above")
		}
		return err
	})
}

func (c *cli) examine(ctx context.Context) []finding {
	s, err := c.serverSettings(settings.Default())
	if err != nil {
		return []finding{{"settings", broken, err.Error()}}
	}
	findings := []finding{{"settings", healthy, "valid"}, examineFolder(s.Server)}
	if s.Runtime.Kind == settings.ProcessRuntime {
		findings = append(append(findings, examineMachine(ctx, s)...), examineHub(ctx))
	}
	if s.Runtime.Kind == settings.KServeRuntime {
		findings = append(append(findings, examineClusters(ctx, s)...), examineHub(ctx))
	}
	return append(findings, c.examineServer(ctx))
}

func examineFolder(s settings.Server) finding {
	const check = "data folder"
	dir, err := s.DataDir()
	if err != nil {
		return finding{check, broken, err.Error()}
	}
	nearest := dir // the folder is made on the first start, so its nearest parent decides
	for _, err := os.Stat(nearest); err != nil && nearest != "/"; _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	var disk unix.Statfs_t
	if err := errors.Join(unix.Access(nearest+"/", unix.W_OK), unix.Statfs(nearest, &disk)); err != nil {
		return finding{check, broken, fmt.Sprintf("cannot write to %s (%v): choose another with --data", dir, err)}
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < lowDisk {
		return finding{check, wanting, fmt.Sprintf("%s has only %s free: make room, or choose another with --data", dir, humanize.Bytes(free))}
	}
	return finding{check, healthy, fmt.Sprintf("%s, with %s free", dir, humanize.Bytes(free))}
}

func examineClusters(ctx context.Context, s settings.Settings) []finding {
	findings := []finding{examineStore(ctx, "store", s.Storage.Store)}
	for _, name := range s.ClusterNames() {
		cluster, err := app.Connect(s, name, "doctor")
		if err == nil {
			err = cluster.Check(ctx)
		}
		findings = append(findings, outcome("cluster "+name, err, "it has KServe, and grants every right that Gauntlet needs"))
		if own := s.Clusters[name].Storage; own.URL != "" {
			findings = append(findings, examineStore(ctx, "store of "+name, own))
		}
	}
	return findings
}

func examineStore(ctx context.Context, check string, s settings.Store) finding {
	folder, err := blob.Open(s.Config())
	if err == nil {
		_, err = folder.Folders(ctx)
	}
	return outcome(check, err, s.URL+" answers")
}

func outcome(check string, err error, otherwise string) finding {
	if err != nil {
		return finding{check, broken, err.Error()}
	}
	return finding{check, healthy, otherwise}
}

func examineMachine(ctx context.Context, s settings.Settings) (findings []finding) {
	r := s.Runtime
	if r.Engine == engine.LlamaCpp {
		findings = examineLlamaCpp(ctx, r.LlamaCpp)
	} else if program, err := vllm.Find(r.VLLM); err != nil {
		findings = []finding{{"vllm", broken, err.Error()}}
	} else {
		findings = []finding{{"vllm", healthy, program + "; Gauntlet's flags are checked against version " + vllm.Version}}
	}
	target, err := app.Target(ctx, s)
	if err != nil && err.Error() != findings[0].Detail {
		findings = append(findings, finding{"hardware", broken, err.Error()})
	}
	for _, d := range target.Hardware {
		findings = append(findings, finding{"hardware", healthy, fmt.Sprintf("%s: %s", d.ID, hardware.Pool{d})})
	}
	return findings
}

func examineLlamaCpp(ctx context.Context, configured string) []finding {
	const check = "llama.cpp"
	install, err := llamacpp.Find(configured)
	if err != nil {
		return []finding{{check, broken, err.Error()}}
	}
	report, err := install.Inspect(ctx)
	if err != nil {
		return []finding{{check, broken, err.Error()}}
	}
	findings := []finding{{check, healthy, fmt.Sprintf("%s, version %s, using %s",
		install.Server, report.Version, strings.Join(slices.Concat(report.GPUs, report.CPUFeatures), ", "))}}
	if report.LacksAVX2 {
		findings = append(findings, finding{check, wanting, "it was built without AVX2, which this processor has, and runs at about half the speed: " +
			"put a build from " + llamacpp.ReleasesURL + " or Homebrew on PATH"})
	}
	return findings
}

func examineHub(ctx context.Context) finding {
	config := hub.ConfigFromEnv()
	if _, err := (checkpoint.Places{Hub: hub.New(config)}).Open(ctx, checkpoint.Origin{Repo: demoModel}); err != nil {
		return finding{"hub", wanting, err.Error() + " (folders, GGUF files and endpoints work without it)"}
	}
	return finding{"hub", healthy, config.Endpoint + " serves " + demoModel}
}

func (c *cli) examineServer(ctx context.Context) finding {
	server, err := c.connect()
	if err == nil {
		_, err = server.Leaderboard(ctx, nil)
	}
	switch {
	case err == nil:
		return finding{"server", healthy, "running at " + server.URL}
	case fault.Is(err, client.Unreachable) && os.Getenv("GAUNTLET_URL") == "":
		return finding{"server", healthy, "not running; `gauntlet serve` or `gauntlet demo` starts it"}
	default:
		return finding{"server", broken, err.Error()}
	}
}
