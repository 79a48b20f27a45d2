package cli

import (
	"github.com/spf13/cobra"

	"gauntlet/internal/serving/uploader"
)

func (c *cli) uploaderCommand() *cobra.Command {
	return &cobra.Command{
		Use: uploader.Command, Hidden: true, Args: argsAsInUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return uploader.Run(cmd.Context(), c.stdout)
		},
	}
}
