package picture

import (
	"bytes"
	"encoding/binary"
)

// An orientation says how to make stored pixels upright: first swap the axes, and then mirror along each.
type orientation struct{ swap, mirrorX, mirrorY bool }

// orientations are by the value of EXIF's tag.
var orientations = [...]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {swap: true, mirrorX: true},
	7: {swap: true, mirrorX: true, mirrorY: true},
	8: {swap: true, mirrorY: true},
}

// orientationOf returns what a camera has noted in a JPEG. A picture without a readable note is upright.
func orientationOf(f format, data []byte) orientation {
	const app1, startOfScan = 0xe1, 0xda
	if f.name != "JPEG" {
		return orientation{}
	}
	for rest := data[2:]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan; {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		if tiff, isExif := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); isExif && rest[1] == app1 {
			return orientationIn(tiff)
		}
		rest = rest[end:]
	}
	return orientation{}
}

// orientationIn looks through the first directory of EXIF's data.
func orientationIn(tiff []byte) orientation {
	const headerSize, entrySize, orientationTag = 8, 12, 0x0112
	if len(tiff) < headerSize {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(int64(order.Uint32(tiff[4:])), int64(len(tiff)-2)):]
	entries := directory[2:]
	for count := order.Uint16(directory); count > 0 && len(entries) >= entrySize; count-- {
		if value := int(order.Uint16(entries[8:])); order.Uint16(entries) == orientationTag && value < len(orientations) {
			return orientations[value]
		}
		entries = entries[entrySize:]
	}
	return orientation{}
}
