package terminal

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/berth/berth/internal/ui/editor"
)

// question takes the editor's place until it has its answer.
type question struct {
	editor.Editor
	prompt string
	secret bool
	answer chan string
}

// ask waits until the user has stopped typing, so that the end of a message cannot be taken for an answer.
func (c *Console) ask(ctx context.Context, preface, prompt string, secret bool) (string, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	q := &question{prompt: prompt, secret: secret, answer: make(chan string, 1)}
	for !c.pose(q, preface) {
		select {
		case <-time.After(tick):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		c.Update(c.endQuestion)
		return "", ctx.Err()
	}
}

// pose shows a question unless the user is typing, and reports whether it has.
func (c *Console) pose(q *question, preface string) (posed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	posed = c.editor.Empty() || time.Since(c.lastTyped) > typingPause
	if posed {
		c.question = q
		c.asked = true
		c.waits = nil
		c.paint(preface)
	}
	return posed
}

func (c *Console) endQuestion() {
	if c.question == nil {
		return
	}
	shown := c.footerView()
	if q := c.question; !q.secret {
		shown = q.View(q.prompt, c.screen.Columns(), math.MaxInt32)
	}
	c.question = nil
	c.asked = false
	c.paint(strings.Join(shown.Rows, "\n") + "\n")
}
