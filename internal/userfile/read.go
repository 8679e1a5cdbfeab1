package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// ReadOnly are the flags that open a file without waiting for a named pipe's writer.
const ReadOnly = os.O_RDONLY | syscall.O_NONBLOCK

// ReadText returns a regular file of at most limit bytes, as [Text] does.
func ReadText(name string, limit int64) (string, error) {
	file, err := os.OpenFile(name, ReadOnly, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := Content(file, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	text, ok := Text(data)
	if !ok {
		return "", fmt.Errorf("%s: it is not a text file", name)
	}
	return text, nil
}

// Content returns that of a regular file of at most limit bytes.
func Content(file fs.File, limit int64) ([]byte, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// Text decodes a file, with "\n" for its line endings. It reports false for a binary one.
func Text(data []byte) (string, bool) {
	data, err := Encoding(data).NewDecoder().Bytes(data)
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	return text, err == nil && !strings.Contains(text, "\x00")
}

// Encoding returns the one that a file is in, which is [encoding.Nop] for plain UTF-8.
func Encoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	// These files start with an ASCII character, half of which is zero in UTF-16.
	case len(data) >= 2 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) >= 2 && data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(data):
		return charmap.Windows1252
	}
	return encoding.Nop
}
