package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
)

var linkTerms = fmt.Sprintf("It works once, within %.0f minutes.", account.LinkLife.Minutes())

func (c *cli) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Print a one-time link that signs a browser in to the console",
		Long:  "The link acts as the key that commands use, but does not contain it. " + linkTerms,
	}
	return c.remote(cmd, func(ctx context.Context, server client.Client, _ []string) error {
		link, err := server.SignInLink(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintln(c.stderr, "Open this link to sign in.", linkTerms)
		return c.print(link, func(w io.Writer) { fmt.Fprintln(w, link.URL) })
	})
}
