package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// world is a user with an empty home and a repository.
type world struct {
	*testing.T
	// root holds all the test's files. home is the user's, berthHome is in it,
	// and dir is where commands are typed: at first, the repository.
	root, home, berthHome, dir string
	// env may be added to. Of two values for a name, the later one counts.
	env []string
	// user is nil for the one who runs the tests.
	user *syscall.Credential

	// engine and host are where commands run, once a test has chosen one.
	// remoteRoot is Berth's folder on that host.
	engine     *lab.Docker
	host       *lab.SSH
	remoteRoot string
}

// newWorld returns a world whose repository has one commit, on main, with the
// given files: a path, its content, a path, and so on. Without files it has no commit.
func newWorld(t *testing.T, files ...string) *world {
	t.Helper()
	w := emptyWorld(t)
	w.git("init", "--quiet")
	if len(files) > 0 {
		w.commit("First", files...)
	}
	return w
}

// emptyWorld returns a world whose dir is an empty folder. Where bubblewrap is
// missing, its commands are not confined.
func emptyWorld(t *testing.T) *world {
	t.Helper()
	root, err := os.MkdirTemp("", "berth-world-")
	expect.NoError(t, err)
	root, err = filepath.EvalSymlinks(root)
	expect.NoError(t, err)
	t.Cleanup(func() { removeAll(t, root) })
	w := &world{T: t, root: root, home: root + "/home", berthHome: root + "/home/.berth", dir: root + "/repo"}
	w.env = []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0", noEngine}
	if testenv.Bubblewrap() != nil {
		w.env = append(w.env, "BERTH_TERMINAL_CONFINE=off")
	}
	expect.NoError(t, os.Chmod(root, 0o755))
	expect.NoError(t, os.Mkdir(w.dir, 0o755))
	w.write(w.home+"/.gitconfig", "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	expect.NoError(t, os.Mkdir(w.berthHome, 0o700))
	expect.NoError(t, copyGuests(w.berthHome))
	return w
}

func removeAll(t testing.TB, root string) {
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o755)
		}
		return nil
	})
	expect.NoError(t, os.RemoveAll(root))
}

// asOrdinaryUser hands the world to a user who is not root, if the tests run as root.
// From then on, files that Berth must change have to be made with sh.
func (w *world) asOrdinaryUser() {
	if os.Geteuid() == 0 {
		w.asUser(23456)
	}
}

// asUser also puts the user in the group that may use the world's engine.
func (w *world) asUser(id int) {
	w.user = credential(id)
	if w.engine != nil {
		socket, err := os.Stat(strings.TrimPrefix(w.engine.Host, "unix://"))
		expect.NoError(w, err)
		w.user.Groups = []uint32{socket.Sys().(*syscall.Stat_t).Gid}
	}
	expect.NoError(w, filepath.WalkDir(w.root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, id, id) }))
}

// in returns the same world, seen from another folder.
func (w *world) in(dir string) *world {
	other := *w
	other.dir = w.path(dir)
	return &other
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

// write takes a path, its content, a path, and so on.
func (w *world) write(files ...string) {
	w.Helper()
	for i := 0; i < len(files); i += 2 {
		expect.NoError(w, os.MkdirAll(filepath.Dir(w.path(files[i])), 0o755))
		expect.NoError(w, os.WriteFile(w.path(files[i]), []byte(files[i+1]), 0o644))
	}
}

func (w *world) read(name string) string {
	w.Helper()
	content, err := os.ReadFile(w.path(name))
	expect.NoError(w, err)
	return string(content)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

func (w *world) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = w.dir, w.env, &syscall.SysProcAttr{Credential: w.user}
	return cmd
}

// sh runs a line on the host, and returns its output without the final newline.
func (w *world) sh(line string) string {
	w.Helper()
	return strings.TrimSuffix(w.start(w.command("sh", "-ec", line)).wait().want(0).stdout, "\n")
}

func (w *world) git(args ...string) string {
	w.Helper()
	return strings.TrimSuffix(w.start(w.command("git", args...)).wait().want(0).stdout, "\n")
}

// commit writes files and commits everything.
func (w *world) commit(message string, files ...string) {
	w.Helper()
	w.write(files...)
	w.git("add", "--all")
	w.git("commit", "--quiet", "--message", message)
}

func credential(id int) *syscall.Credential {
	return &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
}

// lendGoCaches lets the program compile a helper of its own, from the modules that these tests were built with.
func (w *world) lendGoCaches() {
	w.Helper()
	caches, err := exec.Command("go", "env", "GOMODCACHE", "GOCACHE").Output()
	expect.NoError(w, err)
	modules, builds, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	w.env = append(w.env, "GOMODCACHE="+modules, "GOCACHE="+builds, "GOPROXY=off")
}
