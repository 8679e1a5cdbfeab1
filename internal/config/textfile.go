package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/berth/berth/internal/userfile"
)

// maxFileSize is eight times Hermes Agent's fully commented example.
const maxFileSize = 1 << 20

// A textFile is a file's text, with "\n" for its line endings, and what it
// takes to write it back as it was.
type textFile struct {
	name, text string
	encoding   encoding.Encoding
	newline    string
}

// readText reads a file of the user's. A missing one is empty beside its error.
func readText(name string) (textFile, error) {
	// Opening a named pipe waits for a writer. The one of --config <(...) has one.
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 && !isOpenFile(name) {
		return textFile{}, withHint(fmt.Errorf("%s is a named pipe", name), "replace it with a regular file")
	}
	f, err := os.Open(name)
	if err != nil {
		return textFile{name: name, encoding: encoding.Nop, newline: "\n"}, unreadable(name, err)
	}
	defer func() { _ = f.Close() }()
	return decodeText(name, f)
}

func isOpenFile(name string) bool {
	return name == "/dev/stdin" || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/")
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	// A link to nowhere is not a missing file: the user meant it to be read.
	if _, linkErr := os.Readlink(name); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
		return withHint(fmt.Errorf("cannot read %s: it links to a file that does not exist", name), "repair or remove the link")
	}
	return withHint(fmt.Errorf("cannot read %s: %w", name, err), "check that it is a file that you may read")
}

func decodeText(name string, r io.Reader) (textFile, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return textFile{}, unreadable(name, err)
	}
	if len(data) > maxFileSize {
		return textFile{}, withHint(fmt.Errorf("%s is larger than %d MiB", name, maxFileSize>>20), "check that it is the right file")
	}
	f := textFile{name: name, encoding: userfile.Encoding(data), newline: "\n"}
	if f.encoding != encoding.Nop {
		data, err = f.encoding.NewDecoder().Bytes(data)
	}
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return textFile{}, withHint(fmt.Errorf("%s is not a text file", name), "save it as UTF-8")
	}
	f.text = string(data)
	if strings.Contains(f.text, "\r") {
		f.newline = "\r\n"
		if !strings.Contains(f.text, "\n") {
			f.newline = "\r"
		}
		f.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(f.text)
	}
	return f, nil
}

// encode returns the text in the file's own encoding and line endings.
func (f textFile) encode() ([]byte, error) {
	data, err := f.encoding.NewEncoder().Bytes([]byte(strings.ReplaceAll(f.text, "\n", f.newline)))
	if err != nil {
		return nil, withHint(fmt.Errorf("the encoding of %s cannot hold this text", f.name), "save the file as UTF-8")
	}
	if len(data) > maxFileSize {
		return nil, withHint(fmt.Errorf("%s would be larger than %d MiB", f.name, maxFileSize>>20), "use a shorter value")
	}
	return data, nil
}

// at names a line of the file.
func (f textFile) at(line int) string { return fmt.Sprintf("%s:%d", f.name, line) }

// lines splits the text, without an empty line for its last line ending.
func (f textFile) lines() []string {
	if f.text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(f.text, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
