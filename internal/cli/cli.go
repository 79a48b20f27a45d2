// Package cli is the gauntlet command. Data goes to standard output and progress
// to standard error; a failure exits non-zero with its cause and the next step.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/client"
	"gauntlet/internal/platform/child"
)

// The exit codes, besides 0.
const (
	exitFailed      = 1
	exitNotDeployed = 2
	exitTimedOut    = 3
	exitWorse       = 4
	exitEven        = 5
	exitNoTrial     = 6
	exitUnreliable  = 7
	exitInterrupted = 130
)

// exitError is a failure with an exit code of its own.
type exitError struct {
	error
	code int
}

// cli is one invocation.
type cli struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	config, data, arena string // the flags that every command takes
	json                bool
}

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	child.Main()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	c := &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	err := c.root().ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	fmt.Fprintln(c.stderr, "gauntlet:", err)
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailed
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "gauntlet",
		Short:         "Find out which of your chat models people prefer",
		Long:          "Gauntlet deploys chat models, shows them to people in blind battles, and rates them.\nNew here? Run `gauntlet demo`.",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&c.config, "config", "", "the settings `file` (or GAUNTLET_CONFIG)")
	root.PersistentFlags().StringVar(&c.data, "data", "", "the server's data `folder` (default ~/.local/share/gauntlet)")
	root.PersistentFlags().StringVar(&c.arena, "arena", "", "as an operator, work in the arena of this `name` (or GAUNTLET_ARENA)")
	// A command's Long adds to its Short, so help shows both.
	root.SetHelpTemplate("{{.Short}}.\n\n{{with .Long}}{{.}}\n\n{{end}}{{.UsageString}}")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Run a server", c.serverWide(c.demoCommand()), c.serverWide(c.serveCommand()))
	group("Compare", c.compareCommand(), c.comparisonsCommand())
	group("Submit and read", c.checkCommand(), c.submitCommand(), c.listCommand(), c.showCommand(), c.logsCommand(),
		c.waitCommand(), c.chatCommand(), c.safetyCommand(), c.leaderboardCommand())
	group("Change a submission", c.deactivateCommand(), c.redeployCommand(), c.teardownCommand(), c.resubmitCommand(), c.promoteCommand(), c.evaluateCommand())
	group("Models", c.inspectCommand(), c.quantizeCommand())
	group("Votes", c.rateCommand(), c.exportCommand(), c.importCommand(), c.inviteCommand(), c.votersCommand(), c.rewardCommand(), c.simulateCommand())
	group("Operate", c.loginCommand(), c.arenasCommand(), c.keysCommand(), c.charactersCommand(), c.engineCommand(), c.doctorCommand(),
		c.serverWide(c.backupCommand()), c.serverWide(c.restoreCommand()), c.serverWide(c.moveCommand()))
	root.AddCommand(c.uploaderCommand())
	c.complete(root)
	return root
}

// release is the version that `make release` stamps.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// argsAsInUse accepts exactly the arguments that the command's Use line names.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	if want := strings.Fields(cmd.Use)[1:]; len(args) != len(want) {
		return fmt.Errorf("`%s` takes %s: see `%[1]s --help`", cmd.CommandPath(), cmp.Or(strings.Join(want, " "), "no arguments"))
	}
	return nil
}

// settings returns the defaults under the file, the environment and the flags.
func (c *cli) settings() (settings.Settings, error) {
	return c.withFlags(settings.Load(settings.Default(), c.configPath(), os.Environ()))
}

// serverSettings also checks the secrets, and starts from base.
func (c *cli) serverSettings(base settings.Settings) (settings.Settings, error) {
	return c.withFlags(settings.LoadToServe(base, c.configPath(), os.Environ()))
}

func (c *cli) configPath() string { return cmp.Or(c.config, os.Getenv("GAUNTLET_CONFIG")) }

func (c *cli) withFlags(s settings.Settings, err error) (settings.Settings, error) {
	s.Server.Data = cmp.Or(c.data, s.Server.Data)
	return s, err
}

// connect finds the server through GAUNTLET_URL and GAUNTLET_KEY, or else through
// its data folder. The folder's admin key goes to no server but the folder's own.
func (c *cli) connect() (client.Client, error) {
	s, err := c.settings()
	if err != nil {
		return client.Client{}, err
	}
	dir, _ := s.Server.DataDir() // with no folder there is no local server
	folder := app.Folder(dir)
	if c.data == "" && folder.Demo().StartedAt().After(folder.StartedAt()) {
		folder = folder.Demo()
	}
	server := client.Client{
		URL:   strings.TrimRight(cmp.Or(os.Getenv("GAUNTLET_URL"), folder.URL(), "http://"+s.Server.Listen), "/"),
		Key:   strings.TrimSpace(os.Getenv("GAUNTLET_KEY")),
		Arena: c.chosenArena(),
	}
	if server.Key == "" && server.URL == folder.URL() {
		server.Key = cmp.Or(folder.AdminKey(), givenAdminKey())
	}
	return server, nil
}

func givenAdminKey() string { return strings.TrimSpace(os.Getenv("GAUNTLET_ADMIN_KEY")) }

// remote completes a command that calls the server and prints data.
func (c *cli) remote(cmd *cobra.Command, run func(ctx context.Context, server client.Client, args []string) error) *cobra.Command {
	return c.local(cmd, func(ctx context.Context, args []string) error {
		server, err := c.connect()
		if err != nil {
			return err
		}
		return run(ctx, server, args)
	})
}

// configured completes a command that reads the settings and prints data.
func (c *cli) configured(cmd *cobra.Command, run func(ctx context.Context, s settings.Settings, args []string) error) *cobra.Command {
	return c.local(cmd, func(ctx context.Context, args []string) error {
		s, err := c.settings()
		if err != nil {
			return err
		}
		return run(ctx, s, args)
	})
}

// local completes a command that prints data.
func (c *cli) local(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = argsAsInUse
	}
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) }
	return cmd
}
