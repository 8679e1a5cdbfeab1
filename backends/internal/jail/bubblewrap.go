package jail

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/internal/hint"
)

// nobody is who commands run as when Berth runs as root. Without capabilities
// root would still own /etc/shadow, /dev/null and much of /proc.
const nobody = 65534

// jail is a bubblewrap command line in the making.
type jail struct {
	bwrap  string
	mounts []mount
	// files are made up for the sandbox: their content by the path inside.
	files map[string]string
	// placeholder, if set, is a folder on the host that must exist while the sandbox runs.
	placeholder string
}

// scratchDirs are the sandbox's own temporary folders.
var scratchDirs = []string{"/tmp", "/var/tmp", "/run", "/dev/shm"}

type mountKind int

// Of two mounts on one path, the later kind wins.
const (
	system   mountKind = iota // read-only, with no more rights than any user has
	scratch                   // empty and writable
	cover                     // empty and read-only
	tool                      // like system, but wins over a cover
	shown                     // read-only, with the rights of its owner
	borrowed                  // writable, and the user's
	own                       // writable, and Berth's
	secret                    // like cover, but nothing wins over it
)

type mount struct {
	kind         mountKind
	host, inside string
}

func isolation(network string) []string {
	// As process 1 the guest cannot be killed from inside, and its end is that of all commands.
	args := []string{
		"--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--as-pid-1", "--new-session", "--cap-drop", "ALL",
	}
	if network != "open" {
		args = append(args, "--unshare-net")
	}
	return args
}

// startConfined runs the guest in the jail. The made-up files go into the sandbox's folder.
func (s *Site) startConfined(guest string) (io.ReadWriteCloser, error) {
	mounts := append(slices.Clone(s.jail.mounts), mount{system, guest, GuestPath})
	for inside, content := range s.jail.files {
		host := filepath.Join(s.options.Dir, fmt.Sprintf("file-%.8x", sha256.Sum256([]byte(inside))))
		if err := makeUp(host, content); err != nil {
			return nil, err
		}
		mounts = append(mounts, mount{secret, host, inside})
	}
	for _, m := range mounts {
		if m.kind == own {
			if err := os.MkdirAll(m.host, 0o700); err != nil {
				return nil, err
			}
		}
	}
	args := slices.Concat([]string{s.jail.bwrap, "--die-with-parent"}, isolation(s.options.Network), mountArgs(mounts, s.limits))
	args = append(args, guestArgs(GuestPath)...)
	prepare := withoutKeyring
	if os.Geteuid() == 0 {
		prepare = func(cmd *exec.Cmd) error {
			defer useOwnProfile() // last, since lend starts programs too
			return errors.Join(withoutKeyring(cmd), lend(mounts))
		}
	}
	if exists(s.options.overlay()) {
		return s.startOnOverlay(guest, args, prepare)
	}
	return s.startBounded(args, prepare, nil)
}

// guestArgs end bubblewrap's command line. They run the guest that is at path inside the sandbox.
func guestArgs(path string) []string {
	if os.Geteuid() != 0 {
		return []string{path, "-confine"}
	}
	// The guest gives these up before it reads its first request.
	capabilities := []string{"--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP"}
	return append(capabilities, path, "-confine", "-user", strconv.Itoa(nobody))
}

// makeUp writes a file that belongs to the sandbox's user, as git demands of a .git.
func makeUp(path, content string) error {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil || os.Geteuid() != 0 {
		return err
	}
	if err := os.Chown(path, nobody, nobody); err != nil {
		return hint.Errorf("cannot give a file to the user that commands run as: %w", err).Hint("run Berth as an ordinary user")
	}
	return nil
}

// mountArgs mounts outer paths first, so that the more exact rule holds.
func mountArgs(mounts []mount, limits ceiling.Limits) []string {
	slices.SortStableFunc(mounts, func(a, b mount) int {
		return cmp.Or(strings.Compare(a.inside, b.inside), cmp.Compare(a.kind, b.kind))
	})
	args := []string{"--proc", "/proc", "--dev", "/dev"}
	var seal []string
	for i, m := range mounts {
		if i+1 < len(mounts) && mounts[i+1].inside == m.inside {
			continue
		}
		// Left to itself, bubblewrap makes parents that only their owner can enter.
		if parent := filepath.Dir(m.inside); parent != "/" {
			args = append(args, "--dir", parent)
		}
		switch target, err := os.Readlink(m.host); {
		case m.kind == scratch:
			args = append(args, scratchArgs(m.inside, limits)...)
		case m.host == "":
			args = append(args, "--tmpfs", m.inside)
			seal = append(seal, "--remount-ro", m.inside)
		case m.kind == own || m.kind == borrowed:
			args = append(args, "--bind", m.host, m.inside)
		case m.kind == system && err == nil && filepath.Dir(m.inside) == "/":
			args = append(args, "--symlink", target, m.inside) // /bin, where /usr is merged
		default:
			args = append(args, "--ro-bind", m.host, m.inside)
		}
	}
	// Both are a tmpfs without a size. The devices in /dev stay writable.
	return slices.Concat(args, seal, []string{"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"})
}

func scratchArgs(dir string, limits ceiling.Limits) []string {
	args := []string{"--perms", "1777"}
	if limits.Sized {
		args = append(args, "--size", strconv.FormatInt(limits.SizeOf(dir), 10))
	}
	return append(args, "--tmpfs", dir)
}
