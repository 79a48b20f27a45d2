package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gauntlet/internal/client"
	"gauntlet/internal/evaluation/character"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/web"
)

func (c *cli) charactersCommand() *cobra.Command {
	characters := c.remote(&cobra.Command{Use: "characters", Short: "List, import and delete the characters that people chat with"}, c.listCharacters)
	characters.AddCommand(
		c.remote(&cobra.Command{Use: "list", Short: "List the characters"}, c.listCharacters),
		c.remote(&cobra.Command{
			Use:   "import FILE...",
			Short: "Import character cards: JSON, PNG or CHARX",
			Long:  "A bad file does not stop the others, and importing a card again adds nothing.",
			Args:  cobra.MinimumNArgs(1),
		}, c.importCharacters),
		c.remote(&cobra.Command{Use: "delete ID", Short: "Delete a character of yours"}, c.deleteCharacter),
	)
	return characters
}

func (c *cli) listCharacters(ctx context.Context, server client.Client, _ []string) error {
	characters, err := server.Characters(ctx)
	if err != nil {
		return err
	}
	return c.printCharacters(characters)
}

func (c *cli) printCharacters(characters []character.Character) error {
	return c.print(rows[character.Character]{characters}, func(w io.Writer) {
		fmt.Fprintln(w, "ID\tNAME\tOWNER\tTAGLINE")
		for _, one := range characters {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", one.ID, inert(one.Name), cmp.Or(one.Owner, "-"), inert(one.Tagline))
		}
	})
}

func (c *cli) importCharacters(ctx context.Context, server client.Client, paths []string) error {
	var imported []character.Character
	var failures []error
	for _, path := range paths {
		one, err := importCharacter(ctx, server, path)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", path, err))
			if blamesTheFile(err) {
				continue
			}
			break
		}
		imported = append(imported, one)
		for _, note := range one.Notes {
			fmt.Fprintf(c.stderr, "%s: %s\n", path, inert(note))
		}
	}
	if imported != nil {
		failures = append(failures, c.printCharacters(imported))
	}
	return errors.Join(failures...)
}

func importCharacter(ctx context.Context, server client.Client, path string) (character.Character, error) {
	file, err := readCard(path)
	if _, refused := errors.AsType[*fault.Error](err); refused {
		return character.Character{}, err
	}
	if err == nil && len(file) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return character.Character{}, fault.New(fault.Invalid, "unreadable_file", "cannot read it (%v)", cmp.Or(errors.Unwrap(err), err)).
			WithHint("name a card's file")
	}
	return server.ImportCharacter(ctx, file)
}

// readCard leaves out a large archive's unused pictures, so that they are not sent.
func readCard(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return character.LoadCard(f)
}

// blamesTheFile reports whether another file might fare better.
func blamesTheFile(err error) bool {
	if problem, ok := errors.AsType[*web.ProblemDetails](err); ok {
		return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, problem.Status)
	}
	return fault.Is(err, "unreadable_file") || fault.Is(err, "invalid_card") || fault.Is(err, "card_too_large")
}

func (c *cli) deleteCharacter(ctx context.Context, server client.Client, args []string) error {
	deleted, err := server.DeleteCharacter(ctx, character.ID(args[0]))
	return c.show(deleted, err, func(w io.Writer) { fmt.Fprintf(w, "%s is deleted\n", deleted.ID) })
}
