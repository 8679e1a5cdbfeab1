package tools

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// readable returns a file's bytes as valid text. A byte that is not UTF-8 is
// taken for Latin-1, which toLatin1 reverses.
func readable(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var text strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = rune(data[0])
		}
		text.WriteRune(r)
		data = data[size:]
	}
	return text.String()
}

// decoded returns a whole file as read_file reads it.
func decoded(data []byte) string {
	if order := utf16Order(data); order != nil {
		if text, ok := fromUTF16(data, order); ok {
			return text
		}
	}
	return readable(data)
}

func toLatin1(text string) (string, bool) {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xff {
			return "", false
		}
		data = append(data, byte(r))
	}
	return string(data), true
}

// isLatin1 reports whether more of a file's letters beyond ASCII are single bytes than UTF-8.
func isLatin1(data string) bool {
	balance := 0
	for i, r := range data {
		if r == utf8.RuneError && !strings.HasPrefix(data[i:], "\ufffd") {
			balance++
		} else if r >= utf8.RuneSelf {
			balance--
		}
	}
	return balance > 0
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// utf16Order returns the order that a byte-order mark gives, or nil without one.
func utf16Order(data []byte) byteOrder {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 fails unless toUTF16 would give back the very same bytes.
func fromUTF16(data []byte, order byteOrder) (string, bool) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	text := string(utf16.Decode(units))
	return text, bytes.Equal(toUTF16(text, order), data)
}

func toUTF16(text string, order byteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}
