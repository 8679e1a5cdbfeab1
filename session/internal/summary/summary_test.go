package summary

import (
	"strings"
	"testing"
)

func TestCommitMessage(t *testing.T) {
	long := strings.Repeat("word ", 20) + "end"
	for _, c := range []struct{ task, answer, want string }{
		{"fix it", "Fixed.", "fix it\n\nFixed."},
		{"\n fix  it\nin detail", "", "fix it\n\nfix  it\nin detail"},
		{long, "", strings.Repeat("word ", 12) + "word...\n\n" + long},
		{"a\x1b[2Jb", "c\x00d\u202e", "a[2Jb\n\ncd"},
	} {
		if got, want := CommitMessage("id", c.task, c.answer), c.want+"\n\nBerth-Session: id"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
