package docker

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
)

// mountPoint is where a volume goes in a mounted workspace.
type mountPoint struct {
	name   string
	isFile bool
}

// scaffold has the mount points that were made for a container in the user's
// folder. The engine would make them as root, and leave them to be taken for work.
type scaffold struct {
	root *os.Root // commands may have left links in the folder
	// held are locked, since removing one takes the mount from other sessions too.
	held []*os.File
	made []string
}

func withMountPoints(top string, points []mountPoint, start func() (io.ReadWriteCloser, error)) (io.ReadWriteCloser, error) {
	if len(points) == 0 {
		return start()
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	s := &scaffold{root: root}
	for _, point := range points {
		err = errors.Join(err, s.hold(point))
	}
	var stream io.ReadWriteCloser
	if err == nil {
		stream, err = start()
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return wire.Releasing(stream, s.release), nil
}

func (s *scaffold) hold(point mountPoint) error {
	if err := s.make(point.name, point.isFile); err != nil {
		return hint.Errorf("terminal.docker_volumes: %w", err).Hint("mount it elsewhere")
	}
	// Without the lock it works all the same, for a session that is alone.
	if file, err := s.root.OpenFile(point.name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		s.held = append(s.held, file)
		_, _ = filelock.Try(file, filelock.Shared)
	}
	return nil
}

func (s *scaffold) make(name string, isFile bool) error {
	if _, err := s.root.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.make(path.Dir(name), false); err != nil {
		return err
	}
	s.made = append(s.made, name)
	if isFile {
		return s.root.WriteFile(name, nil, 0o666)
	}
	return s.root.Mkdir(name, 0o777)
}

// release removes what was made and is still empty, unless another session needs it.
func (s *scaffold) release() {
	defer filelock.DelayStop()()
	defer s.root.Close()
	alone := true
	for _, file := range s.held {
		defer file.Close()
		if alone {
			alone, _ = filelock.Try(file, filelock.Exclusive)
		}
	}
	for _, name := range slices.Backward(s.made) {
		if info, err := s.root.Lstat(name); alone && err == nil && (info.IsDir() || info.Size() == 0) {
			_ = s.root.Remove(name) // fails, rightly, for a folder that has been used
		}
	}
}
