package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/platform/account"
)

func (c *cli) keysCommand() *cobra.Command {
	keys := c.remote(&cobra.Command{Use: "keys", Short: "Make, list and revoke keys"}, c.listKeys)
	keys.AddCommand(
		c.createKeyCommand(),
		c.remote(&cobra.Command{Use: "list", Short: "List the keys that are not revoked"}, c.listKeys),
		c.remote(&cobra.Command{Use: "revoke ID", Short: "Revoke a key at once"}, c.revokeKey),
	)
	return keys
}

func (c *cli) createKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create OWNER", Short: "Make a key and print it, this once"}
	role := cmd.Flags().String("role", string(account.Developer), "admin; developer, who submits; app, which runs battles; or voter, who only votes in the console")
	internal := cmd.Flags().Bool("internal", false, "mark its submissions is_internal_developer")
	rate := limitFlag(cmd, "requests-per-minute", "the key's rate")
	daily := limitFlag(cmd, "submissions-per-day", "its owner's submissions in 24 hours")
	active := limitFlag(cmd, "active-submissions", "its owner's submissions that are pending or deployed")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		key, err := server.CreateKey(ctx, account.NewKey{
			Owner: args[0], Role: account.Role(*role), Internal: *internal,
			Overrides: account.Overrides{RequestsPerMinute: rate(), SubmissionsPerDay: daily(), ActiveSubmissions: active()},
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(c.stderr, "Made %s for %s, with the role %s in the arena %s. Keep it now: it cannot be shown again.\n", key.ID, key.Owner, key.Role, key.Arena)
		return c.print(key, func(w io.Writer) { fmt.Fprintln(w, key.Secret) })
	})
}

// limitFlag adds a flag, and returns its reader, which gives nil if the flag was left out.
func limitFlag(cmd *cobra.Command, name, what string) func() *int {
	limit := cmd.Flags().Int(name, 0, "a limit on "+what+", in place of the server's; 0 means none")
	return func() *int {
		if !cmd.Flags().Changed(name) {
			return nil
		}
		return limit
	}
}

func (c *cli) listKeys(ctx context.Context, server client.Client, _ []string) error {
	keys, err := server.Keys(ctx)
	slices.SortFunc(keys, account.NewestFirst)
	return c.show(rows[account.Key]{keys}, err, func(w io.Writer) {
		fmt.Fprintln(w, "ID\tOWNER\tROLE\tARENA\tMADE")
		for _, key := range keys {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", key.ID, key.Owner, key.Role, key.Arena, key.CreatedAt.Local().Format(time.DateTime))
		}
	})
}

func (c *cli) revokeKey(ctx context.Context, server client.Client, args []string) error {
	revoked, err := server.RevokeKey(ctx, account.KeyID(args[0]))
	return c.show(revoked, err, func(w io.Writer) { fmt.Fprintf(w, "%s is revoked\n", revoked.ID) })
}
