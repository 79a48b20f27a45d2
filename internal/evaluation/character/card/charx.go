package card

import (
	"archive/zip"
	"bytes"
	"strings"
)

const cardEntry = "card.json"

func readCHARX(file []byte) (Card, error) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return Card{}, errDamaged
	}
	_, c, err := readArchive(archive)
	return c, err
}

// readArchive returns the card, and the text that it was read from.
func readArchive(archive *zip.Reader) ([]byte, Card, error) {
	text, err := entry(archive, cardEntry)
	if err != nil {
		return nil, Card{}, err
	}
	c, err := readJSON(text)
	c.Picture = inlinePicture(c.icon)
	if path, ok := c.iconEntry(); ok {
		c.Picture, _ = entry(archive, path) // the card is good without it
	}
	return text, c, err
}

func (c Card) iconEntry() (path string, ok bool) {
	return strings.CutPrefix(c.icon, "embeded://") // as the specification spells it
}

func entry(archive *zip.Reader, path string) ([]byte, error) {
	f, err := archive.Open(path)
	if err != nil {
		return nil, invalid("the archive has no %s that can be read, so it is not a CHARX card", path).
			WithHint("if it holds cards, unpack it and import each one")
	}
	defer f.Close()
	return unpack(f)
}
