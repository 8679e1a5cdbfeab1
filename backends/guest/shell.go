package guest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// shell gives each command a new shell, so that nothing a command does can
// break the next one. Only the directory and the exported variables carry over:
// a shell writes them to a file as it ends, and the next one reads them.
//
// A shell is started before its command is known, so all that differs between
// commands is in a prelude, which it reads first.
type shell struct {
	program   string
	workspace string
	scratch   string
	// startEnv is what a shell waits with. The prelude replaces it.
	startEnv []string
	// plainExports are the sandbox's own variables.
	plainExports []byte
	start        string
	makeStart    func() // the user may have started in a folder that no commit has

	mu    sync.Mutex
	count int
	// dir is where the next command starts, and reported is what the host takes for that.
	dir, reported string
	// note tells the next command why it starts elsewhere.
	note string
	// firstExports are plainExports with the repository's variables. exports are those of the last command, as `export -p` printed them.
	firstExports, exports []byte
}

// script is one command, ready to start.
type script struct {
	dir       string
	note      string
	files     string // the common beginning of its files' names
	keepsVars bool
	keepsDir  bool
}

const (
	// setState takes a directory and exports. Replaying these may warn of a
	// read-only variable or an unknown locale, which is no news.
	setState = `cd %[1]s || exit
{
unset HOME SHELL LANG OLDPWD
export OLDPWD
%[2]s
} 2>/dev/null
PWD=%[1]s SECONDS=0
`
	// A Korn shell has no printf of its own, and an image may have no other.
	saveState = `__berth_field() { command printf '%%s\0' "$1" || command print -rN -- "$1"; }
__berth_save() {
	[ -e %[1]s ] || { __berth_field "${PWD-}"; command export -p; __berth_field ""; } >%[1]s
	return "$1"
}
trap '{ __berth_save $?; } 2>/dev/null' EXIT
`
	saveNothing = `__berth_save() { return "$1"; }
`
)

// bashes are tried in turn, since models write for bash.
var bashes = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"}

func newShell(options wire.Start) (*shell, error) {
	scratch := filepath.Join(options.Scratch, "commands")
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(options.Workspace, 0o777)); err != nil {
		return nil, err
	}
	s := &shell{program: "/bin/sh", workspace: options.Workspace, scratch: scratch}
	if i := slices.IndexFunc(bashes, executable); i >= 0 {
		s.program = bashes[i]
	} else if !executable(s.program) {
		return nil, hint.Errorf("it has no /bin/sh").Hint("use an image that has a shell")
	}
	s.setEnv(options.Env)
	s.start = filepath.Join(options.Workspace, options.Dir)
	s.dir, s.reported = s.start, s.start
	s.makeStart = sync.OnceFunc(func() {
		if !options.Borrowed {
			_ = os.MkdirAll(s.start, 0o777) // else commands run at the top, and say so
		}
	})
	return s, nil
}

func (s *shell) setEnv(env []string) {
	// Without the first two, bash would look the user up. The third has it load the locale while it waits.
	s.startEnv = []string{"HOME=/", "SHELL=" + s.program, "LANG=" + cmp.Or(envvar.Get(env, "LC_ALL"), envvar.Get(env, "LANG"))}
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); isName(name) {
			s.plainExports = appendExport(s.plainExports, name, value)
		} else {
			s.startEnv = append(s.startEnv, variable) // a shell cannot set it, but may pass it on
		}
	}
	s.firstExports = s.plainExports
	s.exports = s.plainExports
}

func appendExport(script []byte, name, value string) []byte {
	return fmt.Appendf(script, "export %s=%s\n", name, quote(value))
}

// export gives all later commands the added variables beside those in env. Text that names no variable stays as it is.
func (s *shell) export(env, added []string) {
	// Variables that repeat each other would otherwise double in size with each line.
	room := 1 << 20
	reference := regexp.MustCompile(`\$\w+|\$\{\w+\}`)
	known := envvar.Map(env)
	known["PWD"] = s.workspace
	script := slices.Clone(s.plainExports)
	for _, variable := range added {
		name, value, _ := strings.Cut(variable, "=")
		known[name] = reference.ReplaceAllStringFunc(value, func(text string) string {
			found, isSet := known[strings.Trim(text, "${}")]
			room -= len(found)
			if !isSet || room < 0 {
				return text
			}
			return found
		})
		script = appendExport(script, name, known[name])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.firstExports = script
	s.exports = script
}

func isName(name string) bool {
	const letters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return strings.IndexAny(name, letters) == 0 && strings.Trim(name, letters+"0123456789") == ""
}

// args start a shell that waits for the name of a script. A command does not go
// into the arguments, where its length is limited and `pkill -f` would find it.
func (s *shell) args() []string {
	files := quote(s.scratch) + "/$__berth"
	run := ". " + files + ".sh"
	if s.program != "/bin/sh" {
		run = `eval -- "$(<` + files + `.sh)"` // keeps the file's name out of error messages
	}
	// The state is saved at the end too, in case the command has set a trap of its own.
	line := "read -r __berth <&3 || exit; exec 3<&-; . " + files + ".env; " + run + "; { __berth_save $?; } 2>/dev/null"
	return []string{s.program, "-c", line, filepath.Base(s.program)}
}

func (s *shell) prepare(req wire.Command, reads bool) (*script, error) {
	if bytes.IndexByte(req.Line, 0) >= 0 {
		return nil, errors.New("a command cannot hold a NUL character")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	sc := &script{files: filepath.Join(s.scratch, strconv.Itoa(s.count))}
	sc.keepsVars = !req.Isolated && !req.Background
	sc.keepsDir = sc.keepsVars && req.Dir == ""
	if err := s.chooseDir(sc, req); err != nil {
		return nil, err
	}
	return sc, errors.Join(
		os.MkdirAll(s.scratch, 0o700),
		os.WriteFile(sc.files+".env", s.prelude(sc, req, reads), 0o600),
		os.WriteFile(sc.files+".sh", req.Line, 0o600),
	)
}

func (s *shell) prelude(sc *script, req wire.Command, reads bool) []byte {
	var prelude bytes.Buffer
	if !reads {
		prelude.WriteString("exec </dev/null\n")
	}
	if !req.Stream || req.Background {
		prelude.WriteString("exec 2>&1\n")
	}
	exports := s.exports
	if req.Plain {
		exports = s.plainExports
	} else if req.Isolated {
		exports = s.firstExports
	}
	fmt.Fprintf(&prelude, setState, quote(sc.dir), exports)
	if sc.keepsVars {
		fmt.Fprintf(&prelude, saveState, quote(sc.files+".state"))
	} else {
		prelude.WriteString(saveNothing)
	}
	return prelude.Bytes()
}

func (s *shell) chooseDir(sc *script, req wire.Command) error {
	if req.Dir != "" {
		sc.dir = req.Dir
		if !enterable(sc.dir) {
			return fmt.Errorf("the working directory %s does not exist", sc.dir)
		}
		return nil
	}
	s.makeStart()
	if req.Isolated {
		return s.enter(sc, s.start)
	}
	sc.note, s.note = s.note, ""
	err := s.enter(sc, s.dir)
	s.dir = sc.dir
	return err
}

// enter falls back to the workspace for a directory that is gone.
func (s *shell) enter(sc *script, dir string) error {
	if enterable(dir) {
		sc.dir = dir
		return nil
	}
	sc.dir, sc.note = s.workspace, s.goneNote(dir)
	if err := os.MkdirAll(s.workspace, 0o777); err != nil || enterable(s.workspace) {
		return err
	}
	return os.Chmod(s.workspace, 0o700) // else no command could run to mend it
}

func (s *shell) goneNote(dir string) string {
	return fmt.Sprintf("%s is not there, so the command ran in %s", dir, s.workspace)
}

func enterable(dir string) bool { return executable(dir + "/.") }

func executable(path string) bool {
	const execute = 1
	return syscall.Access(path, execute) == nil
}

// finish takes over the state that a script left, if keep allows. It returns where
// the next command starts if that has changed, since the host judges the command by it.
func (s *shell) finish(sc *script, keep bool) (newDir string) {
	defer sc.remove()
	if !sc.keepsVars {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if keep {
		s.takeState(sc)
	}
	if s.makeStart(); s.dir != s.workspace && !enterable(s.dir) {
		s.dir, s.note = s.workspace, s.goneNote(s.dir)
	}
	if s.dir != s.reported {
		s.reported, newDir = s.dir, s.dir
	}
	return newDir
}

func (s *shell) takeState(sc *script) {
	state, _ := os.ReadFile(sc.files + ".state") // `exec` and signals leave none
	fields := bytes.Split(state, []byte{0})
	if len(fields) != 3 {
		return
	}
	s.exports = fields[1]
	if dir := string(fields[0]); sc.keepsDir && filepath.IsAbs(dir) {
		s.dir = dir
	}
}

func (sc *script) remove() {
	for _, ending := range []string{".env", ".sh", ".state"} {
		_ = syscall.Unlink(sc.files + ending) // the folder goes when the guest ends
	}
}

func quote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
