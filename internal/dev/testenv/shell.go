package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Shell runs a line in a folder, and returns its output without the final newline. The
// test ends if the line fails. Git there has an author, and none of this machine's settings.
func Shell(t testing.TB, dir, line string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", line, err, output, stderr.String())
	}
	return strings.TrimSuffix(string(output), "\n")
}
