// Package prepared keeps environments in folders, and copies them into sandboxes. An environment is
// the home and the ignored files of a sandbox in which a repository's dependencies were installed.
// Commands have written those files, so no link among them is ever followed.
// The guest uses this package, so it imports the standard library alone.
package prepared

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/filelock"
)

// The folders of an environment. A sandbox has the first two under the same names.
const (
	Home      = "home"
	Workspace = "workspace"
	// Nested has the ignored files that lie in folders with tracked files. An overlay cannot rename
	// a folder that its lower layer has, so for `git mv` to work, most sandboxes get these by a copy.
	Nested = "nested"
)

const (
	// Link is the symbolic link in a sandbox's folder that leads to its environment.
	Link = "environment"
	// Mark is the file in a sandbox's state that has the key of its environment.
	Mark = "environment"
	// usersFile has a hard link in the folder of each sandbox that uses an environment.
	usersFile = "environment-users"
)

// A Survey says what the place of a sandbox has.
type Survey struct {
	// Fingerprint changes with the image or the toolchains. It is empty where no environment can be kept.
	Fingerprint string
	// Resumes says that the sandbox is still there, and so takes no environment.
	Resumes bool
	// Keys name the repository's environments.
	Keys []string
}

// A Store is the folder with one repository's environments. Each lies in a folder KEY.RANDOM, and the
// link KEY leads to the newest. So an environment can be replaced while sandboxes still use the older one.
type Store string

func (s Store) path(name string) string { return filepath.Join(string(s), name) }

func (s Store) lock() (*filelock.Brief, error) {
	return filelock.Wait{What: "the prepared environments"}.LockBriefly(context.Background(), string(s), os.O_RDONLY)
}

func checkKey(key string) error {
	if key == "" || strings.Trim(key, "0123456789abcdef") != "" {
		return fmt.Errorf("%q cannot name an environment", key)
	}
	return nil
}

// Keys returns the keys of the environments that new sandboxes can have.
func (s Store) Keys() (keys []string) {
	entries, _ := os.ReadDir(string(s)) // there may be none yet
	for _, entry := range entries {
		if _, err := os.Stat(s.path(entry.Name())); err == nil && checkKey(entry.Name()) == nil {
			keys = append(keys, entry.Name())
		}
	}
	return keys
}

// Add moves an environment that [Gather] has made into the store.
func (s Store) Add(key, environment string) error {
	if err := errors.Join(checkKey(key), os.MkdirAll(string(s), 0o700), os.WriteFile(filepath.Join(environment, usersFile), nil, 0o600)); err != nil {
		return err
	}
	SyncDisk(environment) // files that a power cut has emptied would otherwise be handed out for good
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	name := key + "." + rand.Text()
	if err := os.Rename(environment, s.path(name)); err != nil {
		return err
	}
	link := s.path(name + ".link")
	if err := os.Symlink(name, link); err != nil {
		return err
	}
	return os.Rename(link, s.path(key))
}

// Take gives the folder of a sandbox its [Link], and keeps the environment for as long as that folder lasts.
// It reports false if the store has no such environment.
func (s Store) Take(key, sandbox string) (found bool, err error) {
	if !slices.Contains(s.Keys(), key) {
		return false, nil
	}
	lock, err := s.lock()
	if err != nil {
		return false, err
	}
	defer lock.Release()
	environment, err := filepath.EvalSymlinks(s.path(key))
	if errors.Is(err, fs.ErrNotExist) { // it has just been pruned
		return false, nil
	} else if err != nil {
		return false, err
	}
	if sandbox, err = filepath.EvalSymlinks(sandbox); err != nil {
		return false, err
	}
	target, err := filepath.Rel(sandbox, environment) // Berth's home may be moved
	if err != nil {
		return false, err
	}
	return true, errors.Join(
		os.Link(filepath.Join(environment, usersFile), filepath.Join(sandbox, usersFile)),
		os.Symlink(target, filepath.Join(sandbox, Link)),
	)
}

// Prune removes the environments that are neither wanted nor in use, and returns the keys of the others.
func (s Store) Prune(wanted []string) (left []string, err error) {
	unused, left, err := s.retire(wanted)
	for _, name := range unused {
		err = errors.Join(err, change.RemoveAll(s.path(name)))
	}
	_ = os.Remove(string(s)) // fails, rightly, unless it is empty
	return left, err
}

// retire removes the links to unused environments, so that no sandbox can take those any more. It returns their folders' names.
func (s Store) retire(wanted []string) (unused, left []string, err error) {
	lock, err := s.lock()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer lock.Release()
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		name := entry.Name()
		key, _, hasDot := strings.Cut(name, ".")
		newest, _ := os.Readlink(s.path(key)) // an older environment may outlast the link
		switch {
		case !hasDot:
		case s.inUse(name) || name == newest && slices.Contains(wanted, key):
			left = append(left, key)
		case name == newest:
			if err := os.Remove(s.path(key)); err != nil {
				return unused, nil, err
			}
			fallthrough
		default:
			unused = append(unused, name)
		}
	}
	return unused, slices.Compact(left), err
}

func (s Store) inUse(name string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(filepath.Join(s.path(name), usersFile), &stat) == nil && stat.Nlink > 1
}
