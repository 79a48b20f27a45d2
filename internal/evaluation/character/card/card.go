// Package card reads character cards as role-play apps write them: versions 1, 2
// and 3 and the formats before them, as JSON, inside a PNG, or in a CHARX archive.
// It never follows an address that a card names.
package card

import (
	"bytes"

	"gauntlet/internal/platform/fault"
)

// MaxSize is the most bytes in a file that is not an archive, and in anything that is unpacked from a file.
const MaxSize = 20 << 20

// Card is what a file says of a character. Its texts are as written, macros included.
type Card struct {
	Name         string
	Nickname     string
	Tagline      string
	Description  string
	Personality  string
	SystemPrompt string
	Scenario     string
	Greeting     string
	Examples     string

	Picture []byte   // an image file that has not been checked, or nil
	Notes   []string // what was left out, a sentence each

	icon string // the URI of the picture, in version 3
}

// Read tells the kind of a file from its content, and returns its card.
func Read(file []byte) (Card, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(file, []byte(magic)) }
	switch {
	case len(file) > MaxSize:
		return Card{}, ErrTooLarge
	case starts(pngSignature):
		return readPNG(file)
	case starts("\x89PNG"):
		return Card{}, invalid("the PNG was changed on its way, as if it were text").
			WithHint("send its bytes as they are: with curl, use --data-binary @FILE")
	case starts("PK"):
		return readCHARX(file)
	case starts("\xff\xd8") && bytes.Contains(file, []byte(cardEntry)): // RisuAI puts the archive behind a JPEG
		return readCHARX(file)
	case starts("\xff\xd8"), starts("RIFF"), starts("GIF8"):
		return Card{}, invalid("the file is a JPEG, WebP or GIF picture, from which Gauntlet reads no card").
			WithHint("download or export the card as PNG or JSON; converting the picture will not do")
	}
	c, err := readJSON(file)
	c.Picture = inlinePicture(c.icon)
	return c, err
}

const exportAgain = "export the character again, as a PNG or JSON card"

// ErrTooLarge is the fault for a card of more than [MaxSize] bytes.
var ErrTooLarge = fault.New(fault.TooLarge, "card_too_large", "the card is over the limit of %d MiB", MaxSize>>20).
	WithHint("export it as JSON, or with a smaller picture")

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "invalid_card", format, args...).WithHint(exportAgain)
}
