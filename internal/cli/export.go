package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/export"
)

// exported is what --json prints of a file.
type exported struct {
	File string `json:"file"`
	Rows int64  `json:"rows"`
}

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write out the votes, or the pairs among them to train on",
		Long: "It writes the rated votes, oldest first, with a pseudonym for each voter. `votes` is JSON Lines in LMArena's layout,\n" +
			"`csv` is the same without text, and `pairs` is prompt, chosen and rejected for TRL.",
		Example: "  gauntlet export -o votes.jsonl\n  gauntlet export --format pairs --since 2026-03-01 -o pairs.jsonl",
	}
	flags := cmd.Flags()
	output := addExportOutput(cmd)
	format := flags.String("format", "", "the `format`: votes, csv or pairs (default votes, or csv for a file so named)")
	filters := exportFilters(cmd)
	return c.remote(cmd, func(ctx context.Context, server client.Client, _ []string) error {
		if *format == "" && filepath.Ext(strings.TrimSuffix(*output, ".gz")) == ".csv" {
			*format = string(export.FormatCSV)
		}
		query := filters()
		query.Set("format", *format)
		stream, err := server.Export(ctx, query)
		if err != nil {
			return err
		}
		defer stream.Close()

		var header lineCount
		if export.Format(*format) == export.FormatCSV {
			header = 1
		}
		return c.writeExport(stream, *output, header, "`gauntlet voters` lists the apps and their voters.")
	})
}

func addExportOutput(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("output", "o", "", "write this `file`, whole or not at all, and gzipped if it ends in .gz")
}

// writeExport copies a stream to a file or to standard output, and says how many rows it had.
func (c *cli) writeExport(stream io.Reader, output string, header lineCount, ifEmpty string) (err error) {
	rows, toFile := -header, output != "" && output != "-"
	if counted := io.TeeReader(stream, &rows); toFile {
		err = saveExport(output, counted)
	} else {
		err = streamExport(private(c.stdout), counted)
	}
	switch {
	case err != nil:
		return err
	case toFile && c.json:
		return c.printJSON(exported{output, int64(rows)})
	case rows == 0:
		fmt.Fprintln(c.stderr, "There was nothing to export.", ifEmpty)
	case toFile:
		fmt.Fprintf(c.stderr, "Wrote %d rows to %s\n", rows, output)
	}
	return nil
}

// exportFilters adds the flags that the route takes under like names, and returns a function that reads them.
func exportFilters(cmd *cobra.Command) func() url.Values {
	flags := cmd.Flags()
	texts := map[string]*string{
		"since":      flags.String("since", "", "only votes cast on or after this `day`, as in 2026-03-28, or RFC 3339 time"),
		"until":      flags.String("until", "", "only votes cast on or before this `day`, or before this time"),
		"submission": flags.String("submission", "", "only battles with this `id` on either side"),
		"against":    flags.String("against", "", "only battles with this `id` on the other side"),
		"source":     flags.String("source", "", "only votes of this `kind`: ballot, swipe or import"),
		"voter":      flags.String("voter", "", "only the votes of the voter with this `name`"),
	}
	lists := map[string]*[]string{
		"app":     flags.StringSlice("app", nil, "only the votes from these `apps`"),
		"not_app": flags.StringSlice("not-app", nil, "no votes from these `apps`, such as (visitors) or (import)"),
	}
	switches := map[string]*bool{
		"has_text":     flags.Bool("has-text", false, "no votes whose text was never there, or is gone"),
		"newest_first": flags.Bool("newest-first", false, "start with the latest vote"),
		"name_voters":  flags.Bool("name-voters", false, "give APP/VOTER instead of a pseudonym"),
		"counts":       flags.Bool("counts", false, "give each row a count, instead of repeating an imported row that stands for several votes"),
	}
	limit := flags.Int("limit", 0, "stop after this `number` of rows")
	return func() url.Values {
		query := url.Values{"limit": {strconv.Itoa(*limit)}}
		for name, value := range texts {
			query.Set(name, *value)
		}
		for name, value := range lists {
			query.Set(name, strings.Join(*value, ","))
		}
		for name, value := range switches {
			query.Set(name, strconv.FormatBool(*value))
		}
		return query
	}
}

type lineCount int64

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// streamExport copies to where nothing can be taken back, so it marks an export that breaks off.
func streamExport(w io.Writer, stream io.Reader) error {
	_, err := io.Copy(w, stream)
	if err != nil {
		fmt.Fprint(w, export.BrokenOff)
	}
	return err
}

// saveExport replaces a file, and gzips it if its name says so.
func saveExport(path string, stream io.Reader) error {
	zipped := strings.HasSuffix(path, ".gz")
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one, or leave out -o to write to standard output", path)
	}
	target, _ := filepath.EvalSymlinks(path) // it need not exist yet
	return writeWhole(cmp.Or(target, path), os.Rename, func(file io.Writer) error {
		if !zipped {
			_, err := io.Copy(file, stream)
			return err
		}
		packer := gzip.NewWriter(file)
		_, err := io.Copy(packer, stream)
		return cmp.Or(err, packer.Close())
	})
}
