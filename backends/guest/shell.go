package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/backends/internal/wire"
)

// shell gives each command a new shell, so that nothing a command does can
// break the next one. Only the directory and the exported variables carry over:
// a shell writes them to a file as it ends, and the next one reads them.
type shell struct {
	program   string
	workspace string
	scratch   string
	env       []string
	start     string
	makeStart func() // the user may have started in a folder that no commit has

	mu      sync.Mutex
	count   int
	dir     string
	exports []byte // as `export -p` printed them; nil until a command has ended
}

// script is one command, ready to start.
type script struct {
	args, env []string
	dir       string
	note      string
	files     string // the common beginning of its files' names
	keepsVars bool
	keepsDir  bool
}

const (
	saveState = `__berth_save() {
	[ -e %[1]s ] || { command printf '%%s\0' "${PWD-}"; command export -p; command printf '\0'; } >%[1]s
	return "$1"
}
trap '{ __berth_save $?; } 2>/dev/null' EXIT
`
	// The state is saved here too, in case the command has set a trap of its own.
	saveAfter = `; { __berth_save $?; } 2>/dev/null`
)

func newShell(options wire.Start) (*shell, error) {
	scratch := filepath.Join(options.Scratch, "commands")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(options.Workspace, 0o777)); err != nil {
		return nil, err
	}
	s := &shell{program: "/bin/sh", workspace: options.Workspace, scratch: scratch, env: options.Env}
	s.start = filepath.Join(options.Workspace, options.Dir)
	s.dir = s.start
	s.makeStart = sync.OnceFunc(func() {
		if !options.Borrowed {
			_ = os.MkdirAll(s.start, 0o777) // else commands run at the top, and say so
		}
	})
	for _, bash := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"} {
		if _, err := os.Stat(bash); err == nil {
			s.program = bash
			break
		}
	}
	return s, nil
}

func (s *shell) prepare(req wire.Command) (*script, error) {
	if bytes.IndexByte(req.Line, 0) >= 0 {
		return nil, errors.New("a command cannot hold a NUL character")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	sc := &script{files: filepath.Join(s.scratch, strconv.Itoa(s.count)), env: s.env}
	sc.keepsVars = !req.Isolated && !req.Background
	sc.keepsDir = sc.keepsVars && req.Dir == ""
	if err := s.chooseDir(sc, req); err != nil {
		return nil, err
	}

	var prelude bytes.Buffer
	if s.exports != nil && !req.Isolated {
		// Without these two, bash would look the user up at every start.
		sc.env = []string{"HOME=/", "SHELL=" + s.program}
		prelude.Write(s.exports)
	}
	fmt.Fprintf(&prelude, "PWD=%s\n", quote(sc.dir))
	line := ". " + quote(sc.files+".env") + "; " + s.evaluate(sc.files+".sh")
	if sc.keepsVars {
		fmt.Fprintf(&prelude, saveState, quote(sc.files+".state"))
		line += saveAfter
	}
	sc.args = []string{s.program, "-c", line, filepath.Base(s.program)}
	return sc, errors.Join(
		os.MkdirAll(s.scratch, 0o700),
		os.WriteFile(sc.files+".env", prelude.Bytes(), 0o600),
		os.WriteFile(sc.files+".sh", req.Line, 0o600),
	)
}

// evaluate returns the words that run a file. A command does not go into the
// shell's arguments, where its length is limited and `pkill -f` would find it.
func (s *shell) evaluate(file string) string {
	if s.program == "/bin/sh" {
		return ". " + quote(file)
	}
	return `eval "$(<` + quote(file) + `)"` // keeps the file's name out of error messages
}

func (s *shell) chooseDir(sc *script, req wire.Command) error {
	if req.Dir == "" {
		s.makeStart()
	}
	switch {
	case req.Dir != "":
		if sc.dir = req.Dir; !enterable(sc.dir) {
			return fmt.Errorf("the working directory %s does not exist", sc.dir)
		}
	case req.Isolated && enterable(s.start):
		sc.dir = s.start
	case !req.Isolated && enterable(s.dir):
		sc.dir = s.dir
	default:
		sc.note = fmt.Sprintf("%s is not there, so the command ran in %s", s.dir, s.workspace)
		sc.dir, s.dir = s.workspace, s.workspace
		return os.MkdirAll(s.workspace, 0o777)
	}
	return nil
}

func enterable(dir string) bool {
	const search = 1
	return syscall.Access(dir+"/.", search) == nil
}

// finish takes over the state that a script left, if keep allows and it is
// whole. It returns the shell's directory if that has changed.
func (s *shell) finish(sc *script, keep bool) (newDir string) {
	defer sc.remove()
	if !keep || !sc.keepsVars {
		return ""
	}
	state, _ := os.ReadFile(sc.files + ".state") // `exec` and signals leave none
	fields := bytes.Split(state, []byte{0})
	if len(fields) != 3 {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exports = fields[1]
	if dir := string(fields[0]); sc.keepsDir && dir != s.dir && filepath.IsAbs(dir) {
		s.dir, newDir = dir, dir
	}
	return newDir
}

func (sc *script) remove() {
	for _, ending := range []string{".env", ".sh", ".state"} {
		_ = syscall.Unlink(sc.files + ending) // the folder goes when the guest ends
	}
}

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
