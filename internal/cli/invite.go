package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/comparison"
	"gauntlet/internal/platform/account"
)

func (c *cli) inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "invite [COMPARISON [NAME...]]", Short: "Make links that let people vote, and print them, this once", Args: cobra.ArbitraryArgs,
		Long: "Each person votes on that comparison's stored replies, and sees nothing else.\n" +
			"With no comparison, an admin makes links for the arena's live battles.",
	}
	names := cmd.Flags().StringSlice("name", nil, "make a link for this `person`; repeat it, or use commas")
	count := cmd.Flags().Int("count", 0, "make this many links with no name")
	address := cmd.Flags().String("public-url", "", "the `address` at which those invited reach the server, if it is not the one that you use")
	cmd.AddCommand(
		c.remote(&cobra.Command{Use: "list [COMPARISON]", Short: "List the invitations, with their votes", Args: cobra.MaximumNArgs(1)}, c.listInvitations),
		c.revokeInvitationCommand(),
	)
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		public, err := url.Parse(cmp.Or(*address, server.URL))
		if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" || *address != "" && strings.Trim(public.Path, "/") != "" {
			return errors.New("--public-url must be an address that starts with http:// or https:// and has no path, as in https://gauntlet.example.com")
		}
		if len(args) > 0 && !strings.HasPrefix(args[0], "cmp-") {
			return fmt.Errorf("%q is not a comparison's id: put one from `gauntlet comparisons` before the names, or use --name for the arena's live battles", args[0])
		}
		made, err := server.Invite(ctx, comparisonIn(args), comparison.Guests{Names: append(*names, args[min(1, len(args)):]...), Count: *count})
		if err != nil {
			return err
		}
		for i := range made {
			if link, err := url.Parse(made[i].URL); err == nil {
				link.Scheme, link.Host = public.Scheme, public.Host
				made[i].URL = link.String()
			}
		}
		fmt.Fprintln(c.stderr, "Send each person a link of their own. Keep the links now: they cannot be shown again.")
		if host := public.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
			fmt.Fprintf(c.stderr, "They open only on this machine. Others need a proxy, a tunnel or `gauntlet serve --listen`.\n"+
				"Put that address in place of %s://%s, or give it as --public-url.\n", public.Scheme, public.Host)
		}
		return c.print(rows[comparison.Invitation]{made}, func(w io.Writer) {
			for _, i := range made {
				fmt.Fprintf(w, "%s\t%s\n", cmp.Or(i.Name, string(i.ID)), i.URL)
			}
		})
	})
}

// comparisonIn returns the first argument, or nothing for the arena.
func comparisonIn(args []string) comparison.ID {
	if len(args) == 0 {
		return ""
	}
	return comparison.ID(args[0])
}

func (c *cli) listInvitations(ctx context.Context, server client.Client, args []string) error {
	all, err := server.Invitations(ctx, comparisonIn(args))
	return c.show(rows[comparison.Invitation]{all}, err, func(w io.Writer) {
		fmt.Fprintln(w, "ID\tNAME\tVOTES\tLINK\tMADE")
		for _, i := range all {
			state := "works"
			if i.Revoked {
				state = "revoked"
			}
			fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\n", i.ID, cmp.Or(i.Name, "-"), i.Votes, state, i.CreatedAt.Local().Format(time.DateTime))
		}
	})
}

func (c *cli) revokeInvitationCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "End a link and its sessions at once; its votes stay"}
	remove := cmd.Flags().Bool("remove-votes", false, "also take its votes out of the results")
	return c.remote(cmd, func(ctx context.Context, server client.Client, args []string) error {
		revoked, err := server.RevokeInvitation(ctx, account.InvitationID(args[0]), *remove)
		return c.show(revoked, err, func(w io.Writer) {
			switch {
			case *remove:
				fmt.Fprintf(w, "%s is revoked, and its votes are removed\n", revoked.ID)
			case revoked.Votes > 0:
				fmt.Fprintf(w, "%s is revoked. Its votes (%d) still count: add --remove-votes to take them out\n", revoked.ID, revoked.Votes)
			default:
				fmt.Fprintf(w, "%s is revoked\n", revoked.ID)
			}
		})
	})
}
