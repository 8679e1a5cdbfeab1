package swap

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func sh(t *testing.T, dir, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "mkdir -p "+dir+"; cd "+dir+"; "+line)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

const (
	describe = `find . | LC_ALL=C sort | while read -r f; do echo "$f $(ls -ld "$f" | cut -c1-10) $(cat "$f" 2>/dev/null || :)"; done`
	oldFiles = `mkdir was-dir module; echo old | tee edited gone was-dir/in was-file script other; chmod 600 edited; ln -s other link`
	newFiles = `mkdir -p was-file deep/er added-module; echo new | tee edited was-dir was-file/in deep/er/added link; echo old > script; chmod +x script`
	// steps is the number of files that the change removes or writes.
	steps = 11
)

// ready returns a folder, and a swap that makes every kind of change to it.
func ready(t *testing.T) (top, dir string, s *Swap) {
	top, dir = t.TempDir(), t.TempDir()
	sh(t, top, oldFiles)
	s = At(top, dir)
	expect.NoError(t, s.Keep([]string{"edited", "gone", "link", "module", "script", "was-dir/in", "was-file"}))
	sh(t, s.NewFiles(), newFiles)
	return top, dir, s
}

// doUpTo ends Do after a number of steps, as a kill would.
func doUpTo(t *testing.T, s *Swap, last int) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		step := 0
		err := s.Do(func() {
			if step++; step == last {
				runtime.Goexit()
			}
		})
		t.Errorf("Do has ended before step %d: %v", last, err)
	}()
	<-ended
}

func leaveNone(string) bool { return false }

func TestDo(t *testing.T) {
	top, _, s := ready(t)
	expect.NoError(t, s.Do(func() {}))
	want := t.TempDir()
	sh(t, want, newFiles+"; echo old > other")
	expect.Equal(t, "the files", sh(t, top, describe), sh(t, want, describe))
}

func TestUndoAfterEveryStep(t *testing.T) {
	for last := 1; last <= steps; last++ {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			t.Parallel()
			top, dir, s := ready(t)
			before := sh(t, top, describe)
			doUpTo(t, s, last)
			expect.NoError(t, os.WriteFile(filepath.Join(top, temporary), []byte("ha"), 0o600))
			for _, want := range []int{last, 0} {
				count, err := At(top, dir).Undo(leaveNone)
				expect.NoError(t, err)
				expect.Equal(t, "paths changed", count, want)
				expect.Equal(t, "the files", sh(t, top, describe), before)
			}
		})
	}
}

func TestUndoLeavesEditsAndFollowsNoLink(t *testing.T) {
	top, dir, s := ready(t)
	expect.NoError(t, s.Do(func() {}))
	elsewhere := t.TempDir()
	sh(t, top, "echo mine | tee gone was-file/in; rm edited; mv deep/er "+elsewhere+"; ln -s "+elsewhere+"/er deep/er")
	_, err := At(top, dir).Undo(func(path string) bool { return path == "link" })
	expect.NoError(t, err)
	expect.Equal(t, "the files", sh(t, top, "test ! -e edited; cat gone was-file/in link deep/er/added was-dir/in"), "mine\nmine\nnew\nnew\nold\n")
}

func TestDoSparesAFileThatIsWrittenMeanwhile(t *testing.T) {
	for _, path := range []string{"edited", "gone", "deep/er/added"} {
		top, _, s := ready(t)
		sh(t, top, "mkdir -p deep/er; echo meanwhile > "+path)
		expect.Contains(t, fmt.Sprint(s.Do(func() {})), path)
		expect.Equal(t, path, sh(t, top, "cat "+path), "meanwhile\n")
	}
}
