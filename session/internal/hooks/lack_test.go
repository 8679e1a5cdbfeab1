package hooks

import (
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func TestALackIsToldFromAFailure(t *testing.T) {
	const failure = "(a failure)"
	const refusal = "A connection was refused: forge.test:443 is not on the list."
	for _, c := range []struct {
		code         int
		output, name string
	}{
		{127, "./.git/hooks/pre-commit: 2: eslint: not found", "eslint"},
		{1, "hook: line 4: ruff: command not found\nlint has failed", "ruff"},
		{127, "bash: line 1: ./hook: cannot execute: required file not found", "./hook"},
		{127, "/usr/bin/env: ‘zsh’: No such file or directory", "zsh"},
		{127, "hook: line 2: /home/you/bin/lint: No such file or directory", "/home/you/bin/lint"},
		{2, "hook: 2: .: cannot open /home/you/.nvm/nvm.sh: No such file", "/home/you/.nvm/nvm.sh"},
		{1, "`pre-commit` not found.  Did you forget to activate your virtualenv?", "pre-commit"},
		{1, "/usr/bin/python3: No module named pre_commit", "pre_commit"},
		{1, "golangci-lint is not installed", "golangci-lint"},
		{0, "Can't find lefthook in PATH", ""},
		{3, "fatal: unable to access 'https://forge.test/hooks/': 403", ""},
		{1, "a.go:3: unused variable", failure},
		{1, "--- FAIL: TestUser\n    want: not found\n" + "1\n2\n3\n4\nFAIL", failure},
		{1, "--- FAIL: TestUser\n    user_test.go:9: lookup: not found\nFAIL", failure},
		{1, "cat: config.json: No such file or directory", failure},
		{0, "hook: 2: optional: not found", failure},
	} {
		found, lacks := findLack(backends.Result{Code: c.code, Head: []byte(c.output)}, c.output+"\n"+refusal)
		if !lacks {
			found.name = failure
		}
		expect.Equal(t, c.output, found.name, c.name)
	}
}
