package guest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/berth/berth/backends/internal/wire"
)

// keptOutputs are the files that hold the latest long outputs, so that a model can search what it was not shown.
type keptOutputs struct {
	tempDir string

	mu sync.Mutex
	// dir is made on first need. The names are those of its files, oldest first.
	dir   string
	names []string
}

// create returns a new file, or nil if there is no room for one. It removes the oldest file beyond the limit.
func (k *keptOutputs) create(name string) *os.File {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := os.Stat(k.dir); err != nil { // a command may also have removed it
		if k.dir, err = os.MkdirTemp(k.tempDir, "berth-output-"); err != nil {
			return nil
		}
	}
	k.names = slices.DeleteFunc(k.names, func(other string) bool { return other == name })
	k.names = append(k.names, name)
	if len(k.names) > wire.MaxKeptOutputs {
		_ = os.Remove(filepath.Join(k.dir, k.names[0])) // a command may have removed it
		k.names = k.names[1:]
	}
	path := filepath.Join(k.dir, name)
	_ = os.Remove(path) // most names are new
	file, _ := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return file
}

func (k *keptOutputs) removeAll() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return os.RemoveAll(k.dir)
}

// A keptOutput copies one output to a file, once that has more bytes than threshold. With a threshold of zero it keeps nothing.
type keptOutput struct {
	files     *keptOutputs
	threshold int
	// command is a foreground command's line. Its file is named after that, so that a repeated command gives an equal result.
	command []byte

	file *os.File
	// size counts the bytes in the file. isCut says that some did not fit.
	size  int
	isCut bool
}

// add takes the next bytes of the output. Until the file exists, earlier must be all the bytes before them.
func (k *keptOutput) add(earlier, next []byte) {
	if k.threshold == 0 || k.isCut || k.file == nil && len(earlier)+len(next) <= k.threshold {
		return
	}
	if k.file == nil {
		k.file = k.files.create(k.name())
		k.write(earlier)
	}
	k.write(next)
}

func (k *keptOutput) name() string {
	if k.command == nil {
		return rand.Text()[:8] + ".txt"
	}
	sum := sha256.Sum256(k.command)
	return hex.EncodeToString(sum[:4]) + ".txt"
}

func (k *keptOutput) write(data []byte) {
	n, _ := k.file.Write(data[:min(len(data), wire.MaxKeptBytes-k.size)]) // a nil file fails, as a full disk does
	k.size += n
	k.isCut = n < len(data)
}

// take returns the file's path, if there is a file, and begins a new output.
func (k *keptOutput) take() (path string, isCut bool) {
	if k.file != nil && k.file.Close() == nil {
		path, isCut = k.file.Name(), k.isCut
	}
	*k = keptOutput{files: k.files, threshold: k.threshold}
	return path, isCut
}
