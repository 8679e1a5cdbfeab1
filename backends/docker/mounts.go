package docker

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/docker/docker/api/types/mount"

	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/internal/hint"
)

func (b *Backend) addMounts(s *spec) error {
	o := b.options
	for _, v := range b.volumes {
		if err := b.addVolume(s, v); err != nil {
			return hint.Errorf("terminal.docker_volumes: %w", err).Hint("make that folder, or mount another")
		}
	}
	if o.Mount == "" {
		s.dirs = append(s.dirs, jail.WorkspacePath)
		return nil
	}
	return b.borrow(s)
}

// emptyDir is mounted over each folder that commands must not see. A tmpfs will not do, since Podman fills that with a copy of what it covers.
func (b *Backend) emptyDir() string { return filepath.Join(b.options.Dir, "empty") }

// addVolume makes the folders on this machine that the engine would make as root.
func (b *Backend) addVolume(s *spec, v volume) error {
	s.host.Binds = append(s.host.Binds, v.text)
	if b.engine.Near() {
		if err := os.MkdirAll(b.emptyDir(), 0o755); err != nil {
			return err
		}
		s.host.Mounts = append(s.host.Mounts, v.covers(b.options.Secret, b.emptyDir())...)
	}
	info, err := os.Stat(v.source)
	if v.onHost() && b.engine.Near() && errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(v.source, 0o777); err != nil {
			return err
		}
	}
	if !v.onHost() && !v.readOnly {
		s.dirs = append(s.dirs, v.target)
	}
	switch rest, inside := v.inWorkspace(); {
	case !inside:
	case b.options.Mount == "":
		s.own(rest)
	default:
		s.points = append(s.points, mountPoint{rest, v.onHost() && err == nil && !info.IsDir()})
	}
	return nil
}

// borrow mounts the user's folder as the workspace, with its git directories covered.
func (b *Backend) borrow(s *spec) error {
	loan, err := jail.Borrow(b.options.Mount, b.options.Hidden, b.options.Git)
	if err = errors.Join(err, os.MkdirAll(b.options.Dir, 0o700), os.MkdirAll(b.emptyDir(), 0o755)); err != nil {
		return err
	}
	add := func(kind mount.Type, source, name string, readOnly bool) {
		s.host.Mounts = append(s.host.Mounts, mount.Mount{Type: kind, Source: source, Target: path.Join(jail.WorkspacePath, name), ReadOnly: readOnly})
	}
	for _, dir := range append(loan.Pins, ".") {
		add(mount.TypeBind, filepath.Join(loan.Top, dir), dir, false)
	}
	for _, dir := range loan.Dirs {
		add(mount.TypeBind, b.emptyDir(), dir, true)
	}
	for name, content := range loan.Files {
		file := filepath.Join(b.options.Dir, fmt.Sprintf("file-%.8x", sha256.Sum256([]byte(name))))
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			return err
		}
		add(mount.TypeBind, file, name, true)
	}
	if loan.Files[".git"] == "" {
		add(mount.TypeVolume, "", ".git", false)
		s.host.Mounts[len(s.host.Mounts)-1].VolumeOptions = &mount.VolumeOptions{NoCopy: true}
		s.dirs = append(s.dirs, jail.WorkspacePath+"/.git")
	}
	s.placeholder = loan.Placeholder
	return nil
}
