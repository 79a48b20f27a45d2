package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
	"gauntlet/internal/serving/llamacpp"
)

func (c *cli) engineCommand() *cobra.Command {
	install := c.configured(&cobra.Command{
		Use:   "install",
		Short: "Install llama.cpp if it is missing, and print its folder",
		Long: "It puts the official release, or else conda-forge's build, in Gauntlet's cache, and checks that it loads.\n" +
			"A build on PATH or in the settings is only checked.",
	}, func(ctx context.Context, s settings.Settings, _ []string) error {
		found, err := c.installEngine(ctx, s.Runtime)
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

// installEngine returns a llama.cpp that works, and warns of a GPU that it leaves unused.
func (c *cli) installEngine(ctx context.Context, r settings.Runtime) (llamacpp.Install, error) {
	install, err := llamacpp.Ensure(ctx, r.LlamaCpp, c.stderr)
	if err != nil {
		return install, err
	}
	if warning := app.GPUWarning(ctx, r); warning != "" {
		fmt.Fprintln(c.stderr, "Warning:", warning)
	}
	return install, nil
}
