// Package terminal draws on the user's terminal and reads its keyboard: lines that stay, spinners
// below them, questions, the chat's line editor and a sandbox's shell. The words come from package view.
package terminal

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"github.com/berth/berth/internal/ui/view"
)

// ExitInterrupted is the exit code of a program that Ctrl-C has ended.
const ExitInterrupted = 130

// A Terminal is the program's standard streams, whether or not a person is at them.
type Terminal struct {
	Out, Err *Screen
	// Progress is drawn on Err.
	Progress *Progress

	// interrupt does what the first Ctrl-C does.
	interrupt func()
	// step, if set, is what the next Ctrl-C stops, in place of the program.
	step atomic.Pointer[context.CancelFunc]
	// console is set while a chat has the keyboard.
	console atomic.Pointer[Console]
}

// New returns the terminal of this process.
func New() *Terminal {
	errScreen := newScreen(os.Stderr)
	return &Terminal{Out: newScreen(os.Stdout), Err: errScreen, Progress: newProgress(errScreen)}
}

// UseOnlyOut sends progress and errors to standard output too, as a chat needs.
func (t *Terminal) UseOnlyOut() {
	t.Err = t.Out
	t.Progress = newProgress(t.Out)
}

// HasKeyboard reports whether standard input is a terminal.
func HasKeyboard() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// Attended reports whether a person can see questions and answer them.
func (t *Terminal) Attended() bool { return t.Err.Watched() && HasKeyboard() }

// ShowError shows an error with its hints. A nil error shows nothing.
func (t *Terminal) ShowError(err error) {
	if err != nil {
		t.Progress.Show(view.Error(err)...)
	}
}

// DivertInterrupt has the next Ctrl-C call stop, and not end the program. That holds until undo is called.
func (t *Terminal) DivertInterrupt(stop context.CancelFunc) (undo func()) {
	t.step.Store(&stop)
	return func() { t.step.Store(nil) }
}

// Interruptible returns a context that ends at the first Ctrl-C, which leaves
// time to save the work. The third ends the program; finished steps are safe even then.
func (t *Terminal) Interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	t.interrupt = cancel
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		count := 0
		for received := range signals {
			if received == os.Interrupt && t.stopStep() {
				continue
			}
			count++
			switch count {
			case 1:
				cancel()
			case 2:
				t.Progress.Note("saving the work; press Ctrl-C once more to leave at once")
			default:
				if console := t.console.Load(); console != nil {
					console.restore()
				}
				os.Exit(ExitInterrupted)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}

func (t *Terminal) stopStep() (stopped bool) {
	stop := t.step.Swap(nil)
	if stop != nil {
		(*stop)()
	}
	return stop != nil
}
