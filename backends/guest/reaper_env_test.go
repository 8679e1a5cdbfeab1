package guest

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAShellDoesNotGetItsReapersOneCore(t *testing.T) {
	for _, env := range []string{"A=1", "A=1 GOMAXPROCS=8 B=2"} {
		own := reapersEnv(strings.Fields(env))
		expect.Equal(t, "the reaper's cores", own[0], "GOMAXPROCS=1")
		expect.Equal(t, "the shell's variables", strings.Join(shellsEnv(own), " "), env)
	}
}
