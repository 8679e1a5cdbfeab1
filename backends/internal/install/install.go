// Package install puts the guest on a machine of which it has only a shell's
// input and output, and has it take the shell's place.
package install

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/program"
	"github.com/berth/berth/internal/shell"
)

const (
	// scriptLimit is for a login shell's own files, which may hang.
	scriptLimit = time.Minute
	maxChatter  = 1 << 20
)

// The scripts for the shell. Each ends with one answer, and nothing more is
// sent until that has come, since sh may read ahead.
const (
	askSystem = `if command -v gzip >/dev/null; then unpack='gzip -dc'; else unpack=cat; fi
answer "$(uname -s) $(uname -m) $unpack"`

	// findGuest takes the root, the guest's SHA-256 and what to do with it. Only
	// where no program can check the sum is the guest asked for its own.
	findGuest = `cd; root=%s sum=%s
whole() { set -- $({ sha256sum <"$1" || shasum -a 256 <"$1" || "$1" -sum; } 2>/dev/null); [ "$1" = "$sum" ]; }
begin() { %s; }
if ! (umask 077; mkdir -p "$root/guests") || ! cd "$root" || ! [ -O guests ]; then answer unusable
elif root=$(pwd -P); guest=$root/guests/$sum; cd; [ -x "$guest" ] && whole "$guest"; then begin
else answer missing; fi`

	// takeGuest takes the number of bytes that follow its first answer. A guest that another
	// session has just put there stays, since Landlock lets that session run only that very file.
	takeGuest = `answer send; head -c %d | $unpack >"$guest.$$"; chmod 755 "$guest.$$"
place() { ln "$guest.$$" "$guest" 2>/dev/null || { [ -x "$guest" ] && whole "$guest"; } || mv -f "$guest.$$" "$guest"; }
if ! [ -x "$guest.$$" ]; then verdict=noexec; elif whole "$guest.$$" && place; then rm -f "$guest.$$"; begin; else verdict=damaged; fi
rm -f "$guest.$$"; answer $verdict`
)

// The errors of [Shell.Start] wrap one of these, unless the guest cannot be had at all.
var (
	ErrNoShell = errors.New("cannot run /bin/sh")
	ErrNoRoom  = errors.New("cannot put Berth's guest")
)

// Shell is a /bin/sh that reads commands from its input.
type Shell struct {
	// Name says where it runs.
	Name string
	In   *bufio.Reader
	Out  io.Writer
	// Abort drops the connection. Close ends the shell, and says why if that had failed.
	Abort func()
	Close func() error
	// Explain adds what the shell has complained of to an error.
	Explain func(error) error

	Guests   backends.Guests
	Progress backends.Progress

	// mark tells the shell's answers from what a login prints.
	mark string
}

// Start uploads the guest into the folder root unless it is there, and runs the commands begin,
// which have $guest and $root. They call `answer TEXT` once, and Start returns that text.
func (s Shell) Start(ctx context.Context, root, begin string) (string, error) {
	s.mark = rand.Text()
	system, err := s.run(`answer() { printf '\n%s %s\n' ` + s.mark + ` "$1"; }` + "\n" + askSystem)
	if err != nil {
		return "", err
	}
	guest, err := s.guestFor(ctx, system)
	if err != nil {
		return "", err
	}
	answer, err := s.run(fmt.Sprintf(findGuest, shell.Quote(root), fmt.Sprintf("%x", sha256.Sum256(guest)), begin))
	if answer == "missing" {
		answer, err = s.upload(guest, strings.Contains(system, " gzip"))
	}
	problem, failed := problems[answer]
	if !failed {
		return answer, err
	}
	_ = s.Close() // for its complaints to be whole
	return "", fmt.Errorf("%w into %s on %s: %w", ErrNoRoom, root, s.Name, s.Explain(errors.New(problem)))
}

var problems = map[string]string{
	"unusable": "it cannot be written to, or is somebody else's",
	"noexec":   "no program can be written to it and run from it",
	"damaged":  "the upload did not arrive whole",
}

func (s Shell) guestFor(ctx context.Context, system string) ([]byte, error) {
	words := append(strings.Fields(strings.ToLower(system)), "", "")
	if !slices.Contains([]string{"linux", "darwin"}, words[0]) || program.CPU(words[1]) == "" {
		return nil, hint.Errorf("there is no guest for %s, which runs %.40q on %.40q", s.Name, words[0], words[1]).
			Hint("use Linux or macOS, with uname")
	}
	path, err := s.Guests.Program(ctx, words[0], program.CPU(words[1]))
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (s Shell) upload(guest []byte, compress bool) (string, error) {
	if compress {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is a valid one
		_, _ = w.Write(guest)                                // into memory
		_ = w.Close()
		guest = packed.Bytes()
	}
	if _, err := s.run(fmt.Sprintf(takeGuest, len(guest))); err != nil {
		return "", err
	}
	sent := 0
	for chunk := range slices.Chunk(guest, 256<<10) {
		s.Progress.Report("sending Berth's guest to "+s.Name, int64(sent), int64(len(guest)))
		if _, err := s.Out.Write(chunk); err != nil {
			break // the answer, or the lack of one, says why
		}
		sent += len(chunk)
	}
	return s.answer()
}

// run sends a script as one command, so that sh has read all of it before it answers.
func (s Shell) run(script string) (string, error) {
	_, _ = io.WriteString(s.Out, "{ "+script+"\n}\n") // the lack of an answer says more
	return s.answer()
}

func (s Shell) answer() (string, error) {
	timer := awake.AfterFunc(scriptLimit, s.Abort)
	defer timer.Stop()
	var chatter []byte
	for len(chatter) < maxChatter {
		line, err := s.In.ReadSlice('\n')
		if answer, found := strings.CutPrefix(string(line), s.mark+" "); found && err == nil {
			return strings.TrimSpace(answer), nil
		}
		chatter = append(chatter, line...)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	cause := fmt.Errorf("it did not answer in %s", scriptLimit)
	if timer.Stop() {
		cause = cmp.Or(s.Close(), errors.New("it ended"))
	}
	if said := bytes.TrimSpace(chatter); len(said) > 0 {
		cause = fmt.Errorf("%w, after printing %q", cause, said[max(0, len(said)-300):])
	}
	return "", fmt.Errorf("%w on %s: %w", ErrNoShell, s.Name, cause)
}
