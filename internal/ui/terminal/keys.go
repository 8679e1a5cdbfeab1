package terminal

import (
	"context"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/ui/editor"
	"github.com/berth/berth/internal/ui/view"
)

// askStatus has a terminal answer with a sequence that is no key.
const askStatus = "\x1b[5n"

// escapePatience returns how long to wait for that answer, which a few terminals never give.
func escapePatience() time.Duration {
	if os.Getenv("SSH_CONNECTION") != "" {
		return 3 * time.Second
	}
	return time.Second / 2
}

// read passes on the keys until ctx ends.
//
// Many keys begin with the escape character, and a slow link may hold back the rest of one for any length of time. So when that
// character stays alone, the terminal is asked for its status. The answer cannot overtake the rest of a key, and so tells Esc from it.
func (c *Console) read(ctx context.Context) {
	defer close(c.Input)
	var decoder editor.Decoder
	var asked time.Time
	for buffer := make([]byte, 64<<10); ctx.Err() == nil; {
		var keys []editor.Key
		switch {
		case typed(unix.Timeval{Usec: 50_000}):
			n, err := os.Stdin.Read(buffer)
			if err != nil {
				return
			}
			keys = decoder.Feed(buffer[:n])
			asked = time.Time{}
		case !decoder.Undecided():
			continue
		case asked.IsZero():
			c.screen.Printf(askStatus)
			asked = time.Now()
			continue
		case time.Since(asked) < escapePatience():
			continue
		default:
			keys = decoder.Pause()
		}
		c.pressAll(ctx, keys)
	}
}

func (c *Console) pressAll(ctx context.Context, keys []editor.Key) {
	for _, key := range keys {
		if key.Name == "tab" {
			c.loadPaths()
		}
		if input := c.press(key); input.Key != (editor.Key{}) {
			select {
			case c.Input <- input:
			case <-ctx.Done():
			}
		}
	}
	c.Update(func() {})
	c.loadPaths()
}

// loadPaths gives the editor its paths if it needs them now. Output goes on meanwhile.
func (c *Console) loadPaths() {
	c.mu.Lock()
	list, needed := c.listPaths, c.editor.Paths == nil && c.editor.InMention()
	c.mu.Unlock()
	if needed && list != nil {
		paths := editor.NewPaths(list())
		c.Update(func() { c.editor.Paths = paths })
	}
}

// press returns what the chat must hear of a key.
func (c *Console) press(key editor.Key) Input {
	if key.Name == "ctrl-z" {
		c.suspend()
		return Input{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastTyped = time.Now()
	switch q := c.question; {
	case key.Name == "ctrl-l":
		c.widths = nil
		// tmux would copy the screen into its history at each redraw from the first row.
		c.paint("\x1b[H\x1b[2J\n")
	case key.Name == "esc", q != nil && key.Name == "ctrl-c":
		return Input{Key: key}
	case q != nil:
		if q.Press(key) {
			c.endQuestion()
			q.answer <- q.Text()
		}
	case key.Name == "ctrl-c":
		return Input{Key: editor.Key{Name: key.Name, Text: c.editor.Take()}}
	case key.Name == "ctrl-d" && c.editor.Empty():
		return Input{Key: key}
	case c.editor.Press(key):
		return c.finishText()
	}
	return Input{}
}

func (c *Console) finishText() Input {
	input := Input{Pasted: c.editor.BeginsWithFold(), Shown: c.editor.Folded(), Folded: c.editor.Pastes()}
	if strings.TrimSpace(c.editor.Text()) == "" {
		c.editor.Take()
		return Input{}
	}
	c.editor.Remember()
	input.Text = c.editor.Take()
	c.paint(c.screen.render(view.Said(input.Shown)))
	return input
}
