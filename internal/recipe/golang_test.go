package recipe

import (
	"os/exec"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAProgramEndsByItselfOrAtItsLimit(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{forAtMost(3600, "echo whole"): "whole\n0\n", forAtMost(1, "sleep 3600"): "143\n"} {
		output, err := exec.CommandContext(t.Context(), "sh", "-c", line+"; echo $?").Output()
		expect.NoError(t, err)
		expect.Equal(t, line, string(output), want)
	}
}
