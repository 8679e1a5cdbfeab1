package session

import (
	"encoding/json"
	"os"
	"strings"
)

const (
	// The history is cut back to these two bounds once it has grown to twice either.
	maxHistory      = 1000
	maxHistoryBytes = 2 << 20
	maxHistoryLine  = 256 << 10
)

// History returns what the user has typed in chats, oldest first.
func (c *Chat) History() (lines []string) {
	text, _ := os.ReadFile(c.client.book.Home.Path("history")) // there is none at first
	for encoded := range strings.Lines(string(text)) {
		var line string
		if json.Unmarshal([]byte(encoded), &line) == nil {
			lines = append(lines, line)
		}
	}
	if len(lines) > 2*maxHistory || len(text) > 2*maxHistoryBytes {
		first := len(lines)
		for size := 0; first > max(0, len(lines)-maxHistory) && size < maxHistoryBytes; size += len(lines[first]) {
			first--
		}
		lines = lines[first:]
		c.writeHistory(os.O_TRUNC, lines...)
	}
	return lines
}

// AddHistory keeps a line for later chats, with its secrets masked.
func (c *Chat) AddHistory(line string) {
	if len(line) <= maxHistoryLine {
		c.writeHistory(os.O_APPEND, c.client.Mask(line))
	}
}

// writeHistory writes a JSON string for each line. A history that cannot be kept stops nothing.
func (c *Chat) writeHistory(mode int, lines ...string) {
	file, err := os.OpenFile(c.client.book.Home.Path("history"), os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	for _, line := range lines {
		_ = json.NewEncoder(file).Encode(line)
	}
}
