package config

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAnInvalidByteCountsOnlyInAValueThatIsUsed(t *testing.T) {
	c := setup{
		berth:    "# caf\xe9\nmodel:\n  default: café # \xe9\x85\n",
		hermes:   "personalities: {chef: caf\xe9}\nmodel: caf\xe9\n",
		berthEnv: "# caf\xe9\nA=café # \xe9\nB=caf\xe9\n",
	}.load(t)
	equal(t, "values", []string{c.Model.Default, c.Getenv("A"), c.Getenv("B")}, []string{"café", "café", ""})
	expect.Contains(t, strings.Join(c.Warnings, "\n"), ".env:3: B is not used: it has a byte that is not UTF-8")

	for want, s := range map[string]setup{
		"config.yaml:2: terminal.cwd":   {berth: "terminal:\n  cwd: caf\xe9\n"},
		"config.yaml:1: approvals.deny": {berth: "approvals: {deny: [a, \"caf\xe9\"]}\n"},
		"config.yaml:1: terminal.cwd":   {berth: "terminal: {cwd: '${A}'}\n", berthEnv: "A=caf\xe9\n"},
		".env:1: BERTH_TERMINAL_CWD":    {berthEnv: "BERTH_TERMINAL_CWD=caf\xe9\n"},
	} {
		_, err := Load(s.options(t))
		expect.Contains(t, fmt.Sprint(err), want, "a byte that is not UTF-8", "hint: save ")
	}
}

func TestNoEncodingIsGuessed(t *testing.T) {
	_, err := Load(setup{berth: inUTF16(unicode.LittleEndian, unicode.IgnoreBOM)("model: m\n")}.options(t))
	expect.Contains(t, fmt.Sprint(err), "is not a text file", "save it as UTF-8")
}

func TestSetKeepsInvalidBytes(t *testing.T) {
	const before = "\ufeff# caf\xe9\r\nx: th\xe9\nworktree: true # \xe9t\xe9\r\n"
	o := setup{berth: before, berthEnv: "A=a # \xe9\nB=caf\xe9\n"}.options(t)
	equal(t, "config", read(t, set(t, o, "worktree", "false")), strings.Replace(before, "true", "false", 1))
	equal(t, ".env", read(t, set(t, o, "A", "é")), "A=é # \xe9\nB=caf\xe9\n")

	// The anchor has the whole document written anew.
	o = setup{berth: "# caf\xe9\nterminal: &t {cwd: a}\nx: *t\ny: th\xe9\n"}.options(t)
	expect.Contains(t, read(t, set(t, o, "terminal.cwd", "b")), "# caf\xe9\n", "y: th\xe9\n", "cwd: b")
}

func TestABerthYAMLWithAnInvalidByte(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/.berth.yaml", "# caf\xe9\nsetup: echo café\n")
	repo, err := LoadRepo(dir)
	expect.NoError(t, err)
	equal(t, "setup", repo.Setup, []string{"echo café"})

	write(t, dir+"/.berth.yaml", "\nsetup: echo caf\xe9\n")
	_, err = LoadRepo(dir)
	expect.Contains(t, fmt.Sprint(err), ".berth.yaml:2: setup: it has a byte that is not UTF-8")
}
