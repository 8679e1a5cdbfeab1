package ssh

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
	"github.com/berth/berth/internal/shell"
)

const (
	// scriptLimit is for a login shell's own files, which may hang.
	scriptLimit = time.Minute
	maxChatter  = 1 << 20
)

// The scripts for the host's sh. Each ends with one answer, and nothing more is
// sent until that has come, since sh may read ahead.
const (
	askSystem = `if command -v gzip >/dev/null; then unpack='gzip -dc'; else unpack=cat; fi
answer "$(uname -s) $(uname -m) $unpack"`

	// findGuest takes the root and the guest's SHA-256. Only where no program
	// can check that is the guest asked for its own.
	findGuest = `cd; root=%s sum=%s
whole() { set -- $({ sha256sum <"$1" || shasum -a 256 <"$1" || "$1" -sum; } 2>/dev/null); [ "$1" = "$sum" ]; }
begin() { answer ready; exec "$guest" -keep "$root"; }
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

// dialog talks to the host's sh. A mark tells its answers from what a login prints.
type dialog struct {
	*link
	mark string
}

// startKeeper uploads the guest unless the host has it, and has it take the shell's place.
func (b *Backend) startKeeper(ctx context.Context, l *link) error {
	d := dialog{l, rand.Text()}
	system, err := d.run(`answer() { printf '\n%s %s\n' ` + d.mark + ` "$1"; }` + "\n" + askSystem)
	if err != nil {
		return err
	}
	program, err := b.guestFor(ctx, system)
	if err != nil {
		return err
	}
	root := fromHome(b.options.Root)
	if !strings.HasPrefix(root, "/") {
		root = "./" + root // neither an option, nor for CDPATH
	}
	answer, err := d.run(fmt.Sprintf(findGuest, shell.Quote(root), fmt.Sprintf("%x", sha256.Sum256(program))))
	if answer == "missing" {
		answer, err = d.upload(program, strings.Contains(system, " gzip"), b.options.Progress)
	}
	if err != nil || answer == "ready" {
		return err
	}
	_ = l.Close() // for its complaints to be whole
	problem := cmp.Or(map[string]string{
		"unusable": "it cannot be written to, or is somebody else's",
		"noexec":   "no program can be written to it and run from it",
	}[answer], "the upload did not arrive whole")
	return fmt.Errorf("cannot put Berth's guest into %s on %s: %w\nhint: check the free space there, or set terminal.ssh_workspace_root to another folder",
		b.options.Root, l.host, l.stderr.Explain(errors.New(problem)))
}

func (b *Backend) guestFor(ctx context.Context, system string) ([]byte, error) {
	words := append(strings.Fields(strings.ToLower(system)), "", "")
	if !slices.Contains([]string{"linux", "darwin"}, words[0]) || backends.CPU(words[1]) == "" {
		return nil, fmt.Errorf("there is no guest for %s, which runs %.40q on %.40q\nhint: use a Linux or macOS host", b.dialer, words[0], words[1])
	}
	path, err := b.guests.Program(ctx, words[0], backends.CPU(words[1]))
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (d dialog) upload(program []byte, compress bool, progress backends.Progress) (string, error) {
	if compress {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is a valid one
		_, _ = w.Write(program)                              // into memory
		_ = w.Close()
		program = packed.Bytes()
	}
	if _, err := d.run(fmt.Sprintf(takeGuest, len(program))); err != nil {
		return "", err
	}
	sent := 0
	for chunk := range slices.Chunk(program, 256<<10) {
		progress("sending Berth's guest to "+d.host, int64(sent), int64(len(program)))
		if _, err := d.out.Write(chunk); err != nil {
			break // the answer, or the lack of one, says why
		}
		sent += len(chunk)
	}
	return d.answer()
}

// run sends a script as one command, so that sh has read all of it before it answers.
func (d dialog) run(script string) (string, error) {
	_, _ = io.WriteString(d.out, "{ "+script+"\n}\n") // the lack of an answer says more
	return d.answer()
}

func (d dialog) answer() (string, error) {
	timer := time.AfterFunc(scriptLimit, func() { _ = d.client.Close() })
	defer timer.Stop()
	var chatter []byte
	for len(chatter) < maxChatter {
		line, err := d.in.ReadSlice('\n')
		if answer, found := strings.CutPrefix(string(line), d.mark+" "); found && err == nil {
			return strings.TrimSpace(answer), nil
		}
		chatter = append(chatter, line...)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	cause := fmt.Errorf("it did not answer in %s", scriptLimit)
	if timer.Stop() {
		cause = cmp.Or(d.Close(), errors.New("it ended"))
	}
	if said := bytes.TrimSpace(chatter); len(said) > 0 {
		cause = fmt.Errorf("%w, after printing %q", cause, said[max(0, len(said)-300):])
	}
	return "", fmt.Errorf("cannot run /bin/sh on %s: %w\nhint: the account needs a login shell that runs commands; try `ssh HOST /bin/sh -c true`", d.host, cause)
}
