package box

import (
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func TestMissingProgram(t *testing.T) {
	for _, c := range []struct {
		code         int
		output, want string
	}{
		{127, "bash: line 1: pytest: command not found\n", "pytest"},
		{127, "\n> test\n> mocha\n\nsh: 1: mocha: not found\n", "mocha"},
		{127, "sh: eval: line 1: go: not found\n", "go"},
		{127, "./test.sh: line 3: g++: command not found\n", "g++"},
		{127, "/usr/bin/env: ‘node’: No such file or directory\n", "node"},
		{127, "command not found: jest\n", "jest"},
		{2, "make: cargo: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n", "cargo"},
		{1, "sh: 1: vitest: not found\n ELIFECYCLE  Test failed. See above for more details.\n", "vitest"},
		{127, "bash: line 1: ./run-tests.sh: No such file or directory\n", ""},
		{127, "sh: 1: ./run-tests.sh: not found\n", ""},
		{1, "sh: 1: optional-tool: not found\nFAIL: expected 1, got 2\n", ""},
		{1, "/usr/bin/python3: No module named pytest\n", "pytest"},
		{1, "/usr/bin/python3: No module named app\n", ""},
		{0, "sh: 1: optional-tool: not found\n", ""},
	} {
		expect.Equal(t, c.output, MissingProgram(backends.Result{Code: c.code, Head: []byte(c.output)}), c.want)
	}
}
