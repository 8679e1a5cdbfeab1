package singularity

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
)

const (
	// nobody is who commands run as when Berth runs as root. The container starts
	// as that user, since an image's own scripts run before the guest does.
	nobody = 65534
	// startLimit allows for unpacking a large image.
	startLimit = 10 * time.Minute
	// maxChatter bounds what an image's scripts may print.
	maxChatter = 1 << 20
)

// contained leaves the container nothing of this machine's. The guest is process 1, so its end is that of all commands.
// /sys would bring the user's control groups, through which commands could lift their limits and kill the user's processes.
var contained = []string{
	"--containall", "--uts", "--no-privs", "--no-init", "--no-eval", "--no-umask", "--no-home",
	"--no-mount", "home,cwd,tmp,sys,hostfs,bind-paths", "--pwd", "/", "--env", "LANG=C.UTF-8",
}

// folder is one that commands can write.
type folder struct{ host, inside string }

func (b *Backend) own(name ...string) string {
	return filepath.Join(b.options.Dir, filepath.Join(name...))
}

// folders has /tmp on disk, since the program's own holds 64 MB.
func (b *Backend) folders() []folder {
	return []folder{
		{b.own("workspace"), jail.WorkspacePath}, {b.own("state"), jail.StatePath}, {b.own("home"), jail.HomePath},
		{b.own("temp", "var"), "/var/tmp"}, {b.own("temp", "tmp"), "/tmp"},
	}
}

func (b *Backend) prepare() error {
	stale := b.own("temp")
	// What the guest knows of a workspace that is gone would mislead.
	if _, err := os.Stat(b.own("workspace")); err != nil {
		stale = b.options.Dir
	}
	err := change.RemoveAll(stale)
	for _, f := range b.folders() {
		if err = cmp.Or(err, os.MkdirAll(f.host, 0o700)); err == nil && os.Geteuid() == 0 {
			err = os.Chown(f.host, nobody, nobody)
		}
	}
	for name, content := range b.etc() {
		err = cmp.Or(err, os.WriteFile(b.own(name), content, 0o644), os.Chmod(b.own(name), 0o644))
	}
	return err
}

// etc returns the files that cover those in /etc. The program makes its passwd and group
// of the image's, which it reads on this machine, through any link to a file of the user's.
func (b *Backend) etc() map[string][]byte {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		uid, gid = nobody, nobody
	}
	return map[string][]byte{
		"passwd": fmt.Appendf(nil, "root:x:0:0::/root:/bin/sh\nuser:x:%d:%d::%s:/bin/sh\n", uid, gid, jail.HomePath),
		"group":  fmt.Appendf(nil, "root:x:0:\nuser:x:%d:\n", gid),
		"hosts":  b.hosts(),
	}
}

// hosts stands in for the file that goes with the site's other mounts.
func (b *Backend) hosts() []byte {
	if machine, err := os.ReadFile("/etc/hosts"); err == nil && b.network == "open" {
		return machine
	}
	name, _ := os.Hostname() // few programs look it up
	return fmt.Appendf(nil, "127.0.0.1 localhost %s\n::1 localhost\n", name)
}

// command returns the one that runs the guest.
func (b *Backend) command(guest, greeting string) []string {
	args := slices.Concat([]string{b.program.path, "--quiet", "--nocolor", "exec"}, contained, b.limits)
	if b.network != "open" {
		args = append(args, "--net", "--network", "none")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--security", fmt.Sprintf("uid:%d,gid:%[1]d", nobody))
	}
	if b.unpacks() {
		args = append(args, "--unsquash")
	}
	// These come first, while a link of the image's still leads where it did for the program's own.
	for name := range b.etc() {
		args = append(args, "--mount", bind(b.own(name), "/etc/"+name)+",ro")
	}
	for _, f := range b.folders() {
		args = append(args, "--mount", bind(f.host, f.inside))
	}
	args = append(args, "--mount", bind(guest, jail.GuestPath)+",ro")
	for _, bundle := range b.bundles.All {
		args = append(args, "--mount", bind(bundle.Dir, jail.BundlePath(bundle.Key))+",ro")
	}
	const cpus = "/sys/devices/system/cpu"
	if _, err := os.Stat(cpus); err == nil {
		args = append(args, "--mount", bind(cpus, cpus)+",ro")
	}
	return append(args, b.image.path, jail.GuestPath, "-confine", "-greet", greeting)
}

// bind returns a record of CSV, which unlike --bind can hold any path.
func bind(host, inside string) string {
	return `type=bind,"source=` + strings.ReplaceAll(host, `"`, `""`) + `",destination=` + inside
}

// container is the stream to a guest.
type container struct {
	*bufio.Reader
	io.WriteCloser
}

// start returns once the guest has greeted.
func (b *Backend) start(ctx context.Context, guest string) (io.ReadWriteCloser, error) {
	greeting := rand.Text()
	process, group, err := jail.StartRuntime(b.command(guest, greeting), b.program.environToRun())
	if err != nil {
		return nil, err
	}
	c := container{bufio.NewReader(process), wire.Releasing(process, watch(group, 0, ""))}

	ctx, cancel := awake.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it has not started in %s", startLimit))
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		_ = syscall.Kill(-group, syscall.SIGTERM) // it may have ended
		_ = c.Close()
	})
	err = c.await(greeting)
	if !stop() {
		_ = c.Close() // which says only that it was signalled
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, cmp.Or(c.Close(), err)
	}
	return c, nil
}

// await skips what the image's scripts print before the guest runs.
func (c container) await(greeting string) error {
	for read := 0; read < maxChatter; {
		line, err := c.ReadSlice('\n')
		if read += len(line); strings.TrimSpace(string(line)) == greeting {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	return errors.New("the image's scripts did not go on to the command")
}

// cure returns a hint for the program's message.
func cure(message string) string {
	switch message = strings.ToLower(message); {
	case strings.Contains(message, "cgroup"):
		return "set terminal.container_cpu and terminal.container_memory to 0, to do without limits"
	case strings.Contains(message, "network namespace"):
		return "terminal.network: open does without one, and lets commands reach all that this machine does"
	case strings.Contains(message, "user namespace"):
		return "ask the administrator to allow user namespaces, or for a setuid installation"
	case strings.Contains(message, "doesn't exist in container"):
		return "an image's folder needs /bin/sh, and the empty folders /dev, /proc and /sys"
	}
	return "check that the image runs with `exec --containall IMAGE true`, and is made for this kind of CPU"
}
