package terminal

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
)

// maxHeld bounds the events that wait for a shell's end. The log has all of them.
const maxHeld = 200

// A Shell lends the user's standard streams to a shell in a sandbox.
type Shell struct {
	*Terminal
	ctx context.Context

	mu sync.Mutex
	// release gives the terminal back, and is nil unless the shell has it.
	// Until then events are held, which would tear a full screen.
	release func()
	held    []agent.Record
}

// Shell returns the terminal as a shell uses it. The user gets the terminal back when ctx ends.
func (t *Terminal) Shell(ctx context.Context) *Shell { return &Shell{Terminal: t, ctx: ctx} }

// Show shows an event, or holds it back while the shell has the terminal.
func (s *Shell) Show(record agent.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.release == nil {
		s.Progress.Notices(record)
	} else if len(s.held) < maxHeld {
		s.held = append(s.held, record)
	}
}

// Attach implements [session.Seat].
func (s *Shell) Attach(session string, terminals bool) (backends.Console, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress.Stop()
	const plain = ", so this shell has no prompt, editing or job control: it runs each line that you type, until Ctrl-D"
	switch {
	case !HasKeyboard():
	case !terminals:
		s.Progress.Note("Landlock allows no pseudo-terminal" + plain + ". For a full one, install bubblewrap or use --backend docker.")
	case !s.Out.Watched():
		s.Progress.Note("standard output is no terminal" + plain)
	default:
		s.Progress.Lines(s.Err.Style(view.Faint, "In the sandbox of "+session+". `exit` saves your work and leaves.") + "\n")
		return s.takeTerminal()
	}
	return backends.Console{In: os.Stdin, Out: s.Out.Raw(), Err: s.Err.Raw()}, nil
}

func (s *Shell) takeTerminal() (backends.Console, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return backends.Console{}, hint.Errorf("cannot take over the terminal: %w", err).Hint("run it in the foreground")
	}
	restore := sync.OnceFunc(func() { _ = term.Restore(fd, state) }) // a terminal that has gone needs none
	ctx, cancel := context.WithCancel(s.ctx)
	context.AfterFunc(ctx, restore) // at a signal, even while a write is stuck
	out, resized := &escapeFilter{to: windowWriter{s.Terminal}}, s.watchSize(ctx)
	s.release = func() {
		out.reset()
		cancel()
		restore()
	}
	terminal := &backends.Terminal{Name: os.Getenv("TERM"), Size: s.size()}
	return backends.Console{In: keys{ctx}, Out: out, Terminal: terminal, Resized: resized}, nil
}

// Detach implements [session.Seat].
func (s *Shell) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.release != nil {
		s.release()
	}
	for _, record := range s.held {
		s.Progress.Notices(record)
	}
	s.release = nil
	s.held = nil
}

func (s *Shell) size() backends.Size {
	columns, rows, _ := term.GetSize(int(s.Out.file.Fd())) // zero means unknown there too
	return backends.Size{Rows: uint16(rows), Columns: uint16(columns)}
}

func (s *Shell) watchSize(ctx context.Context) <-chan backends.Size {
	signals, sizes := make(chan os.Signal, 1), make(chan backends.Size)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		var wanted chan<- backends.Size
		for ctx.Err() == nil {
			select {
			case <-signals:
				wanted = sizes
			case wanted <- s.size():
				wanted = nil
			case <-ctx.Done():
			}
		}
	}()
	return sizes
}

// windowWriter is standard output. A window that has been closed is an interruption, and no fault of the sandbox.
type windowWriter struct{ *Terminal }

func (h windowWriter) Write(p []byte) (int, error) {
	n, err := h.Out.Write(p)
	if err != nil {
		h.interrupt()
	}
	return n, err
}
