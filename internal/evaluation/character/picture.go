package character

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	_ "image/png" // registers its decoder

	"golang.org/x/image/draw"
)

const (
	pictureSide = 256
	maxPixels   = 25_000_000
)

// decoding admits one picture at a time, since a small file can decode to hundreds of megabytes.
var decoding = make(chan struct{}, 1)

// thumbnail returns a square JPEG of the image file, or else a note that says why there is none.
// Nothing of the file but its pixels is ever served.
func thumbnail(ctx context.Context, file []byte) (picture []byte, note string, err error) {
	const unreadable = "Its picture is left out: it is damaged, or neither PNG nor JPEG."
	size, _, undecodable := image.DecodeConfig(bytes.NewReader(file))
	switch {
	case undecodable != nil:
		return nil, unreadable, nil
	case int64(size.Width)*int64(size.Height) > maxPixels:
		return nil, fmt.Sprintf("Its picture is left out: it has over %d million pixels.", maxPixels/1_000_000), nil
	}
	select {
	case decoding <- struct{}{}:
		defer func() { <-decoding }()
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	if whole, _, undecodable := image.Decode(bytes.NewReader(file)); undecodable == nil {
		var out bytes.Buffer
		err = jpeg.Encode(&out, square(whole), &jpeg.Options{Quality: 85})
		return out.Bytes(), "", err
	}
	return nil, unreadable, nil
}

// square crops a portrait near its top, where the face is, and puts gray behind what is transparent.
func square(whole image.Image) image.Image {
	bounds := whole.Bounds()
	side := min(bounds.Dx(), bounds.Dy())
	crop := image.Rect(0, 0, side, side).Add(bounds.Min).Add(image.Pt((bounds.Dx()-side)/2, (bounds.Dy()-side)/6))

	small := image.NewRGBA(image.Rect(0, 0, pictureSide, pictureSide))
	draw.Draw(small, small.Bounds(), image.NewUniform(color.Gray{Y: 0xdd}), image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Bounds(), whole, crop, draw.Over, nil)
	return small
}
