package singularity

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/distribution/reference"

	"github.com/berth/berth/backends/internal/wire"
)

const registryScheme = "docker://"

type image struct {
	// path is where it is on this machine, or will be once it has been pulled from source.
	path, source string
	folder       bool
}

func (i image) String() string {
	if i.source != "" {
		return i.source
	}
	return i.path
}

func findImage(o Options) (image, error) {
	const kinds = "terminal.singularity_image takes a SIF file, a folder, or a name such as docker://python:3.13"
	name, inRegistry := strings.CutPrefix(o.Image, registryScheme)
	switch {
	case inRegistry || o.Untrusted:
		return registryImage(name, o.Images)
	case !filepath.IsAbs(name):
		return image{}, fmt.Errorf("cannot use the image %q\nhint: %s; `apptainer pull` makes a file of any other", name, kinds)
	}
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return image{}, fmt.Errorf("cannot find the image: %w\nhint: %s", err, kinds)
	}
	for _, hidden := range o.Hidden {
		if hidden, err := filepath.EvalSymlinks(hidden); err == nil && strings.HasPrefix(hidden+"/", strings.TrimSuffix(target, "/")+"/") {
			return image{}, fmt.Errorf("the image %s holds %s, which commands must not see\nhint: %s", name, hidden, kinds)
		}
	}
	info, err := os.Stat(target)
	return image{path: target, folder: err == nil && info.IsDir()}, err
}

func registryImage(name, cache string) (image, error) {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return image{}, fmt.Errorf("%q is not the name of an image in a registry: %w\nhint: write it as for `docker pull`, such as python:3.13", name, err)
	}
	// The nodes of a cluster may share a home, and not their kind of CPU.
	file := fmt.Sprintf("%.40s-%s-%.12x.sif", path.Base(named.Name()), runtime.GOARCH, sha256.Sum256([]byte(named.String())))
	return image{path: filepath.Join(cache, file), source: registryScheme + named.String()}, nil
}

// unpacks reports whether the program has to make a folder of the image first.
func (b *Backend) unpacks() bool { return !b.image.folder && !b.program.mountsFiles() }

// obtain pulls the image, unless it is there. Sessions that start together wait for one pull.
func (b *Backend) obtain(ctx context.Context) error {
	missing := func() bool {
		_, err := os.Stat(b.image.path)
		return b.image.source != "" && errors.Is(err, fs.ErrNotExist)
	}
	if !missing() {
		return nil
	}
	if err := os.MkdirAll(b.options.Images, 0o700); err != nil {
		return err
	}
	lock, err := os.Create(b.image.path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	for errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		b.options.Progress("waiting for another session to pull "+b.image.source, 0, 0)
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !missing() {
		return nil
	}
	return b.pull(ctx)
}

// pull has the image appear whole or not at all, also on a file system without locks.
func (b *Backend) pull(ctx context.Context) error {
	dir, err := os.MkdirTemp(b.options.Images, "pull-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "image.sif")
	log := &pullLog{report: func(stage string) { b.options.Progress("pulling "+b.image.source+stage, 0, 0) }}
	log.report("")

	cmd := exec.CommandContext(ctx, b.program.path, "--nocolor", "pull", file, b.image.source)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", b.program.environToPull(!b.options.Untrusted), log
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if err = cmd.Start(); err == nil {
		dismiss := watch(cmd.Process.Pid, syscall.SIGTERM, dir)
		err = cmd.Wait()
		dismiss()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("cannot pull %s: %w\nhint: check the name, and `%s registry login` for a private image; "+
			"without a network, set terminal.singularity_image to a SIF file", b.image, log.errors.Explain(err), b.program.name)
	}
	return os.Rename(file, b.image.path)
}

// pullLog takes what a pull prints. The program counts bytes only on a terminal, so its stages are the progress.
type pullLog struct {
	report func(stage string)
	errors wire.Complaint
	rest   string
}

func (l *pullLog) Write(p []byte) (int, error) {
	lines := strings.Split(l.rest+string(p), "\n")
	l.rest = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if stage, ok := strings.CutPrefix(plain(line), "INFO: "); ok {
			l.report(fmt.Sprintf(": %.80s", strings.TrimRight(stage, ".")))
		} else if !strings.HasPrefix(line, "WARNING:") && !strings.HasPrefix(line, "Copying ") {
			_, _ = fmt.Fprint(&l.errors, plain(line), " ") // it takes all
		}
	}
	return len(p), nil
}
