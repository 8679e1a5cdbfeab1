package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/userfile"
)

// atticName is the folder, in [Library.Own], that keeps what a write has replaced or removed.
const atticName = ".old"

// writerFor returns the library whose Own is the folder that takes a write to a skill.
func (l Library) writerFor(name string) Library {
	if skill, err := l.Find(name); l.LocalOnly || err == nil && l.IsLocal(skill) {
		l.Others = append([]string{l.Own}, l.Others...)
		l.Own = l.Local
	}
	return l
}

// Create makes a skill of the user's own from the text of its [Main]. The category is a folder to put it in, or empty.
func (l Library) Create(name, category, text string) (skill Skill, err error) {
	if !isProper(name) || category != "" && !isProper(category) {
		return skill, fmt.Errorf("a name or a category is at most %d lower-case letters, digits and hyphens", maxName)
	}
	if skill.Description, err = l.checkMain(name, text); err != nil {
		return skill, err
	}
	l = l.writerFor(name)
	skill.Name, skill.Dir = name, filepath.Join(l.Own, category, name)
	return skill, l.locked(func() error {
		if other, err := l.Find(name); err == nil && other.Name == name {
			return fmt.Errorf("the skill %s exists; change it with patch or edit", name)
		}
		return l.install(skill.Dir, []File{{Path: Main, Content: []byte(text)}})
	})
}

// Write replaces a file of a skill with what change makes of its text, which is empty for a new file.
// A skill that is not the user's own is copied first, and the copy takes its place.
func (l Library) Write(name, file string, change func(text string) (string, error)) (skill Skill, err error) {
	if file, err = checkPath(file); err != nil {
		return skill, err
	}
	l = l.writerFor(name)
	err = l.locked(func() (err error) {
		if skill, err = l.Find(name); err != nil {
			return err
		}
		text, err := skill.Text(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if text, err = change(text); err == nil && file == Main {
			skill.Description, err = l.checkMain(skill.Name, text)
		} else if err == nil {
			err = checkText(text)
		}
		if err != nil {
			return err
		}
		if skill, err = l.adopt(skill); err != nil {
			return err
		}
		return l.replace(skill, File{Path: file, Content: []byte(text)})
	})
	return skill, err
}

// Remove takes away a file of one of the user's own skills or, for the empty name, the whole skill.
func (l Library) Remove(name, file string) (skill Skill, err error) {
	if file != "" {
		if file, err = checkPath(file); err != nil {
			return skill, err
		}
	}
	if file == Main {
		return skill, errors.New("a skill needs its " + Main + "; delete removes the whole skill")
	}
	l = l.writerFor(name)
	err = l.locked(func() (err error) {
		if skill, err = l.Find(name); err != nil {
			return err
		}
		target := filepath.Join(skill.Dir, file)
		if l.LocalOnly && !l.IsLocal(skill) {
			return fmt.Errorf("the skill %s is shared with other repositories, and so read-only here; the user can remove it, or name it in skills.disabled", skill.Name)
		}
		if !l.owns(target) {
			return fmt.Errorf("the skill %s is read-only; the user can name it in skills.disabled", skill.Name)
		}
		if _, err := os.Lstat(target); err != nil {
			return fmt.Errorf("the skill %s has no file %s", skill.Name, file)
		}
		all, _ := l.List()
		for _, other := range all {
			if other.Name != skill.Name && strings.HasPrefix(other.Dir+"/", target+"/") {
				return fmt.Errorf("the skill %s is inside it, and would go too; delete that first", other.Name)
			}
		}
		return l.keepOld(skill, file, os.Rename)
	})
	return skill, err
}

func (l Library) locked(do func() error) error {
	if slices.ContainsFunc(l.Others, func(other string) bool { return userfile.Resolve(other) == userfile.Resolve(l.Own) }) {
		return fmt.Errorf("%s is also Hermes Agent's or in skills.external_dirs, so it is read-only", l.Own)
	}
	lock, err := userfile.LockDir(l.Own)
	if err != nil {
		return err
	}
	defer lock.Release()
	return do()
}

// owns reports whether a path really is below the user's own folder.
func (l Library) owns(name string) bool {
	return userfile.Within(name, l.Own) && !userfile.Within(l.Own, name)
}

func checkText(text string) error {
	if _, ok := userfile.Text([]byte(text)); !ok || len(text) > maxText {
		return fmt.Errorf("a file must be text of at most %d KiB", maxText>>10)
	}
	return nil
}

// checkMain refuses a text with which the skill would not be found again.
func (l Library) checkMain(name, text string) (description string, err error) {
	if err := checkText(text); err != nil {
		return "", err
	}
	decoded, _ := userfile.Text([]byte(text))
	switch h, err := parseHeader(decoded, name); {
	case err != nil:
		return "", fmt.Errorf("%s would be broken: %w", Main, err)
	case h.Name != name:
		return "", fmt.Errorf("the name in the front matter must be %s", name)
	case slices.Contains(l.Disabled, name) || !h.suits(l.System):
		return "", errors.New("the skill would not be used: it is in skills.disabled, or for other platforms")
	default:
		return h.Description, nil
	}
}

// adopt returns a skill that may be written.
func (l Library) adopt(skill Skill) (Skill, error) {
	if l.owns(skill.Dir) {
		return skill, nil
	}
	files, left, err := skill.Files()
	if err != nil || len(left) > 0 {
		return skill, errors.Join(fmt.Errorf("the skill %s is read-only, and cannot be copied whole", skill.Name), err)
	}
	skill.Dir = filepath.Join(l.Own, skill.Name)
	return skill, l.install(skill.Dir, files)
}

// install makes a folder in one step, so that no session finds half a skill.
func (l Library) install(dir string, files []File) error {
	if _, err := os.Lstat(dir); err == nil || !l.owns(dir) {
		return fmt.Errorf("%s is in the way: it is a link, or another skill's folder", dir)
	}
	draft, err := os.MkdirTemp(l.Own, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for _, file := range files {
		if err := file.writeIn(draft); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

func (l Library) replace(skill Skill, file File) error {
	target := filepath.Join(skill.Dir, file.Path)
	if !l.owns(target) {
		return fmt.Errorf("%s links out of %s, so it is read-only", file.Path, l.Own)
	}
	if info, err := os.Stat(target); err == nil {
		file.Executable = info.Mode()&0o100 != 0
		if err := l.keepOld(skill, file.Path, copyFile); err != nil {
			return err
		}
	}
	return file.writeIn(skill.Dir)
}

func (f File) writeIn(dir string) error {
	mode := fs.FileMode(0o600)
	if f.Executable || isScript(f.Content) {
		mode = 0o700
	}
	return userfile.Replace(filepath.Join(dir, f.Path), f.Content, mode)
}

// keepOld moves or copies a part of a skill to the attic.
func (l Library) keepOld(skill Skill, file string, transfer func(from, to string) error) error {
	kept := filepath.Join(l.Own, atticName, skill.Name, time.Now().UTC().Format("20060102-150405.000000"), file)
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return transfer(filepath.Join(skill.Dir, file), kept)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
