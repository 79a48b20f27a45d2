package character

import (
	"bytes"
	"io"
	"os"

	"gauntlet/internal/evaluation/character/card"
)

// LoadCard returns a card's file, in at most [card.MaxSize] bytes. A larger CHARX passes through a temporary file, to be trimmed.
func LoadCard(r io.Reader) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(r, card.MaxSize+1))
	if err != nil || len(head) <= card.MaxSize {
		return head, err
	}
	if !card.MayBeArchive(head) {
		return nil, card.ErrTooLarge
	}
	spool, err := os.CreateTemp("", "gauntlet-card-")
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil { // now, so that a kill leaves nothing behind
		return nil, err
	}
	size, err := io.Copy(spool, io.LimitReader(io.MultiReader(bytes.NewReader(head), r), card.MaxArchive+1))
	if err != nil {
		return nil, err
	}
	return card.Trim(spool, size)
}
