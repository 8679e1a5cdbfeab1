package jail

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

// HandOver gives folders of Berth's, with all that is in them, to a user and a group. Only root can.
func HandOver(user, group int, dirs ...string) error {
	for _, dir := range dirs {
		var stat syscall.Stat_t
		if syscall.Stat(dir, &stat) == nil && int(stat.Uid) == user {
			continue
		}
		if err := chownAll(os.OpenRoot, dir, user, group); err != nil {
			return hint.Errorf("cannot give %s to the user that commands run as: %w", dir, err).Hint("run Berth as an ordinary user")
		}
	}
	return nil
}

// chownAll stays inside the folder that open returns, whatever a command that is still running does there meanwhile.
func chownAll(open func(dir string) (*os.Root, error), dir string, user, group int) error {
	root, err := open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = chownAll(root.OpenRoot, entry.Name(), user, group)
		} else {
			err = root.Lchown(entry.Name(), user, group)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return root.Lchown(".", user, group) // last, as it marks the work as done
}

// takeBack undoes HandOver for commands that run as root, whose git would refuse another user's repository.
func takeBack(dirs ...string) (err error) {
	for _, dir := range dirs {
		var stat syscall.Stat_t
		if os.Geteuid() == 0 && syscall.Stat(dir, &stat) == nil && stat.Uid == nobody {
			err = errors.Join(err, HandOver(0, 0, dir))
		}
	}
	return err
}
