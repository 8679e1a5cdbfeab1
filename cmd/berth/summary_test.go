package main

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session"
)

func TestSessionWithoutStopReason(t *testing.T) {
	s := newScreen(os.Stdout)
	info := session.Info{Session: "quiet-otter", State: session.Crashed, ChangedFiles: []session.ChangedFile{{Path: "a.go", Status: "added"}}}
	expect.Equal(t, "the summary", s.capture(func(s *screen) { printSummary(s, info) }), "")
}
