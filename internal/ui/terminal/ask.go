package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
)

// Ask puts a question to the user. A secret answer is not shown as it is typed.
func (t *Terminal) Ask(ctx context.Context, question string, secret bool) (string, error) {
	// The line editor redraws its prompt, so that gets only the last line.
	question = display.Inert(strings.TrimRight(question, " ")) + " "
	last := strings.LastIndexByte(question, '\n') + 1
	return t.readLine(ctx, question[:last], question[last:], secret)
}

// readLine shows nothing else until it has its answer.
func (t *Terminal) readLine(ctx context.Context, preface, prompt string, secret bool) (answer string, err error) {
	if console := t.console.Load(); console != nil {
		return console.ask(ctx, preface, prompt, secret)
	}
	defer t.Progress.pause()()
	// A job in the background would be stopped for using the terminal.
	fd := int(os.Stdin.Fd())
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return "", hint.Errorf("a job in the background cannot ask: %s%s", preface, prompt).Hint("run it in the foreground")
	}
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // a terminal that has gone needs none

	discardTyped()
	editor := term.NewTerminal(keyboard{keys{ctx}, t.Err}, prompt)
	_ = editor.SetSize(t.Err.Columns(), 24)
	_, _ = io.WriteString(editor, preface) // reading fails too
	if secret {
		answer, err = editor.ReadPassword(prompt)
	} else {
		answer, err = editor.ReadLine()
	}
	if err != nil {
		t.Err.Printf("\r\n")
	}
	if errors.Is(err, io.EOF) { // Ctrl-C, which is no signal in raw mode, or Ctrl-D
		if !t.stopStep() {
			t.interrupt()
		}
		return "", context.Canceled
	}
	return answer, err
}

// discardTyped drops what was typed before a question, which is no answer to it.
func discardTyped() {
	for buffer := make([]byte, 4096); typed(unix.Timeval{}); {
		if _, err := os.Stdin.Read(buffer); err != nil {
			return
		}
	}
}

func typed(within unix.Timeval) bool {
	var ready unix.FdSet
	ready.Set(0)
	n, _ := unix.Select(1, &ready, nil, nil, &within)
	return n > 0
}

// keys reads standard input until its context ends, so that what is typed afterwards is left for the next reader.
type keys struct{ ctx context.Context }

func (k keys) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		if typed(unix.Timeval{Usec: 100_000}) && k.ctx.Err() == nil {
			return os.Stdin.Read(p)
		}
	}
	return 0, k.ctx.Err()
}

// keyboard gives a line editor one byte at a time, so that it takes none beyond its line.
type keyboard struct {
	keys
	io.Writer
}

func (k keyboard) Read(p []byte) (int, error) { return k.keys.Read(p[:1]) }
