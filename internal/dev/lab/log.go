package lab

import (
	"strings"
	"sync"
)

// A serverLog keeps a server's log, and sees in it when the server is ready.
type serverLog struct {
	// listening is closed once the log has readyText.
	listening chan struct{}
	readyText string

	mu    sync.Mutex
	text  strings.Builder
	ready bool
}

func newServerLog(readyText string) *serverLog {
	return &serverLog{listening: make(chan struct{}), readyText: readyText}
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if !l.ready && strings.Contains(l.text.String(), l.readyText) {
		l.ready = true
		close(l.listening)
	}
	return len(p), nil
}

func (l *serverLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
