package wire

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// Complaint keeps the beginning of what a guest writes to standard error.
type Complaint struct {
	mu   sync.Mutex
	text []byte
}

func (c *Complaint) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, p[:min(len(p), maxErrorSize-len(c.text))]...)
	return len(p), nil
}

// Explain puts the text, if there is any, before an error that says how the guest ended. Nil stays nil.
func (c *Complaint) Explain(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text := strings.TrimSpace(string(c.text)); err != nil && text != "" {
		return fmt.Errorf("%s (%w)", text, err)
	}
	return err
}

// Lenient drops a guest's output once its reader has left, so that the guest's end is still seen.
type Lenient struct{ io.Writer }

func (l Lenient) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}
