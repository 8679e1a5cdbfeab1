package notice_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/worktree/internal/notice"
)

func TestNoticesAreNeitherRepeatedNorEndless(t *testing.T) {
	var said []string
	notices := notice.New("quiet-otter", func(text string) { said = append(said, text) })
	for i := range 1000 {
		notices.Say("once")
		notices.LeftOut(fmt.Sprint("file\n", i), "too large")
	}
	expect.Equal(t, "notices", len(said), 22)
	expect.Contains(t, said[1], `"file\n0" is left out`)
	expect.Contains(t, said[21], "berth show --json quiet-otter")
}
