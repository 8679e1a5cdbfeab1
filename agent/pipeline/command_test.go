package pipeline

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
)

func withRun(line string) string {
	return "inputs: [v]\nsteps:\n  - id: a\n    run: " + strconv.Quote(strings.ReplaceAll(line, "V", "{{inputs.v}}"))
}

// The values are made of pieces that could at worst print something.
func TestAValueArrivesAsOneWord(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"'", `"`, `\`, " ", "\n", "$(echo x)", "`echo y`", "; echo z", "$HOME", "*", "#", "{{item}}", "é"})
	lines := []string{
		`printf '[%s]' \<V\>`, `printf '[%s]' "<V>"`, `printf '[%s]' '<V>'`, `x=V; printf '[%s]' "<$x>"`,
		`export x="V"; sh -c 'printf "[%s]" "<$x>"'`, `sh -c 'printf "[%s]" "<$1>"' sh V`, `printf '[%s]' "$(printf %s '<'V'>')"`, `for x in V; do printf '[%s]' "<$x>"; done`,
	}
	rapid.Check(t, func(rt *rapid.T) {
		value, line := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(rt, "value"), ""), rapid.SampledFrom(lines).Draw(rt, "line")
		filled := parse(t, withRun(line)).Steps[0].run.fill(func(string) string { return value })
		output, err := exec.Command("/bin/sh", "-c", filled).Output()
		if err != nil || string(output) != "[<"+value+">]" {
			rt.Fatalf("%s gave %q, %v", filled, output, err)
		}
	})
}

func TestAValueNeverStandsWhereItWouldBeCode(t *testing.T) {
	for _, line := range []string{
		"eval V", "trap V EXIT", `sh -c "echo V"`, "env bash -ec 'echo V'", "echo `echo V`", "cat <<E\nV\nE", "cat <<'E'\nV\nE", "echo $((V))", "echo ${x:-V}",
		"[[ V -eq 1 ]]", "echo $'V'", "echo $V", `echo \V`, "echo # V", "export V", "a[V]=1", "V=1",
		`bash -c -e "echo V"`, "bash -c -- V", "bash -co pipefail V", `$SHELL -c "echo V"`, `"sh" -c V`, "command eval echo V", `bash <<< "echo V"`,
	} {
		_, err := Parse("p.yaml", []byte(withRun(line)), names)
		if err == nil || !strings.Contains(err.Error(), "p.yaml:4: {{inputs.v}} stands where") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestBracesCanBeEscaped(t *testing.T) {
	expect.Equal(t, "the line", parse(t, withRun(`awk '{{"{{"}}print}}'`)).Steps[0].run.fill(nil), "awk '{{print}}'")
}

func TestOtherBracesAreText(t *testing.T) {
	const line = `go list -f '{{.Dir}}{{range .Imports}} {{.}}{{end}}' {a,b}`
	expect.Equal(t, "the line", parse(t, withRun(line)).Steps[0].run.fill(nil), line)
}
