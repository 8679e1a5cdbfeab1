package singularity

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// obtain pulls the image, unless it is there. Sessions that start together wait for one pull.
func (b *Backend) obtain(ctx context.Context, guest string) error {
	missing := func() bool {
		_, err := os.Stat(b.image.path)
		return b.image.source != "" && errors.Is(err, fs.ErrNotExist)
	}
	if !missing() {
		return nil
	}
	waiting := func() { b.options.Progress.Report("waiting for another session to pull "+b.image.source, 0, 0) }
	return jail.ObtainImage(ctx, b.image.path+".lock", "the pull of "+b.image.source, waiting, func() error {
		if !missing() {
			return nil
		}
		return b.pull(ctx, guest)
	})
}

// pull has the image appear whole or not at all, also on a file system without locks.
func (b *Backend) pull(ctx context.Context, guest string) error {
	dir, err := os.MkdirTemp(b.options.Images, "pull-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	temp, err := filepath.Abs(b.program.temp())
	if err == nil {
		temp, err = os.MkdirTemp(temp, "berth-pull-")
	}
	if err != nil {
		return hint.Errorf("cannot pull %s: %w", b.image, err).Hint("set APPTAINER_TMPDIR to a folder with room for the image")
	}
	defer func() { _ = change.RemoveAll(temp) }() // it is among the temporary files
	file := filepath.Join(dir, "image.sif")
	log := &pullLog{report: func(stage string) { b.options.Progress.Report("pulling "+b.image.source+stage, 0, 0) }}
	log.report("")

	cmd := b.pullCommand(ctx, file, temp, log)
	// The program adds files of its own to the image, and follows the image's links to wherever they lead.
	if b.options.Untrusted {
		cmd.Env = append(cmd.Env, ownVariable("DISABLE_CACHE", "true")...)
		jail.ReadOnly(cmd, guest, dir, temp)
	}
	if err = cmd.Start(); err == nil {
		dismiss := watch(cmd.Process.Pid, syscall.SIGTERM, dir, temp)
		err = cmd.Wait()
		dismiss()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return b.explainPull(log.errors.Explain(err), cmd.Process == nil || cmd.ProcessState.ExitCode() == jail.NotReadOnly)
	}
	return os.Rename(file, b.image.path)
}

func (b *Backend) pullCommand(ctx context.Context, file, temp string, log *pullLog) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.program.path, "--nocolor", "pull", file, b.image.source)
	cmd.Dir, cmd.Stderr = "/", log
	cmd.Env = append(b.program.environToPull(!b.options.Untrusted), append(ownVariable("TMPDIR", temp), "TMPDIR="+temp)...)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

func (b *Backend) explainPull(err error, neverRan bool) error {
	cure := "check the name, and `" + b.program.name + " registry login` for a private image; without a network, use a SIF file"
	if b.options.Untrusted && neverRan {
		cure = "a repository's image is pulled with this machine's files read-only, which needs user namespaces and Linux 5.12; " +
			"if you trust the image, use --set terminal.singularity_image=" + b.image.source
	}
	return hint.Errorf("cannot pull %s: %w", b.image, err).Hint("%s", cure)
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
