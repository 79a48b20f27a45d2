package card

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"strings"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

type chunk struct {
	kind string
	data []byte
}

// readPNG prefers the card of version 3 to the older one that is written beside it.
func readPNG(file []byte) (c Card, err error) {
	texts, picture, whole := splitPNG(file)
	newer, hasNewer := texts["ccv3"]
	older, hasOlder := texts["chara"]
	switch {
	case hasNewer:
		if c, err = newer.card(); err != nil && hasOlder {
			c, err = older.card()
			c.Notes = append(c.Notes, "Its card of version 3 could not be read, so the older one beside it was.")
		}
	case hasOlder:
		c, err = older.card()
	case !whole:
		err = invalid("the PNG is cut short, and has no card in what is left").WithHint("download it again")
	default:
		err = invalid("the PNG is only a picture, with no card inside").
			WithHint("chat apps, previews and image editors strip the card, so download the original file")
	}
	c.Picture = picture
	return c, err
}

// splitPNG returns the first text chunk of each of a card's keywords, and a PNG of the pixels
// alone. It checks no checksum, because some card editors write wrong ones.
func splitPNG(file []byte) (texts map[string]chunk, picture []byte, whole bool) {
	const framing = 12 // the length, the kind and the checksum
	texts, picture = map[string]chunk{}, []byte(pngSignature)
	for rest := file[len(pngSignature):]; len(rest) >= framing; {
		size := int64(binary.BigEndian.Uint32(rest))
		if size > int64(len(rest)-framing) {
			break
		}
		c := chunk{kind: string(rest[4:8]), data: rest[8 : 8+size]}
		rest = rest[framing+size:]
		switch c.kind {
		case "IHDR", "PLTE", "tRNS", "IDAT", "IEND":
			picture, whole = c.appendTo(picture), whole || c.kind == "IEND"
		case "tEXt", "zTXt", "iTXt":
			keyword, text, _ := bytes.Cut(c.data, []byte{0})
			name := strings.ToLower(string(keyword))
			if _, seen := texts[name]; !seen && (name == "ccv3" || name == "chara") {
				texts[name] = chunk{c.kind, text}
			}
		}
	}
	return texts, picture, whole
}

func (c chunk) appendTo(png []byte) []byte {
	png = binary.BigEndian.AppendUint32(png, uint32(len(c.data)))
	start := len(png)
	png = append(append(png, c.kind...), c.data...)
	return binary.BigEndian.AppendUint32(png, crc32.ChecksumIEEE(png[start:]))
}

// card reads a text chunk from which the keyword has been cut.
func (c chunk) card() (Card, error) {
	text, err := c.text()
	if err != nil {
		return Card{}, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if text, err = fromBase64(string(text)); err != nil {
			return Card{}, errDamaged
		}
	}
	return readJSON(text)
}

func (c chunk) text() ([]byte, error) {
	switch {
	case c.kind == "tEXt":
		return c.data, nil
	case len(c.data) < 2:
		return nil, errDamaged
	case c.kind == "zTXt":
		return inflate(c.data[1:])
	}
	compressed, parts := c.data[0] != 0, bytes.SplitN(c.data[2:], []byte{0}, 3) // a language, a translated keyword, the text
	if compressed {
		return inflate(parts[len(parts)-1])
	}
	return parts[len(parts)-1], nil
}

func inflate(data []byte) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, errDamaged
	}
	return unpack(r)
}
