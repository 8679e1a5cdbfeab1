package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// attended reports whether a person at a terminal can answer questions.
func (a *app) attended() bool {
	return !a.json && a.err.watched() && term.IsTerminal(int(os.Stdin.Fd()))
}

// ask puts a question at the terminal. Nothing else is shown until it is answered.
func (a *app) ask(ctx context.Context, question string, secret bool) (answer string, err error) {
	defer a.progress.pause()()
	// A job in the background would be stopped for using the terminal.
	fd := int(os.Stdin.Fd())
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return "", errors.New("a job in the background cannot ask: " + question + "\nhint: run it in the foreground")
	}
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // a terminal that has gone needs none

	// The line editor redraws its prompt, so that gets only the last line.
	question = inert(strings.TrimRight(question, " ")) + " "
	last := strings.LastIndexByte(question, '\n') + 1
	editor := term.NewTerminal(keyboard{ctx, a.err}, question[last:])
	_ = editor.SetSize(a.err.columns(), 24)
	_, _ = io.WriteString(editor, question[:last]) // reading fails too
	if secret {
		answer, err = editor.ReadPassword(question[last:])
	} else {
		answer, err = editor.ReadLine()
	}
	if errors.Is(err, io.EOF) { // Ctrl-C, which is no signal in raw mode, or Ctrl-D
		a.err.printf("\r\n")
		a.interrupt()
		return "", context.Canceled
	}
	return answer, err
}

// keyboard reads standard input a byte at a time, until its context ends.
type keyboard struct {
	ctx context.Context
	io.Writer
}

func (k keyboard) Read(p []byte) (int, error) {
	for k.ctx.Err() == nil {
		var ready unix.FdSet
		ready.Set(0)
		if n, _ := unix.Select(1, &ready, nil, nil, &unix.Timeval{Usec: 100_000}); n > 0 {
			return os.Stdin.Read(p[:1])
		}
	}
	return 0, k.ctx.Err()
}
