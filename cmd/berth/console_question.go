package main

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/berth/berth/internal/editor"
)

// question takes the editor's place until it has its answer.
type question struct {
	editor.Editor
	prompt string
	secret bool
	answer chan string
}

// ask waits until the user has stopped typing, so that the end of a message cannot be taken for an answer.
func (c *console) ask(ctx context.Context, preface, prompt string, secret bool) (string, error) {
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
		c.update(c.endQuestion)
		return "", ctx.Err()
	}
}

func (c *console) pose(q *question, preface string) (posed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if posed = c.editor.Text() == "" || time.Since(c.lastTyped) > typingPause; posed {
		c.question, c.asked, c.waits = q, true, nil
		c.paint(preface)
	}
	return posed
}

func (c *console) endQuestion() {
	if c.question == nil {
		return
	}
	shown := c.view()
	if q := c.question; !q.secret {
		shown = q.View(q.prompt, c.screen.columns(), math.MaxInt32)
	}
	c.question, c.asked = nil, false
	c.paint(strings.Join(shown.Rows, "\n") + "\n")
}
