package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsTheWordsBack(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "`date`", "a;b", "*", "~", "a=b", "line\nbreak", `back\slash`, "#", "\xff"}
	output, err := exec.Command("/bin/sh", "-c", `printf '%s\0' `+Quote(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(output) != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
}
