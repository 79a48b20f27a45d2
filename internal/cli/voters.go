package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/arena"
	"gauntlet/internal/evaluation/battle"
	"gauntlet/internal/web/api"
)

func (c *cli) votersCommand() *cobra.Command {
	voters := &cobra.Command{Use: "voters", Short: "List the voters, the busiest first"}
	app := voters.Flags().String("app", "", "only the voters of this `app`")
	c.remote(voters, func(ctx context.Context, server client.Client, _ []string) error {
		all, err := server.Voters(ctx, *app)
		return c.show(rows[battle.VoterCount]{all}, err, func(w io.Writer) {
			fmt.Fprintln(w, "APP\tVOTER\tVOTES")
			for _, v := range all {
				fmt.Fprintf(w, "%s\t%s\t%d\n", v.App, v.Name, v.Votes)
			}
		})
	})
	voters.AddCommand(
		c.voterCommand("void", "Take a voter's votes out of the ratings and the open trials", "Voided %d votes", client.Client.Void),
		c.voterCommand("forget", "Delete a voter's conversations; their votes stay", "Deleted %d conversations", client.Client.Forget),
	)
	return voters
}

func (c *cli) voterCommand(verb, short, done string, act func(client.Client, context.Context, arena.Voter) (api.Affected, error)) *cobra.Command {
	return c.remote(&cobra.Command{Use: verb + " APP VOTER", Short: short}, func(ctx context.Context, server client.Client, args []string) error {
		affected, err := act(server, ctx, arena.Voter{App: args[0], Name: args[1]})
		if err != nil {
			return err
		}
		if affected.Count == 0 {
			fmt.Fprintln(c.stderr, "There was nothing to "+verb+". `gauntlet voters` lists the apps and their voters.")
		}
		return c.print(affected, func(w io.Writer) { fmt.Fprintf(w, done+"\n", affected.Count) })
	})
}
