package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// print writes data as JSON if --json was given, and otherwise as plain writes it.
// Tabs in plain's text line up as columns.
func (c *cli) print(data any, plain func(w io.Writer)) error {
	if c.json {
		return c.printJSON(data)
	}
	columns := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	plain(columns)
	return columns.Flush()
}

// show is [cli.print] for the result of a call, unless the call failed.
func (c *cli) show(data any, err error, plain func(w io.Writer)) error {
	if err != nil {
		return err
	}
	return c.print(data, plain)
}

func (c *cli) printJSON(data any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

// rows is the JSON of a whole list.
type rows[T any] struct {
	Rows []T `json:"rows"`
}

// orDash formats a measure, or shows that there is none.
func orDash[T any](format string, value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, *value)
}

// inert keeps a model's text from steering the terminal.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text)
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
