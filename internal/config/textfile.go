package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// maxFileSize is eight times Hermes Agent's fully commented example.
const maxFileSize = 1 << 20

// A textFile is a file's text, with "\n" for its line endings and with its invalid bytes escaped.
type textFile struct {
	name, text string
	// original is the file as it was read.
	original []byte
}

// readText reads a file of the user's. A missing one is empty beside its error.
func readText(name string) (textFile, error) {
	// Opening a named pipe waits for a writer. The one of --config <(...) has one.
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 && !isOpenFile(name) {
		return textFile{}, hint.Errorf("%s is a named pipe", name).Hint("replace it with a regular file")
	}
	f, err := os.Open(name)
	if err != nil {
		return textFile{name: name}, unreadable(name, err)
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
		return hint.Errorf("cannot read %s: it links to a file that does not exist", name).Hint("repair or remove the link")
	}
	return hint.Errorf("cannot read %s: %w", name, err).Hint("check that it is a file that you may read")
}

func decodeText(name string, r io.Reader) (textFile, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return textFile{}, unreadable(name, err)
	}
	if len(data) > maxFileSize {
		return textFile{}, hint.Errorf("%s is larger than %d MiB", name, maxFileSize>>20).Hint("check that it is the right file")
	}
	text, ok := userfile.Text(data)
	if !ok {
		return textFile{}, hint.Errorf("%s is not a text file", name).Hint("save it as UTF-8")
	}
	return textFile{name: name, text: userfile.EscapeInvalid(text), original: data}, nil
}

// checkUTF8 refuses a value that has an invalid byte anywhere in it.
func checkUTF8(value *yaml.Node) error {
	for n := range descend(value) {
		if userfile.HasEscaped(n.Value) {
			return userfile.ErrNotUTF8
		}
	}
	return nil
}

// encode returns the text in the file's own encoding and line endings.
func (f textFile) encode() ([]byte, error) {
	data, err := userfile.Rewrite(f.original, userfile.UnescapeInvalid(f.text))
	if err != nil {
		return nil, hint.Errorf("the encoding of %s cannot hold this text", f.name).Hint("save the file as UTF-8")
	}
	if len(data) > maxFileSize {
		return nil, hint.Errorf("%s would be larger than %d MiB", f.name, maxFileSize>>20).Hint("use a shorter value")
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
