package prepare

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/recipe"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/usage"
)

// WriteTemplate writes a .berth.yaml at the top of a checkout that has none. It returns the file's path, and the check that it has detected.
func WriteTemplate(checkout string) (path string, verify []string, err error) {
	path = filepath.Join(checkout, config.RepoFile)
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return path, nil, err
	}
	defer root.Close()
	files := checkoutFiles{root}
	projects := recipe.Detect(files, "")
	file, err := root.OpenFile(config.RepoFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return path, nil, usage.Errorf("%s is there already", path).Hint("edit it, or remove it first")
	} else if err != nil {
		return path, nil, err
	}
	_, err = io.WriteString(file, recipe.Template(files, projects))
	return path, recipe.Tests(files, projects), errors.Join(err, file.Close())
}

// checkoutFiles are the files of the user's folder, committed or not, as [recipe.Files].
type checkoutFiles struct{ root *os.Root }

func (c checkoutFiles) List(dir string) (files, folders []string) {
	entries, _ := fs.ReadDir(c.root.FS(), dir) // a pattern may name a folder that is not there
	for _, entry := range entries {
		if !entry.IsDir() {
			files = append(files, entry.Name())
		} else if entry.Name() != "node_modules" { // which would pass for committed
			folders = append(folders, entry.Name())
		}
	}
	return files, folders
}

func (c checkoutFiles) Read(name string) string {
	file, err := c.root.OpenFile(name, userfile.ReadOnly, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, largestManifest))
	text, _ := userfile.Text(content)
	return text
}
