// Package file reads and edits the files that hold settings: YAML documents and .env files.
//
// An edit changes one key and keeps the rest as it is: comments, order, encoding and line endings.
// The package knows nothing of what the keys mean.
package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// IgnoreMissing forgives a file that is not there.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// MaxSize is eight times Hermes Agent's fully commented example.
const MaxSize = 1 << 20

// A Text is a file's text, with "\n" for its line endings and with its invalid bytes escaped.
type Text struct {
	Name, Content string
	// original is the file as it was read.
	original []byte
}

// Read reads a file of the user's. A missing one is empty beside its error.
func Read(name string) (Text, error) {
	// Opening a named pipe waits for a writer. The one of --config <(...) has one.
	if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 && !isOpenFile(name) {
		return Text{}, hint.Errorf("%s is a named pipe", name).Hint("replace it with a regular file")
	}
	f, err := os.Open(name)
	if err != nil {
		return Text{Name: name}, Unreadable(name, err)
	}
	defer func() { _ = f.Close() }()
	return Decode(name, f)
}

func isOpenFile(name string) bool {
	return name == "/dev/stdin" || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/")
}

// Unreadable returns the error, with its hint, for a file that could not be read.
func Unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	// A link to nowhere is not a missing file: the user meant it to be read.
	if _, linkErr := os.Readlink(name); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
		return hint.Errorf("cannot read %s: it links to a file that does not exist", name).Hint("repair or remove the link")
	}
	return hint.Errorf("cannot read %s: %w", name, err).Hint("check that it is a file that you may read")
}

// Decode reads the text of the file with this name, and refuses a file that is too large or binary.
func Decode(name string, r io.Reader) (Text, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return Text{}, Unreadable(name, err)
	}
	if len(data) > MaxSize {
		return Text{}, hint.Errorf("%s is larger than %d MiB", name, MaxSize>>20).Hint("check that it is the right file")
	}
	text, ok := userfile.Text(data)
	if !ok {
		return Text{}, hint.Errorf("%s is not a text file", name).Hint("save it as UTF-8")
	}
	return Text{Name: name, Content: userfile.EscapeInvalid(text), original: data}, nil
}

// CheckUTF8 refuses a value that has an invalid byte anywhere in it.
func CheckUTF8(value *yaml.Node) error {
	for n := range descend(value) {
		if userfile.HasEscaped(n.Value) {
			return userfile.ErrNotUTF8
		}
	}
	return nil
}

// encode returns the text in the file's own encoding and line endings.
func (f Text) encode() ([]byte, error) {
	data, err := userfile.Rewrite(f.original, userfile.UnescapeInvalid(f.Content))
	if err != nil {
		return nil, hint.Errorf("the encoding of %s cannot hold this text", f.Name).Hint("save the file as UTF-8")
	}
	if len(data) > MaxSize {
		return nil, hint.Errorf("%s would be larger than %d MiB", f.Name, MaxSize>>20).Hint("use a shorter value")
	}
	return data, nil
}

// At names a line of the file.
func (f Text) At(line int) string { return fmt.Sprintf("%s:%d", f.Name, line) }

// Lines splits the text, without an empty line for its last line ending.
func (f Text) Lines() []string {
	if f.Content == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(f.Content, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
