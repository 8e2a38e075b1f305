// Package scale makes a picture small enough for every provider.
package scale

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // The formats that providers take.
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // For image.Decode.
)

const (
	// maxSide is the longest side that Anthropic takes in a request with many pictures.
	maxSide = 2000
	// maxBytes is 5 MB, once it is in base64.
	maxBytes = 3_750_000
	// maxPixels bounds the memory of decoding, since a small file can hold a huge picture.
	maxPixels   = 64 << 20
	jpegQuality = 85
)

// Picture is the content of a PNG, JPEG, GIF or WebP file.
type Picture struct {
	MediaType string
	Data      []byte
}

// Fit returns the picture as it is if that is small enough, and otherwise a smaller one. The same picture
// always gives the same bytes. One of few bytes that cannot be decoded is left for the provider to judge.
func Fit(picture Picture) (Picture, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if len(picture.Data) <= maxBytes && max(size.Width, size.Height) <= maxSide {
		return picture, nil
	}
	if err != nil {
		return Picture{}, err
	}
	if size.Width*size.Height > maxPixels {
		return Picture{}, fmt.Errorf("it has %d×%d pixels, and the limit is %d million", size.Width, size.Height, maxPixels>>20)
	}
	decoded, format, err := image.Decode(bytes.NewReader(picture.Data))
	if err != nil {
		return Picture{}, err
	}
	return encode(shrink(decoded), format == "jpeg")
}

// shrink goes by halves. A larger step would skip pixels, and a finer filter needs gigabytes.
func shrink(picture image.Image) image.Image {
	for {
		size := picture.Bounds().Size()
		longest := max(size.X, size.Y)
		if longest <= maxSide {
			return picture
		}
		side := max(longest/2, maxSide)
		smaller := image.NewRGBA(image.Rect(0, 0, max(size.X*side/longest, 1), max(size.Y*side/longest, 1)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Bounds(), picture, picture.Bounds(), draw.Src, nil)
		picture = smaller
	}
}

// encode prefers PNG, which keeps text sharp, unless the picture is a photo or too large that way.
func encode(picture image.Image, photo bool) (Picture, error) {
	var data bytes.Buffer
	if !photo {
		if err := png.Encode(&data, picture); err != nil {
			return Picture{}, err
		}
		if data.Len() <= maxBytes {
			return Picture{MediaType: "image/png", Data: data.Bytes()}, nil
		}
		data.Reset()
	}
	// JPEG would show what is transparent as black.
	onWhite := image.NewRGBA(picture.Bounds())
	draw.Draw(onWhite, onWhite.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(onWhite, onWhite.Bounds(), picture, picture.Bounds().Min, draw.Over)
	err := jpeg.Encode(&data, onWhite, &jpeg.Options{Quality: jpegQuality})
	return Picture{MediaType: "image/jpeg", Data: data.Bytes()}, err
}
