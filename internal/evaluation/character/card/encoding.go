package card

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
)

var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\t", "", "\x00", "")

// fromBase64 takes either alphabet, wrapped or not, padded or not.
func fromBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(plainBase64.Replace(text))
}

// inlinePicture returns the bytes of a data: URI, or nil.
func inlinePicture(uri string) []byte {
	_, encoded, found := strings.Cut(uri, ";base64,")
	if picture, err := fromBase64(encoded); found && err == nil {
		return picture
	}
	return nil
}

// unpack reads a decompressor to its end, or to MaxSize.
func unpack(r io.Reader) ([]byte, error) {
	var content bytes.Buffer
	n, err := content.ReadFrom(io.LimitReader(r, MaxSize+1))
	switch {
	case n > MaxSize:
		return nil, ErrTooLarge
	case err != nil:
		return nil, errDamaged
	}
	return content.Bytes(), nil
}

var errDamaged = invalid("the card in the file is damaged")
