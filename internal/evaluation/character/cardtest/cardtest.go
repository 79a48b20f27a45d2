// Package cardtest builds the files that character cards come in, for tests.
package cardtest

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"slices"
)

// Chunk frames data as a PNG chunk of that kind.
func Chunk(kind, data string) []byte {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), kind+data...)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

// Text is the chunk in which most apps keep a card.
func Text(keyword, card string) []byte {
	return Chunk("tEXt", keyword+"\x00"+base64.StdEncoding.EncodeToString([]byte(card)))
}

// PNG returns a small portrait in one color, with the chunks after its pixels, where SillyTavern puts them.
func PNG(fill color.Color, chunks ...[]byte) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, 4, 6))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(fill), image.Point{}, draw.Src)
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		panic(err)
	}
	end := file.Len() - len(Chunk("IEND", ""))
	return slices.Insert(file.Bytes(), end, slices.Concat(chunks...)...)
}
