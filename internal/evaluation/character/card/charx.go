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
	text, err := entry(archive, cardEntry)
	if err != nil {
		return Card{}, err
	}
	c, err := readJSON(text)
	c.Picture = inlinePicture(c.icon)
	if path, ok := strings.CutPrefix(c.icon, "embeded://"); ok { // as the specification spells it
		c.Picture, _ = entry(archive, path) // the card is good without it
	}
	return c, err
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
