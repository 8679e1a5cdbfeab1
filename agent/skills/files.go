package skills

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/userfile"
)

// Limits on a file that is read or written as text, and on all of a skill's files together.
const maxText, maxSize, maxFiles = 1 << 20, 64 << 20, 2000

// File is one of a skill's, by its path in the skill's folder.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// checkPath returns the clean path of a file in a skill. The empty one is that of [Main].
func checkPath(name string) (string, error) {
	if name == "" {
		return Main, nil
	}
	if name = path.Clean(name); !filepath.IsLocal(name) || slices.ContainsFunc(strings.Split(name, "/"), skipped) {
		return "", fmt.Errorf("%q is not a path inside the skill, or it is hidden", name)
	}
	return name, nil
}

// Text returns a file of the skill's. The empty name is [Main].
func (s Skill) Text(name string) (string, error) {
	name, err := checkPath(name)
	if err != nil {
		return "", err
	}
	content, err := s.read(name, maxText)
	if err != nil {
		return "", fmt.Errorf("cannot read %s of the skill %s: %w", name, s.Name, err)
	}
	text, ok := userfile.Text(content)
	if !ok {
		return "", fmt.Errorf("%s is a binary file; use its copy in the sandbox", name)
	}
	return text, nil
}

// read follows no link out of the folder, with which a stranger's skill could have
// any file of the user's sent on. Main may be one, since it has been seen to be a skill.
func (s Skill) read(name string, limit int64) ([]byte, error) {
	target := userfile.Resolve(filepath.Join(s.Dir, name))
	if inside, err := filepath.Rel(userfile.Resolve(s.Dir), target); name != Main {
		if _, hidden := checkPath(inside); err != nil || hidden != nil {
			return nil, fmt.Errorf("it links out of the skill: %w", fs.ErrPermission)
		}
	}
	file, err := os.OpenFile(target, userfile.ReadOnly, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return userfile.Content(file, limit)
}

// Files returns the skill's files, and the paths of those that are left out: as too large, as unreadable or as links that lead away.
func (s Skill) Files() (files []File, left []string, err error) {
	room := int64(maxSize)
	err = fs.WalkDir(os.DirFS(s.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case len(files)+len(left) == maxFiles:
			left = append(left, fmt.Sprintf("all after the first %d", maxFiles))
			return fs.SkipAll
		case skipped(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case skipped(entry.Name()) || entry.IsDir() && err == nil:
			return nil
		}
		if file, err := s.file(name, room); err != nil {
			left = append(left, name)
		} else {
			files, room = append(files, file), room-int64(len(file.Content))
		}
		return nil
	})
	return files, left, err
}

// file takes a script for executable whatever its mode, which downloads often lose.
func (s Skill) file(name string, limit int64) (File, error) {
	content, err := s.read(name, limit)
	if err != nil {
		return File{}, err
	}
	info, err := os.Stat(filepath.Join(s.Dir, name))
	return File{name, content, err == nil && info.Mode()&0o100 != 0 || isScript(content)}, err
}

func isScript(content []byte) bool { return bytes.HasPrefix(content, []byte("#!")) }
