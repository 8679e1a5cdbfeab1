package agents

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const manifestName = "berth-agent.json"

// A manifest describes the bundle whose folder it is in.
type manifest struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	System  string `json:"system"`
	Recipe  string `json:"recipe"`
	// Node lists the files that belong to Node.
	Node  []string        `json:"node,omitempty"`
	Files map[string]file `json:"files"`
}

type file struct {
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

// keyPrefix begins the key of each bundle of an agent for a system. A key is also the name of the bundle's folder.
func keyPrefix(name, system string) string {
	return name + "-" + strings.ReplaceAll(system, "/", "-") + "-"
}

func (m manifest) key() string {
	sum := sha256.Sum256(m.encode())
	return fmt.Sprintf("%s%s-%.8x", keyPrefix(m.Name, m.System), m.Version, sum)
}

func (m manifest) encode() []byte {
	text, _ := json.Marshal(m) // it has only strings, numbers and booleans
	return text
}

func (m manifest) size() (total int64) {
	for _, f := range m.Files {
		total += f.Size
	}
	return total
}

// readManifest fails if the manifest is not the one that the folder is named after.
func readManifest(dir string) (m manifest, err error) {
	text, err := fs.ReadFile(os.DirFS(dir), manifestName)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(text, &m) != nil || m.key() != filepath.Base(dir) {
		return manifest{}, fmt.Errorf("%s has been changed", manifestName)
	}
	return m, nil
}

// checkFiles looks at the size and the mode of each file, and reads none.
func (m manifest) checkFiles(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		info, err := os.Lstat(filepath.Join(dir, name))
		switch want := m.Files[name]; {
		case os.IsNotExist(err):
			return fmt.Errorf("%s is missing", name)
		case err != nil:
			return err
		case !info.Mode().IsRegular() || info.Size() != want.Size:
			return fmt.Errorf("%s has been changed", name)
		case want.Executable && info.Mode()&0o100 == 0:
			return fmt.Errorf("%s is not executable", name)
		}
	}
	return nil
}

// describeFiles reads each file below dir.
func describeFiles(dir string) (map[string]file, error) {
	files := map[string]file{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[name], err = describeFile(filepath.Join(dir, name))
		return err
	})
	return files, err
}

func describeFile(path string) (file, error) {
	content, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return file{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return file{Size: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil)), Executable: info.Mode()&0o100 != 0}, err
}
