package transfer

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/git"
)

// manyLoose is the number of loose objects from which a sandbox on this machine gets
// hard links to them. To pack one, git must compress it again, which takes far longer.
const manyLoose = 1000

// looseIDs returns the ids of the objects that the repository has not packed.
func looseIDs(objects *git.Objects) map[string]bool {
	paths, _ := fs.Glob(os.DirFS(objects.Dir()), "??/*") // the pattern is sound
	ids := make(map[string]bool, len(paths))
	for _, path := range paths {
		ids[strings.Replace(path, "/", "", 1)] = true
	}
	return ids
}

// linkLooseObject reports whether it could link a loose object into another object folder.
// It cannot if git has packed the object since, or if the folder is on another disk.
func linkLooseObject(objects *git.Objects, id, dir string) bool {
	source, target := filepath.Join(objects.Dir(), id[:2], id[2:]), filepath.Join(dir, id[:2], id[2:])
	err := os.Link(source, target)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(target), 0o755) == nil {
		err = os.Link(source, target)
	}
	return err == nil || errors.Is(err, fs.ErrExist)
}

// linkLoose links the loose objects among the listed ones into dir, if the
// repository has many. It takes them off the list, and returns their ids.
func (p *packer) linkLoose(dir string) (linked []string, err error) {
	loose := looseIDs(p.repo.Objects)
	if len(loose) < manyLoose {
		return nil, nil
	}
	list, err := os.Open(p.listFile())
	if err != nil {
		return nil, err
	}
	defer list.Close()
	shorter, err := os.Create(p.listFile() + ".new")
	if err != nil {
		return nil, err
	}
	lines, rest := bufio.NewScanner(list), bufio.NewWriter(shorter)
	for lines.Scan() {
		if id, _, _ := strings.Cut(lines.Text(), " "); loose[id] && linkLooseObject(p.repo.Objects, id, dir) {
			linked = append(linked, id)
		} else {
			_, _ = rest.WriteString(lines.Text() + "\n") // Flush reports a failure
		}
	}
	if err := errors.Join(lines.Err(), rest.Flush(), shorter.Close()); err != nil {
		return nil, err
	}
	return linked, os.Rename(shorter.Name(), p.listFile())
}
