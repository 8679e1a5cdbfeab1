package terminal

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/editor"
	"github.com/berth/berth/internal/ui/view"
)

const (
	pasteOn, pasteOff = "\x1b[?2004h", "\x1b[?2004l"
	// typingPause is how long the user must have stopped typing before a question takes the keys.
	typingPause = time.Second
)

// A Console is the keyboard of a chat, with the line that is being typed below all output.
type Console struct {
	*Progress
	// Input is closed when the terminal goes.
	Input chan Input
	// status returns the last row, for a window of so many columns.
	status func(columns int) view.Row
	cooked *term.State
	asking sync.Mutex

	// The progress's lock guards the rest.
	editor    editor.Editor
	listPaths func() []string
	question  *question
	lastTyped time.Time
}

// An Input is a finished text, or else a key that means more than editing. Ctrl-C comes with the text that it has cleared.
type Input struct {
	editor.Key
	// Pasted says that the text begins with a folded paste, so that it is no command, whatever its first character.
	Pasted bool
	// Shown is the text as the user has seen it, with a label in the place of each paste in Folded.
	Shown  string
	Folded []string
}

// OpenConsole takes the keyboard until closeIt is called. Questions are asked in the console meanwhile.
func (t *Terminal) OpenConsole(start editor.Editor, status func(columns int) view.Row) (c *Console, closeIt func(), err error) {
	c = &Console{Progress: t.Progress, editor: start, status: status, Input: make(chan Input, 256)}
	// Read only once: after Ctrl-Z and bg, the modes are those of the shell's own editor.
	if c.cooked, err = term.GetState(int(os.Stdin.Fd())); err == nil {
		err = c.takeTerminal()
	}
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	var running sync.WaitGroup
	running.Go(func() { c.read(ctx) })
	running.Go(func() {
		for range resized {
			c.Update(func() {})
		}
	})
	t.console.Store(c)
	return c, func() {
		t.console.Store(nil)
		cancel()
		signal.Stop(resized)
		close(resized)
		running.Wait()
		c.leaveTerminal()
	}, nil
}

func (c *Console) takeTerminal() error {
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	c.screen.isRaw.Store(true)
	c.screen.Printf(pasteOn)
	c.Update(func() { c.footer = c.footerView })
	return nil
}

func (c *Console) leaveTerminal() {
	c.Update(func() { c.footer = func() editor.View { return editor.View{} } })
	c.Update(func() { c.footer = nil })
	c.screen.isRaw.Store(false)
	c.restore()
}

// restore takes no lock, so that it works while a write is stuck. A terminal that has gone needs none of it.
func (c *Console) restore() {
	_ = term.Restore(int(os.Stdin.Fd()), c.cooked)
	_, _ = c.screen.file.WriteString(pasteOff)
}

func (c *Console) prompt() string {
	return c.screen.Style(view.Strong, c.screen.Style(view.Accent, ">")) + " "
}

func (c *Console) footerView() editor.View {
	columns, most := c.screen.Columns(), max(c.screen.rows()/2, 1)
	if q := c.question; q != nil && q.secret {
		return new(editor.Editor).View(q.prompt, columns, most)
	} else if q != nil {
		return q.View(q.prompt, columns, most)
	}
	v, status := c.editor.View(c.prompt(), columns, most), c.status(columns-1)
	if choices := c.editor.Completions(); len(choices) > 0 {
		status = view.Choices(choices, columns-1)
	} else if c.editor.AfterFold() {
		status = view.Remark(display.Cut(view.FoldKeys, columns-1))
	}
	v.Row++
	v.Rows = slices.Concat([]string{""}, v.Rows, []string{strings.TrimSuffix(c.screen.render(view.Rows{status}), "\n")})
	return v
}

// suspend does what Ctrl-Z would if the terminal were not raw.
func (c *Console) suspend() {
	c.leaveTerminal()
	filelock.WhileFree(func() {
		stopProcess(true)
		// After `bg`, setting the terminal's modes stops Berth again until `fg`. That too must find no lock held.
		_ = term.Restore(int(os.Stdin.Fd()), c.cooked)
	})
	_ = c.takeTerminal() // reading fails too
}

// Retype puts a text before what is being typed.
func (c *Console) Retype(text string) { c.Update(func() { c.editor.Prepend(text) }) }

// OfferPaths has list called for the paths that Tab completes, once they are next needed.
func (c *Console) OfferPaths(list func() []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listPaths = list
	c.editor.Paths = nil
}
