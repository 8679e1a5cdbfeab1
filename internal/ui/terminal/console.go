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

	"golang.org/x/sys/unix"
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
	// Input gets each finished text, and the keys that mean more than editing. It is closed when the terminal goes.
	Input chan editor.Key
	// status is the last row.
	status func() string
	cooked *term.State
	asking sync.Mutex

	// The progress's lock guards the rest.
	editor    editor.Editor
	question  *question
	lastTyped time.Time
}

// OpenConsole takes the keyboard until closeIt is called. Questions are asked in the console meanwhile.
func (t *Terminal) OpenConsole(start editor.Editor, status func() string) (c *Console, closeIt func(), err error) {
	c = &Console{Progress: t.Progress, editor: start, status: status, Input: make(chan editor.Key, 256)}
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
	v, status := c.editor.View(c.prompt(), columns, most), c.status()
	if choices := c.editor.Completions(); len(choices) > 0 {
		status = strings.Join(choices, " ")
	}
	v.Row++
	v.Rows = slices.Concat([]string{""}, v.Rows, []string{c.screen.Style(view.Faint, display.OneLine(status, columns-1))})
	return v
}

func (c *Console) read(ctx context.Context) {
	defer close(c.Input)
	var decoder editor.Decoder
	for buffer := make([]byte, 64<<10); ctx.Err() == nil; {
		if !typed(unix.Timeval{Usec: 50_000}) {
			decoder.Pause()
			continue
		}
		n, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		for _, key := range decoder.Feed(buffer[:n]) {
			if key = c.press(key); key != (editor.Key{}) {
				select {
				case c.Input <- key:
				case <-ctx.Done():
				}
			}
		}
		c.Update(func() {})
	}
}

// press returns what the chat must hear of a key.
func (c *Console) press(key editor.Key) editor.Key {
	if key.Name == "ctrl-z" {
		c.suspend()
		return editor.Key{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastTyped = time.Now()
	switch q := c.question; {
	case key.Name == "ctrl-l":
		c.widths = nil
		// tmux would copy the screen into its history at each redraw from the first row.
		c.paint("\x1b[H\x1b[2J\n")
	case q != nil && key.Name == "ctrl-c":
		return key
	case q != nil:
		if q.Press(key) {
			c.endQuestion()
			q.answer <- q.Text()
		}
	case key.Name == "ctrl-c" && c.editor.Text() != "":
		return editor.Key{Name: key.Name, Text: c.editor.Take()}
	case key.Name == "ctrl-c", key.Name == "ctrl-d" && c.editor.Text() == "":
		return key
	case c.editor.Press(key):
		return c.finishText()
	}
	return editor.Key{}
}

func (c *Console) finishText() editor.Key {
	text := c.editor.Take()
	if strings.TrimSpace(text) == "" {
		return editor.Key{}
	}
	if h := c.editor.History; len(h) == 0 || h[len(h)-1] != text {
		c.editor.History = append(c.editor.History, text)
	}
	c.paint("\n" + c.prompt() + c.screen.Style(view.Strong, strings.ReplaceAll(display.Inert(text), "\n", "\n  ")) + "\n")
	return editor.Key{Text: text}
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
func (c *Console) Retype(text string) {
	c.Update(func() { c.editor.Set(strings.TrimSuffix(text+"\n"+c.editor.Take(), "\n")) })
}
