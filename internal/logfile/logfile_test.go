package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(content)
}

func TestOneWriterRotatesAgainAndAgain(t *testing.T) {
	w := &Writer{Path: filepath.Join(t.TempDir(), "logs", "log"), MaxSize: 4}
	defer w.Close()
	for i := range 7 {
		_, err := fmt.Fprintln(w, i)
		expect.NoError(t, err)
	}
	expect.Equal(t, "the older file", read(t, w.Path+".1"), "4\n5\n")
	expect.Equal(t, "the log", read(t, w.Path), "6\n")
}

func TestAnIdleWriterFollowsARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	idle, busy := &Writer{Path: path, MaxSize: 4}, &Writer{Path: path, MaxSize: 4}
	defer idle.Close()
	defer busy.Close()
	for i, w := range []*Writer{idle, busy, busy, idle} {
		_, err := fmt.Fprintln(w, i)
		expect.NoError(t, err)
	}
	expect.Equal(t, "the older file", read(t, path+".1"), "0\n1\n")
	expect.Equal(t, "the log", read(t, path), "2\n3\n")
}

// Each writer has an open file of its own, and so a lock of its own, as a process has.
func TestManyWritersRotateOnceAndLoseNothing(t *testing.T) {
	const writers, lines, line = 8, 50, "a whole line\n"
	for range 30 {
		path := filepath.Join(t.TempDir(), "log")
		var all sync.WaitGroup
		for range writers {
			all.Go(func() {
				w := &Writer{Path: path, MaxSize: int64(writers * lines * len(line) * 6 / 10)}
				defer w.Close()
				for range lines {
					if _, err := w.Write([]byte(line)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		newer, _ := os.ReadFile(path) // the last write may have come just before the rotation
		expect.Equal(t, "lines", strings.Count(read(t, path+".1")+string(newer), line), writers*lines)
	}
}
