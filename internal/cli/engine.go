package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/serving/llamacpp"
)

func (c *cli) engineCommand() *cobra.Command {
	install := c.configured(&cobra.Command{
		Use:   "install",
		Short: "Install llama.cpp if it is missing, and print its folder",
		Long: "Install llama.cpp into Gauntlet's cache with micromamba, mamba, conda or pixi, or with Homebrew,\n" +
			"or else from its official release. One that is on PATH or named in the settings is used as it is.",
	}, func(ctx context.Context, s settings.Settings, _ []string) error {
		found, err := c.installEngine(ctx, s.Runtime.LlamaCpp)
		if err != nil {
			return err
		}
		dir := filepath.Dir(found.Server)
		return c.print(struct {
			Dir string `json:"dir"`
		}{dir}, func(w io.Writer) { fmt.Fprintln(w, dir) })
	})
	engine := &cobra.Command{Use: "engine", Short: "Manage llama.cpp"}
	engine.AddCommand(install)
	return engine
}

// installEngine installs llama.cpp unless it is there already, or the settings say where it should be.
func (c *cli) installEngine(ctx context.Context, configured string) (llamacpp.Install, error) {
	if found, err := llamacpp.Find(configured); err == nil || configured != "" {
		return found, err
	}
	plan, err := llamacpp.PlanInstall()
	if err != nil {
		return llamacpp.Install{}, err
	}
	fmt.Fprintln(c.stderr, plan.Description)
	return plan.Run(ctx, c.stderr)
}
