package character

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"gauntlet/internal/evaluation/character/card"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// MaxPerOwner is the most characters that one owner may have, unless an admin adds them.
const MaxPerOwner = 200

// Catalog is a server's characters. Every arena has the built-in ones, and whoever may see an arena may read all of its own.
type Catalog struct{ DB *store.DB }

var errNotFound = fault.New(fault.NotFound, "character_not_found", "no character has that id").
	WithHint("`gauntlet characters list` shows the ids")

// List returns up to limit characters after the given one, which need not exist any more:
// the built-in ones, and then the others in order of id, which starts with the name.
func (catalog Catalog) List(ctx context.Context, in account.Arena, after ID, limit int) ([]Character, error) {
	characters := []Character{}
	if i := builtInIndex(after); i >= 0 || after == "" {
		characters, after = append(characters, builtIn[i+1:]...), ""
	}
	if len(characters) >= limit {
		return characters[:limit], nil
	}
	rows, err := catalog.DB.ListCharacters(ctx, query.ListCharactersParams{Arena: string(in), After: clean(string(after)), RowLimit: int32(limit - len(characters))})
	for _, row := range rows {
		characters = append(characters, characterOf(row))
	}
	return characters, err
}

// Get returns one character.
func (catalog Catalog) Get(ctx context.Context, in account.Arena, id ID) (Character, error) {
	if i := builtInIndex(id); i >= 0 {
		return builtIn[i], nil
	}
	row, err := catalog.DB.GetCharacter(ctx, query.GetCharacterParams{Arena: string(in), ID: clean(string(id))})
	if store.Absent(err) {
		return Character{}, errNotFound
	}
	return characterOf(row), err
}

// Picture returns a character's picture as a small square JPEG.
func (catalog Catalog) Picture(ctx context.Context, in account.Arena, id ID) ([]byte, error) {
	picture, err := catalog.DB.CharacterPicture(ctx, query.CharacterPictureParams{Arena: string(in), ID: clean(string(id))})
	if store.Absent(err) {
		return nil, fault.New(fault.NotFound, "picture_not_found", "no character with that id has a picture").
			WithHint("ask only for those whose has_picture is true")
	}
	return picture, err
}

// Create adds a character that the caller wrote. The same draft again gives the same character.
func (catalog Catalog) Create(ctx context.Context, caller account.Caller, draft Draft) (Character, error) {
	if err := caller.Require(account.Developer, account.App); err != nil {
		return Character{}, err
	}
	c, err := draft.character()
	if err != nil {
		return Character{}, err
	}
	return catalog.add(ctx, caller, c, nil)
}

// Import adds the character in a card's file. The same texts from the same owner
// give the same character, which takes the new file's picture if that has one.
func (catalog Catalog) Import(ctx context.Context, caller account.Caller, file []byte) (Character, error) {
	if err := caller.Require(account.Developer, account.App); err != nil {
		return Character{}, err
	}
	read, err := card.Read(file)
	if err != nil {
		return Character{}, err
	}
	c, err := fromCard(read)
	if err != nil {
		return Character{}, err
	}
	if read.Picture == nil {
		return catalog.add(ctx, caller, c, nil)
	}
	picture, note, err := thumbnail(ctx, read.Picture)
	if err != nil {
		return Character{}, err
	}
	if note != "" {
		c.Notes = append(c.Notes, note)
	}
	return catalog.add(ctx, caller, c, picture)
}

func (catalog Catalog) add(ctx context.Context, caller account.Caller, c Character, picture []byte) (added Character, err error) {
	c.Owner, c.HasPicture = caller.Owner, picture != nil
	c.ID = c.identify(caller.Arena)
	err = catalog.DB.Write(ctx, func(tx store.Tx) error {
		if err := tx.Lock(ctx, store.Characters); err != nil {
			return err
		}
		others, err := tx.CountOtherCharacters(ctx, query.CountOtherCharactersParams{Arena: string(caller.Arena), Owner: c.Owner, ID: string(c.ID)})
		if err != nil {
			return err
		}
		if others >= MaxPerOwner && caller.Role != account.Admin {
			return fault.New(fault.Conflict, "too_many_characters", "%s has reached the limit of %d characters", c.Owner, MaxPerOwner).
				WithHint("delete one first")
		}
		row, err := tx.PutCharacter(ctx, c.row(caller.Arena))
		if added = characterOf(row); err != nil || picture == nil {
			return err
		}
		return tx.PutCharacterPicture(ctx, query.PutCharacterPictureParams{CharacterID: row.ID, Jpeg: picture})
	})
	return added, err
}

// Delete removes a character and its picture. Conversations that began with it go on.
func (catalog Catalog) Delete(ctx context.Context, caller account.Caller, id ID) error {
	if err := caller.Require(account.Developer, account.App); err != nil {
		return err
	}
	c, err := catalog.Get(ctx, caller.Arena, id)
	switch {
	case err != nil:
		return err
	case c.Owner == "":
		return fault.New(fault.Conflict, "character_built_in", "%s ships with Gauntlet, and cannot be deleted", c.Name)
	case !c.DeletableBy(caller):
		return fault.New(fault.Forbidden, "not_owner", "%s belongs to %s", c.ID, caller.NameFor(c.Owner)).WithHint("ask them, or an admin")
	}
	return catalog.DB.Write(ctx, func(tx store.Tx) error { return tx.DeleteCharacter(ctx, string(c.ID)) })
}

// DeletableBy reports whether [Catalog.Delete] would let the caller delete c.
func (c Character) DeletableBy(caller account.Caller) bool {
	return c.Owner != "" && (caller.Role == account.Admin || caller.Owner == c.Owner)
}

// identify returns the name in a form fit for an address, and a digest of the owner and the texts.
func (c Character) identify(in account.Arena) ID {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", in.Qualify(c.Owner))
	for _, f := range c.fields() {
		fmt.Fprintf(digest, "%q", *f.text)
	}
	words := strings.FieldsFunc(strings.ToLower(c.Name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	slug := cmp.Or(strings.Join(words, "-"), "character")
	return ID(fmt.Sprintf("%s-%x", strings.TrimSuffix(slug[:min(len(slug), 32)], "-"), digest.Sum(nil)[:8]))
}

func (c Character) row(in account.Arena) query.PutCharacterParams {
	return query.PutCharacterParams{
		ID: string(c.ID), Arena: string(in), Owner: c.Owner, Name: c.Name, Nickname: c.Nickname, Tagline: c.Tagline, Persona: c.Persona, Scenario: c.Scenario,
		Greeting: c.Greeting, Examples: c.Examples, Notes: strings.Join(c.Notes, "\n"), HasPicture: c.HasPicture,
	}
}

func characterOf(row query.Character) Character {
	return Character{
		ID: ID(row.ID), Owner: row.Owner, Name: row.Name, Nickname: row.Nickname, Tagline: row.Tagline, Persona: row.Persona, Scenario: row.Scenario,
		Greeting: row.Greeting, Examples: row.Examples, HasPicture: row.HasPicture,
		Notes: slices.Collect(strings.FieldsFuncSeq(row.Notes, func(r rune) bool { return r == '\n' })),
	}
}
