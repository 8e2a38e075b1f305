package scale_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers/internal/scale"
)

func encoded(t *testing.T, picture image.Image) scale.Picture {
	var data bytes.Buffer
	if err := png.Encode(&data, picture); err != nil {
		t.Fatal(err)
	}
	return scale.Picture{MediaType: "image/png", Data: data.Bytes()}
}

func TestPictureIsMadeToFit(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1000, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix) // It never fails.
	for _, test := range []struct {
		picture       image.Image
		format        string
		width, height int
	}{
		{image.NewGray(image.Rect(0, 0, 2000, 10)), "png", 2000, 10},
		{image.NewGray(image.Rect(0, 0, 180, 9000)), "png", 40, 2000},
		{image.NewGray(image.Rect(0, 0, 9000, 1)), "png", 2000, 1},
		{noise, "jpeg", 1000, 1000},
	} {
		fitted, err := scale.Fit(encoded(t, test.picture))
		if err != nil {
			t.Fatal(err)
		}
		size, format, err := image.DecodeConfig(bytes.NewReader(fitted.Data))
		if err != nil || format != test.format || fitted.MediaType != "image/"+format ||
			size.Width != test.width || size.Height != test.height || len(fitted.Data) > 3_750_000 {
			t.Errorf("%v: got %d bytes of %s, %d×%d, %v", test.picture.Bounds(), len(fitted.Data), fitted.MediaType, size.Width, size.Height, err)
		}
	}
}

func TestSmallFileThatClaimsAHugePictureIsNotDecoded(t *testing.T) {
	picture := encoded(t, image.NewGray(image.Rect(0, 0, 1, 1)))
	header := picture.Data[12:29] // The first chunk, which its checksum follows.
	binary.BigEndian.PutUint32(header[4:], 100_000)
	binary.BigEndian.PutUint32(header[8:], 100_000)
	binary.BigEndian.PutUint32(picture.Data[29:], crc32.ChecksumIEEE(header))
	if _, err := scale.Fit(picture); err == nil || !strings.Contains(err.Error(), "100000×100000 pixels") {
		t.Errorf("got %v, want its size refused", err)
	}
}
