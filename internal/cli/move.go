package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gauntlet/internal/app"
	"gauntlet/internal/app/settings"
)

func (c *cli) moveCommand() *cobra.Command {
	return c.configured(&cobra.Command{
		Use:   "move [POSTGRES_URL]",
		Short: "Move an arena from SQLite to PostgreSQL",
		Long: "Stop the server first. The database must be empty. Everything moves or nothing does, and the SQLite file is then deleted.\n" +
			"Weights stay in the data folder. With no URL, database.url is used, which keeps the password out of your shell's history.",
		Args: cobra.MaximumNArgs(1),
	}, c.move)
}

func (c *cli) move(ctx context.Context, s settings.Settings, args []string) error {
	if len(args) > 0 {
		s.Database.URL = args[0]
	}
	tables, err := app.Move(ctx, s)
	if err != nil {
		return err
	}
	rows := map[string]int64{}
	for _, t := range tables {
		rows[t.Name] = t.Rows
	}
	fmt.Fprintln(c.stderr, "Moved. Set database.url (or GAUNTLET_DATABASE_URL) to that URL, and run `gauntlet serve` on the same data folder.")
	return c.print(rows, func(w io.Writer) {
		fmt.Fprintln(w, "TABLE\tROWS")
		for _, t := range tables {
			fmt.Fprintf(w, "%s\t%d\n", t.Name, t.Rows)
		}
	})
}
