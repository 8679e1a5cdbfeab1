package jail

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

// handOver gives folders of Berth's, with all that is in them, to a user. Only root can.
func handOver(user int, dirs ...string) error {
	for _, dir := range dirs {
		var stat syscall.Stat_t
		if syscall.Stat(dir, &stat) == nil && int(stat.Uid) == user {
			continue
		}
		if err := chownAll(dir, user); err != nil {
			return hint.Errorf("cannot give %s to the user that commands run as: %w", dir, err).Hint("run Berth as an ordinary user")
		}
	}
	return nil
}

// chownAll stays inside dir, whatever the commands of another session do there meanwhile.
func chownAll(dir string, user int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := chownBelow(root, user); err != nil {
		return err
	}
	return root.Lchown(".", user, user) // last, as it marks the work as done
}

func chownBelow(root *os.Root, user int) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if err = chownEntry(root, entry, user); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err = nil
	}
	return err
}

func chownEntry(root *os.Root, entry fs.DirEntry, user int) error {
	if entry.IsDir() {
		below, err := root.OpenRoot(entry.Name())
		if err != nil {
			return err
		}
		defer below.Close()
		if err := chownBelow(below, user); err != nil {
			return err
		}
	}
	return root.Lchown(entry.Name(), user, user)
}

// takeBack undoes handOver for commands that run as root, whose git would refuse another user's repository.
func takeBack(dirs ...string) (err error) {
	for _, dir := range dirs {
		var stat syscall.Stat_t
		if os.Geteuid() == 0 && syscall.Stat(dir, &stat) == nil && stat.Uid == nobody {
			err = errors.Join(err, handOver(0, dir))
		}
	}
	return err
}
