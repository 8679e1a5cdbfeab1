// Package sessiontest is for tests only. It puts the parts of package session together
// around a repository and a home of a test's own, with real git, SQLite and sandboxes.
package sessiontest

import (
	"context"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/mcptools"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// Secret is the value of a variable that every [World] masks.
const Secret = "made-up-0a1b2c3d4e5f6a7b"

// guests is the folder in which all worlds find the sandbox's guest, so that the guest is compiled once.
var guests string

// Main runs a package's tests apart from the machine's home and its settings for git.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "berth-home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	guests = dir
	// Without Go's cache, compiling the guest takes minutes.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	err = errors.Join(err, os.Setenv("GOCACHE", strings.TrimSpace(string(cache))))
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if err := errors.Join(err, os.Setenv("HOME", dir), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")); err != nil {
		panic(err)
	}
	m.Run()
}

// Settings returns the settings of a new, empty home, with some KEY=VALUE pairs from the command line.
func Settings(t *testing.T, set ...string) *config.Config {
	t.Helper()
	environ := []string{"HOME=" + tempDir(t), "PATH=" + os.Getenv("PATH"), "OPENAI_API_KEY=" + Secret}
	settings, err := config.Load(config.Options{Set: set, Environ: environ})
	expect.NoError(t, err)
	return settings
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	return dir
}

// Serve starts a model server, and returns it with the KEY=VALUE pairs that choose it.
func Serve(t *testing.T, script scripted.Script) (*scripted.Server, []string) {
	model := scripted.New(script)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return model, []string{"model.provider=custom", "model.default=" + scripted.Model, "model.base_url=" + server.URL + "/v1"}
}

// A World is the parts of one client.
type World struct {
	*turn.Runner
	Opener  *work.Opener
	Servers *mcptools.Pool
	t       *testing.T
}

// New returns a world in a new repository, whose one commit has the file "a" with the line "1".
func New(t *testing.T, set ...string) *World {
	t.Helper()
	if testenv.Bubblewrap() != nil {
		set = append([]string{"terminal.confine=off"}, set...)
	}
	w := open(t, Settings(t, set...), tempDir(t))
	w.Git("init", "--initial-branch=main", "--template=")
	w.Git("config", "user.name", "Test")
	w.Git("config", "user.email", "test@example.invalid")
	w.Commit("a", "1\n")
	return w
}

func open(t *testing.T, settings *config.Config, dir string) *World {
	mask := redact.New(settings.Home, func() []secret.Value { return site.Secrets(settings) })
	book, err := ledger.Open(home.Dir(settings.Home), mask, nil)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, book.Close()) })
	expect.NoError(t, os.Symlink(guests, book.Home.Path("guests")))

	w := &World{t: t, Opener: &work.Opener{Book: book, Settings: settings, Dir: dir}}
	w.Runner = &turn.Runner{Settings: settings, Book: book, Planner: &site.Planner{Settings: settings}}
	w.Queue = &gate.Queue{Book: book, Settings: settings}
	w.Cleaner = &cleanup.Cleaner{Opener: w.Opener, Planner: w.Planner}
	w.Servers = &mcptools.Pool{Settings: settings, Mask: mask, Dir: dir, Notify: book.Notify}
	t.Cleanup(w.Servers.Close)
	return w
}

// Git runs git in the checkout, and returns its output without the space around it.
func (w *World) Git(args ...string) string {
	w.t.Helper()
	output, err := exec.Command("git", append([]string{"-C", w.Opener.Dir}, args...)...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Write writes a file, and makes its folder if need be.
func Write(t *testing.T, dir, name, content string) {
	t.Helper()
	file := filepath.Join(dir, name)
	expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	expect.NoError(t, os.WriteFile(file, []byte(content), 0o600))
}

// Commit commits a file in the checkout.
func (w *World) Commit(name, content string) {
	w.t.Helper()
	Write(w.t, w.Opener.Dir, name, content)
	w.Git("add", name)
	w.Git("commit", "-m", "Write "+name)
}

// Take returns a stored session, which is closed when the test ends at the latest.
func (w *World) Take(id string) *work.Session {
	w.t.Helper()
	s, err := w.Opener.Take(w.t.Context(), w.Record(id))
	expect.NoError(w.t, err)
	w.t.Cleanup(func() { _ = s.Close() }) // the test may have closed it
	return s
}

// Record returns a session as it is stored.
func (w *World) Record(id string) store.Session {
	w.t.Helper()
	record, err := w.Book.Lookup(id)
	expect.NoError(w.t, err)
	return record
}

// Notices returns the notices of a session's last turn, a line each.
func (w *World) Notices(id string) string {
	return strings.Join(w.Book.LastNotices(w.Record(id)), "\n")
}

// Draft returns a new session that starts from HEAD.
func (w *World) Draft(task string) *work.Session {
	w.t.Helper()
	s, err := w.Opener.Draft(w.t.Context(), task, work.Origin{})
	expect.NoError(w.t, err)
	return s
}

// Run has a driver do a whole turn, and returns the stored session with the turn's error.
// The turn resumes the session with the id, or is a new session's if the id is empty.
func (w *World) Run(id string, spec turn.Spec, driver drive.Driver) (store.Session, error) {
	w.t.Helper()
	var s *work.Session
	spec.Resumed = id != ""
	if spec.Resumed {
		s = w.Take(id)
	} else {
		s = w.Draft(spec.Task)
	}
	begun, err := w.Begin(w.t.Context(), s, spec, driver)
	if err != nil {
		return store.Session{}, err
	}
	err = begun.End(begun.Drive())
	expect.NoError(w.t, s.Close())
	return w.Record(s.ID()), err
}

// Exec runs a line as the user's own command, in a turn as for [World.Run]. The line must succeed.
func (w *World) Exec(id, line string) store.Session {
	w.t.Helper()
	driver := Command(line)
	record, err := w.Run(id, turn.Spec{Task: "Run a command"}, driver)
	expect.NoError(w.t, err)
	if *record.ExitCode != 0 {
		w.t.Fatalf("%s exited with %d: %s", line, *record.ExitCode, driver.Output)
	}
	return record
}

// Command returns the driver for a line of the user's.
func Command(line string) *command.User {
	return command.Exec(backends.Command{Line: []byte(line)}, nil, nil)
}

// A Driver is a function that does the work of a turn in which a sandbox starts.
type Driver func(ctx context.Context, env *drive.Env) drive.Result

// Plan implements [drive.Driver].
func (Driver) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

// Drive implements [drive.Driver].
func (d Driver) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result { return d(ctx, env) }

// Changes lists what a session has changed, as in "modified a, added b".
func Changes(record store.Session) string {
	var changes []string
	for _, file := range record.Changed {
		changes = append(changes, file.Status+" "+file.Path)
	}
	return strings.Join(changes, ", ")
}

// Mistake ends the test unless err is a mistake of the user's, and fails it unless err has each of the parts.
func Mistake(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !usage.Is(err) {
		t.Fatalf("got %v, want a mistake with %q", err, parts)
	}
	expect.Contains(t, err.Error(), parts...)
}
