package jail

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/backends/internal/wire"
)

// overlayFolder has the kernel's work folders. A sandbox has it if its workspace and home are upper layers over an environment.
const overlayFolder = "overlay"

// The guest's answers when it is to mount an environment.
const mounted, notMounted = 'y', 'n'

var errNoOverlay = errors.New("the environment cannot be mounted")

func (o Options) overlay() string { return filepath.Join(o.Dir, overlayFolder) }

// overlayRenames reports whether an overlay can rename the folders of its lower layer. Only root can mount one that does.
func overlayRenames() bool { return os.Geteuid() == 0 }

// Survey says what the sandbox's machine has for it.
func (s *Site) Survey() prepared.Survey {
	o := s.options
	if o.Environments == "" || o.InPlace {
		return prepared.Survey{}
	}
	return prepared.Survey{Fingerprint: s.fingerprint(), Resumes: exists(o.workspace()), Keys: o.Environments.Keys()}
}

// Keep makes an environment of the sandbox, whose guest has stripped it and ended.
func (s *Site) Keep(key string) error {
	o := s.options
	environment, err := prepared.Gather(o.Dir)
	switch {
	case err != nil:
	case s.jail == nil:
		err = prepared.NoteOrigin(environment, o.Dir)
	case os.Geteuid() == 0: // an overlay cannot map owners
		err = HandOver(nobody, nobody, filepath.Join(environment, prepared.Workspace), filepath.Join(environment, prepared.Nested), filepath.Join(environment, prepared.Home))
	}
	if err != nil {
		return err
	}
	return o.Environments.Add(key, environment)
}

// startPrepared starts a new sandbox with an environment: by an overlay where that works, and else by a copy.
func (s *Site) startPrepared(guest, key string) (io.ReadWriteCloser, error) {
	o := s.options
	if s.jail != nil {
		if err := o.takeEnvironment(key, true); err != nil {
			return nil, err
		}
		if stream, err := s.start(guest); !errors.Is(err, errNoOverlay) {
			return stream, err
		}
		if err := change.RemoveAll(o.Dir); err != nil {
			return nil, err
		}
	}
	if err := o.takeEnvironment(key, false); err != nil {
		return nil, err
	}
	return s.start(guest)
}

// takeEnvironment fills the folder of a new sandbox. The workspace appears last, so a sandbox that has one is whole.
func (o Options) takeEnvironment(key string, byOverlay bool) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot copy the prepared environment: %w", err)
		}
	}()
	workspace := o.workspace() + ".new"
	if err := errors.Join(os.MkdirAll(o.state(), 0o700), os.Mkdir(o.home(), 0o700), os.Mkdir(workspace, 0o777)); err != nil {
		return err
	}
	if found, err := o.Environments.Take(key, o.Dir); err != nil || !found {
		return err
	}
	copies := map[string]string{prepared.Workspace: workspace, prepared.Nested: workspace, prepared.Home: o.home()}
	switch {
	case byOverlay && overlayRenames():
		copies = nil
		err = errors.Join(os.Mkdir(o.overlay(), 0o700), HandOver(nobody, nobody, workspace, o.home()))
	case byOverlay:
		copies = map[string]string{prepared.Nested: workspace}
		err = os.Mkdir(o.overlay(), 0o700)
	}
	environment := filepath.Join(o.Dir, prepared.Link)
	for folder, to := range copies {
		if err == nil {
			err = prepared.Copy(filepath.Join(environment, folder), to)
		}
		if err == nil {
			err = prepared.Relocate(environment, folder, to, o.Dir)
		}
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(o.state(), prepared.Mark), []byte(key), 0o600)); err != nil {
		return err
	}
	return os.Rename(workspace, o.workspace())
}

// startOnOverlay has the guest mount the environment, and then run args. If no overlay can be had, the error is errNoOverlay.
func (s *Site) startOnOverlay(guest string, args []string, prepare func(*exec.Cmd) error) (io.ReadWriteCloser, error) {
	var unprepared error
	stream, err := s.startBounded(append([]string{guest, "-overlay", s.options.Dir, "--"}, args...), func(cmd *exec.Cmd) error {
		mayMount(cmd.SysProcAttr)
		unprepared = prepare(cmd)
		return unprepared
	}, nil)
	switch {
	case unprepared != nil || errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM):
		return nil, err
	case err != nil: // as where only bubblewrap may make a user namespace
		return nil, fmt.Errorf("%w: %w", errNoOverlay, err)
	}
	answer := make([]byte, 1)
	if _, err := io.ReadFull(stream, answer); err != nil { // the guest was killed, which says nothing of the overlay
		return nil, fmt.Errorf("%w: %w", wire.ErrBroken, errors.Join(err, stream.Close()))
	}
	if answer[0] != mounted {
		return nil, errors.Join(errNoOverlay, stream.Close())
	}
	return stream, nil
}

// dropEnvironment is for a sandbox whose environment has been deleted, or whose wall has changed. The
// work is in the upper layer, and stays. Without its mark, the sandbox is prepared anew.
func (o Options) dropEnvironment() error {
	err := errors.Join(change.RemoveAll(filepath.Join(o.state(), prepared.Mark)), change.RemoveAll(o.home()))
	// An overlay notes a removal with a device.
	_ = filepath.WalkDir(o.workspace(), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeCharDevice != 0 {
			err = errors.Join(err, os.Remove(path))
		}
		return nil
	})
	return errors.Join(err, change.RemoveAll(o.overlay()))
}
