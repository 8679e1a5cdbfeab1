package config

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

const withSections = `agent: {max_turns: 1}
repositories:
  ~/src/app.js:
    agent: {max_turns: 3}
    terminal: {backend: docker}
  ~/src/:
    agent: {max_turns: 2, max_tokens_total: 9}
  ~/elsewhere:
    agent: {max_turns: "${NOT_SET}"}
`

func in(o Options, dir string) Options {
	o.Dir = inHome(o, dir)
	return o
}

func TestASectionHoldsInItsFolderAndBelow(t *testing.T) {
	o := setup{berth: withSections}.options(t)
	write(t, inHome(o, "src/app.js/lib/a"), "")
	symlink(t, "src/app.js", inHome(o, "link"))
	for dir, want := range map[string]int{".": 1, "src": 2, "src/app.json": 2, "src/app.js": 3, "src/app.js/lib": 3, "link/lib": 3} {
		c := load(t, in(o, dir))
		expect.Equal(t, "the turns in "+dir, c.Agent.MaxTurns, want)
		expect.Equal(t, "warnings and unused keys", len(c.Warnings)+len(c.Unused), 0)
	}
	c := load(t, in(o, "src/app.js"))
	expect.Equal(t, "a key of the outer section", c.Agent.MaxTokensTotal, 9)
	expect.Equal(t, "the settings hold below", c.HoldFor(inHome(o, "src/app.js/lib")), true)
	expect.Equal(t, "the settings hold above", c.HoldFor(inHome(o, "src")), false)

	o.Environ = append(o.Environ, "BERTH_AGENT_MAX_TURNS=4")
	expect.Equal(t, "the turns with a variable", load(t, in(o, "src/app.js")).Agent.MaxTurns, 4)
}

func TestALinkedWorktreeHasItsRepositorysSection(t *testing.T) {
	o := setup{berth: withSections}.options(t)
	script := exec.Command("sh", "-ec", `git init -q src/app.js; cd src/app.js
		git -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m First
		git worktree add -q --detach ../../linked; mkdir ../../forged; cp ../../linked/.git ../../forged`)
	script.Dir = inHome(o, ".")
	script.Env = append([]string{"PATH=" + os.Getenv("PATH")}, o.Environ...)
	expect.NoError(t, script.Run())
	expect.Equal(t, "the turns in the worktree", load(t, in(o, "linked")).Agent.MaxTurns, 3)
	expect.Equal(t, "the turns in a folder that claims to be one", load(t, in(o, "forged")).Agent.MaxTurns, 1)
}

func TestMistakesInAnySectionAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		"repositories: [a]":                                    ":1: repositories is a section",
		"repositories:\n  app:\n    worktree: false":           `:2: repositories: "app" is not a folder`,
		"repositories:\n  /app: docker":                        `:2: repositories: "/app" is not a folder`,
		"repositories:\n  /app:\n    terminal: {backend: no}":  ":3: terminal.backend",
		"repositories:\n  /app:\n    terminl: {network: none}": "did you mean terminal?",
		"repositories:\n  /app:\n    backend: docker":          "indent it with spaces under terminal:",
	} {
		_, err := Load(setup{berth: text}.options(t))
		wantError(t, err, want)
	}
}

func TestSetAndUnsetReachASection(t *testing.T) {
	const section = "repositories.~/src/app.js."
	o := setup{berth: "# Mine.\nmodel: small\n"}.options(t)
	for key, value := range map[string]string{"model.default": "large", "model.api_key": "made-up-key"} {
		_, err := Set(o, section+key, value)
		expect.NoError(t, err)
		there, err := load(t, o).Get(section + key)
		expect.NoError(t, err)
		expect.Equal(t, key+" there", there.Text, value)
	}
	expect.Equal(t, "the model elsewhere", load(t, o).entries.Text("model.default"), "small")
	text, err := os.ReadFile(inHome(o, ".berth/config.yaml"))
	expect.NoError(t, err)
	expect.Lacks(t, string(text), "made-up-key")
	expect.Equal(t, "the file's start stays", strings.HasPrefix(string(text), "# Mine.\nmodel: small\n"), true)

	_, err = Unset(o, section+"model.default")
	expect.NoError(t, err)
	expect.Equal(t, "the model there after unset", load(t, in(o, "src/app.js")).entries.Text("model.default"), "small")
	_, err = Set(o, section+"terminal.backend", "nowhere")
	wantError(t, err, "terminal.backend")
}

func TestAppendCopiesNoSectionsListToTheTop(t *testing.T) {
	o := in(setup{berth: "repositories:\n  ~/app:\n    command_allowlist: [only-here]\n"}.options(t), "app")
	expect.NoError(t, Append(o, "command_allowlist", []string{"new"}))
	expect.Equal(t, "the list elsewhere", strings.Join(load(t, in(o, ".")).CommandAllowlist, " "), "new")
}
