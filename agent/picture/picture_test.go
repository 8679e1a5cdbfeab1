package picture

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
)

// marked returns a white picture of 64x32 pixels whose top left corner is black.
func marked() *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, 64, 32))
	draw.Draw(picture, picture.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, 16, 16), image.Black, image.Point{}, draw.Src)
	return picture
}

func fileOf(t testing.TB, format string, picture image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	switch format {
	case "png":
		expect.NoError(t, png.Encode(&file, picture))
	case "jpeg":
		expect.NoError(t, jpeg.Encode(&file, picture, nil))
	default:
		expect.NoError(t, gif.Encode(&file, picture, nil))
	}
	return file.Bytes()
}

// onePixelWebP is lossless. There is no encoder for the format.
var onePixelWebP, _ = base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")

// decoded returns what a model is sent for a file, and checks that against its description.
func decoded(t *testing.T, file []byte) (model.Image, string, image.Image) {
	t.Helper()
	got, caption, err := Decode(t.Context(), "a", file)
	expect.NoError(t, err)
	pixels, format, err := image.Decode(bytes.NewReader(got.Data))
	expect.NoError(t, err)
	expect.Equal(t, "the type", got.Type, "image/"+format)
	expect.Equal(t, "the size", image.Pt(got.Width, got.Height), pixels.Bounds().Size())
	expect.Equal(t, "intact and small", got.Intact() && len(got.Data) <= maxBytes, true)
	return got, caption, pixels
}

func isDark(c color.Color) bool { return color.GrayModel.Convert(c).(color.Gray).Y < 0x80 }

func TestEachFormatBecomesPNGOrJPEG(t *testing.T) {
	for format, want := range map[string]string{"png": "image/png", "gif": "image/png", "jpeg": "image/jpeg"} {
		got, caption, pixels := decoded(t, fileOf(t, format, marked()))
		expect.Equal(t, format, got.Type+" "+caption, want+" [picture: a (64x32)]")
		expect.Equal(t, "the mark alone is dark", isDark(pixels.At(4, 4)) && !isDark(pixels.At(60, 4)), true)
	}
	got, _, _ := decoded(t, onePixelWebP)
	expect.Equal(t, "WebP", got.Type, "image/png")
}

func TestASmallPNGKeepsEveryPixel(t *testing.T) {
	source := noise(101, 67)
	_, _, pixels := decoded(t, fileOf(t, "png", source))
	expect.Equal(t, "the same pixels", bytes.Equal(pixels.(*image.RGBA).Pix, source.Pix), true)
}

func noise(width, height int) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // it has no error
	for pixel := range slices.Chunk(picture.Pix, 4) {
		pixel[3] = 0xff
	}
	return picture
}

func TestALargePictureIsScaledDown(t *testing.T) {
	for size, want := range map[image.Point]image.Point{{1920, 1080}: {1920, 1080}, {4032, 3024}: {1673, 1255}, {1, 9000}: {1, 2000}} {
		expect.Equal(t, size.String(), fit(size), want)
	}
	_, caption, pixels := decoded(t, pictures.PNG(4000, 100, 0xc0))
	expect.Equal(t, "the caption", caption, "[picture: a (2000x50), scaled down from 4000x100]")
	expect.Equal(t, "the last pixel", pixels.At(1999, 49), color.Color(color.RGBA{0xc0, 0xc0, 0xc0, 0xff}))

	got, _, _ := decoded(t, fileOf(t, "png", noise(700, 700)))
	expect.Equal(t, "a PNG that is too large", got.Type, "image/jpeg")
}

// withExif returns a JPEG with an orientation, and with a place as another tag would name it.
func withExif(file []byte, order binary.AppendByteOrder, mark string, value uint16) []byte {
	tiff := order.AppendUint32(order.AppendUint16([]byte(mark), 42), 8)
	tiff = order.AppendUint16(order.AppendUint16(order.AppendUint16(tiff, 1), 0x0112), 3)
	tiff = order.AppendUint16(order.AppendUint32(tiff, 1), value)
	segment := slices.Concat([]byte("Exif\x00\x00"), tiff, make([]byte, 6), []byte("51.5N 0.1W"))
	return slices.Concat(file[:2], binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(segment)+2)), segment, file[2:])
}

func TestAPhotoIsTurnedUprightAndLosesItsMetadata(t *testing.T) {
	file := fileOf(t, "jpeg", marked())
	// The values are the middle of the corner that the stored top left corner is shown in.
	for value, corner := range map[uint16]image.Point{1: {4, 4}, 2: {60, 4}, 3: {60, 28}, 4: {4, 28}, 5: {4, 4}, 6: {28, 4}, 7: {28, 60}, 8: {4, 60}, 99: {4, 4}} {
		for _, photo := range [][]byte{withExif(file, binary.BigEndian, "MM", value), withExif(file, binary.LittleEndian, "II", value)} {
			got, _, pixels := decoded(t, photo)
			expect.Equal(t, fmt.Sprint("on its side, with ", value), got.Width == 32, value >= 5 && value <= 8)
			expect.Equal(t, fmt.Sprint("the corner, with ", value), isDark(pixels.At(corner.X, corner.Y)), true)
			expect.Equal(t, "the place is sent", bytes.Contains(got.Data, []byte("51.5N")), false)
		}
	}
}

func TestWhatIsTransparentGetsAContrastingBackground(t *testing.T) {
	for _, ink := range []*image.Uniform{image.Black, image.White} {
		icon := image.NewNRGBA(image.Rect(0, 0, 8, 8))
		draw.Draw(icon, image.Rect(0, 0, 4, 4), ink, image.Point{}, draw.Src)
		_, _, pixels := decoded(t, fileOf(t, "png", icon))
		expect.Equal(t, "the ink", isDark(pixels.At(1, 1)), isDark(ink))
		expect.Equal(t, "the background", isDark(pixels.At(6, 6)), !isDark(ink))
	}
}

func TestAWrongChecksumOutsideThePixelsIsOverlooked(t *testing.T) {
	const headerEnd = 33
	file := pictures.PNG(8, 8, 0)
	got, _, _ := decoded(t, slices.Concat(file[:headerEnd], []byte("\x00\x00\x00\x03tEXta\x00bCRC?"), file[headerEnd:]))
	want, _, _ := decoded(t, file)
	expect.Equal(t, "the picture", got.ID, want.ID)
}

// claiming returns a small PNG whose header names another size.
func claiming(width, height uint32) []byte {
	file := pictures.PNG(8, 8, 0)
	binary.BigEndian.PutUint32(file[16:], width)
	binary.BigEndian.PutUint32(file[20:], height)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return file
}

func TestWhatCannotBeShownSaysWhy(t *testing.T) {
	photo := fileOf(t, "jpeg", noise(64, 64))
	for file, want := range map[string]string{
		"":                                   "it is empty",
		"words":                              "it is no picture",
		`<?xml version="1.0"?><svg></svg>`:   "its format is SVG",
		"\x00\x00\x00\x18ftypheic\x00":       "its format is HEIC",
		"BM\x46\x00\x00\x00\x00\x00\x00\x00": "its format is BMP",
		"RIFF\x00\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02": "animated WebP",
		string(claiming(60_000, 60_000)):                   "it has 60000x60000 pixels",
		string(claiming(50_000_000, 1)):                    "at most 65535 on a side",
		string(photo[:len(photo)/2]):                       "JPEG that is damaged, cut short",
		string(pictures.PNG(8, 8, 0)[:40]):                 "PNG that is damaged, cut short",
	} {
		_, _, err := Decode(t.Context(), "a", []byte(file))
		expect.Contains(t, fmt.Sprint(err), want)
	}
	expect.Contains(t, fmt.Sprint(Check(photo, MaxFile+1)), "at most 32 MiB")
}

func TestDecodingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	file := pictures.PNG(8, 8, 0)
	_, err := formatOf(file).decodeWithinBounds(ctx, file)
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestOnlyARegularFileIsRead(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "no\nextension"), pictures.PNG(8, 8, 0), 0o600))
	expect.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe.png"), 0o600))
	got, err := ReadFile(t.Context(), filepath.Join(dir, "no\nextension"))
	expect.NoError(t, err)
	expect.Equal(t, "the picture", got.String(), "no extension (8x8)")
	for name, want := range map[string]string{"pipe.png": "it is not a regular file", ".": "it is not a regular file", "gone": "no such file or directory"} {
		_, err := ReadFile(t.Context(), filepath.Join(dir, name))
		expect.Equal(t, name, fmt.Sprint(err), want)
	}
}

func FuzzOrientation(f *testing.F) {
	f.Add(withExif([]byte("\xff\xd8"), binary.BigEndian, "MM", 6)[2:])
	f.Add([]byte("\xff\xe1\x00\x10Exif\x00\x00II*\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, segments []byte) {
		got := orientationOf(format{name: "JPEG"}, append([]byte("\xff\xd8"), segments...))
		if got != (orientation{}) && !bytes.Contains(segments, []byte("Exif")) {
			t.Errorf("found %+v without EXIF", got)
		}
	})
}
