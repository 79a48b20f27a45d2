package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/model/checkpoint/hub"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/serving/engine"
	"gauntlet/internal/serving/llamacpp"
)

func (c *cli) serveCommand() *cobra.Command {
	var profile string
	cmd := c.server(&cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long:  "The first admin key is GAUNTLET_ADMIN_KEY, or else admin.key in the data folder. Ctrl-C stops it.",
	}, settings.Default(), func(ctx context.Context, s settings.Settings) error {
		return profiled(profile, func() error { return c.serve(ctx, s) })
	})
	cmd.Flags().StringVar(&profile, "cpu-profile", "", "write a profile of the whole run to this `file`, for go tool pprof")
	return cmd
}

// profiled runs run, and writes its CPU profile to path unless that is empty.
func profiled(path string, run func() error) error {
	if path == "" {
		return run()
	}
	file, err := os.Create(path)
	if err != nil {
		return fault.New(fault.Invalid, "bad_profile_path", "cannot write the profile (%v)", err).WithHint("give --cpu-profile a file in a folder that you may write to")
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return run()
}

// server completes a command that runs a server, whose settings start from base.
func (c *cli) server(cmd *cobra.Command, base settings.Settings, run func(context.Context, settings.Settings) error) *cobra.Command {
	listen := cmd.Flags().String("listen", "", "the `address` to listen on (default "+base.Server.Listen+")")
	cmd.Args = argsAsInUse
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := c.serverSettings(base)
		if err != nil {
			return err
		}
		s.Server.Listen = cmp.Or(*listen, s.Server.Listen)
		return run(cmd.Context(), s)
	}
	return cmd
}

func (c *cli) open(ctx context.Context, s settings.Settings, scope app.Scope) (*app.App, error) {
	return app.Open(ctx, s, app.Environment{AdminKey: givenAdminKey(), Hub: hub.ConfigFromEnv(), Log: s.Server.Logger(c.stderr), Scope: scope})
}

// ballast makes collections rare in a small heap, where they would delay over one request in a hundred. It is never touched.
const ballast = 32 << 20

func (c *cli) serve(ctx context.Context, s settings.Settings) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	server, err := c.open(ctx, s, app.Everything)
	if err != nil {
		return err
	}
	say := func(line string) { fmt.Fprintln(c.stderr, line) }
	if log := s.Server.Logger(c.stderr); s.Server.LogFormat == settings.JSONLog {
		say = func(line string) { log.Info(line) }
	}
	say(fmt.Sprintf("Gauntlet is listening on %s, with its data in %s", server.URL, server.Folder))
	if server.AdminKey == "" {
		say("It has joined other replicas, whose admin key stands")
	} else if givenAdminKey() == "" {
		say("The admin key is in " + server.Folder.AdminKeyPath())
	}
	if _, err := llamacpp.Find(s.Runtime.LlamaCpp); err != nil && s.Runtime.Kind == settings.ProcessRuntime && s.Runtime.Engine == engine.LlamaCpp {
		say("Only endpoints can be deployed for now, because " + err.Error())
	}
	return server.Run(ctx)
}
