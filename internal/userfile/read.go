package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ReadOnly are the flags that open a file without waiting for a named pipe's writer.
const ReadOnly = os.O_RDONLY | syscall.O_NONBLOCK

// ReadFile returns the bytes of a regular file of at most limit bytes.
func ReadFile(name string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(name, ReadOnly, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := Content(file, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// ReadText reads a regular file of at most limit bytes, and decodes it as [Text] does. It returns the bytes too.
func ReadText(name string, limit int64) (text string, data []byte, err error) {
	data, err = ReadFile(name, limit)
	if err != nil {
		return "", nil, err
	}
	text, ok := Text(data)
	if !ok {
		return "", nil, fmt.Errorf("%s: it is not a text file", name)
	}
	return text, data, nil
}

// Content returns the bytes of an open regular file of at most limit bytes.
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
