package config

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

func set(t testing.TB, o Options, key, value string) string {
	t.Helper()
	file, err := Set(o, key, value)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func mode(t testing.TB, name string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(name)
	if err != nil {
		t.Fatal(err)
	}
	return info.Mode().Perm()
}

// An empty value unsets.
func TestEdits(t *testing.T) {
	for _, test := range []struct{ name, before, key, value, after string }{
		{"new file", "", "agent.max_turns", "30", "agent:\n  max_turns: 30\n"},
		{"only comments", "# mine", "worktree", "no", "# mine\nworktree: no\n"},
		{
			"layout", "# a\n\nterminal:   # b\n    backend: \"local\"    # c\n\n    # d\n    cwd:   .\n", "terminal.backend", "ssh",
			"# a\n\nterminal:   # b\n    backend: \"ssh\"    # c\n\n    # d\n    cwd:   .\n",
		},
		{
			"new key", "terminal:\n    cwd: .\n\n# next\nworktree: true\n", "terminal.docker_env.A", "1",
			"terminal:\n    cwd: .\n    docker_env:\n        A: \"1\"\n\n# next\nworktree: true\n",
		},
		{"empty section", "agent:  # a\n  # b\nx: 1\n", "agent.max_turns", "1", "agent:  # a\n  max_turns: 1\n  # b\nx: 1\n"},
		{"empty braces", "agent: {}\n", "agent.max_turns", "1", "agent:\n  max_turns: 1\n"},
		{"braces", "agent: {a: 1}  # c\n\nx: 1\n", "agent.max_turns", "1", "agent: {a: 1, max_turns: 1}  # c\n\nx: 1\n"},
		{"list", "command_allowlist:\n- a # one\n# two\n- b\n\nx: 1\n", "command_allowlist", "*.sh", "command_allowlist: ['*.sh']\n# one\n# two\n\nx: 1\n"},
		{"names", "", "agent.disabled_toolsets", "web,todo", "agent:\n  disabled_toolsets: [web, todo]\n"},
		{"section", "", "model.price", "{input: 1, output: 2}", "model:\n  price:\n    input: 1\n    output: 2\n"},
		{"short model", "model: a # c\n", "model.default", "b", "model: b # c\n"},
		{"model grows", "model: a # c\n\nx: 1\n", "model.provider", "xai", "model: # c\n  default: a\n  provider: xai\n\nx: 1\n"},
		{"model keeps its section", "model:\n  provider: xai\n", "model", "m", "model:\n  provider: xai\n  default: m\n"},
		{"dots in names", "", "providers.a.b.models.m.1.timeout_seconds", "5", "providers:\n  a.b:\n    models:\n      m.1:\n        timeout_seconds: 5\n"},
		{"other spelling", "max_turns: x\n", "agent.max_turns", "1", "agent:\n  max_turns: 1\n"},
		{"wrong values", "worktree: x\nworktree_sync: y\n", "worktree", "true", "worktree: true\nworktree_sync: y\n"},
		{"value for section", "terminal: docker\n", "terminal.backend", "docker", "terminal:\n  backend: docker\n"},
		{"anchor", "# a\nmodel: &m a # b\nx: *m\n", "model.default", "c", "# a\nmodel: c # b\nx: a\n"},
		{"merge", "x: &x {cwd: a}\nterminal:\n  <<: *x\n", "terminal.cwd", "b", "x: &x {cwd: a}\nterminal:\n  <<: *x\n  cwd: b\n"},
		{"reference", "", "model.api_key", "${MINE}", "model:\n  api_key: ${MINE}\n"},
		{"plain header", "", "providers.p.extra_headers.X-Title", "t", "providers:\n  p:\n    extra_headers:\n      X-Title: t\n"},
		{"unset", "agent:\n  # a\n  max_turns: 1 # b\n\nx: 1\n", "agent.max_turns", "", "agent:\n  # a\n  # b\n\nx: 1\n"},
		{"unset every spelling", "model:\n  default: a\n  model: b\n", "model.default", "", "model:\n"},
		{"unset short model", "model: a\n", "model.default", "null", ""},
		{"unset beside short model", "model: a\n", "model.provider", "", "model: a\n"},
		{"unset section", "terminal:\n  cwd: .\nx: 1\n", "terminal", "", "x: 1\n"},
		{"unset misplaced", "backend: docker\nx: 1\n", "backend", "", "x: 1\n"},
		{"unset misspelt", "terminal:\n  backnd: ssh\n  cwd: .\n", "terminal.backnd", "", "terminal:\n  cwd: .\n"},
		{"unset flat key", "terminal.backend: ssh\nx: 1\n", "terminal.backend", "", "x: 1\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			o := setup{berth: test.before}.options(t)
			equal(t, "file", read(t, set(t, o, test.key, test.value)), test.after)
		})
	}
}

func TestRefusedEdits(t *testing.T) {
	const fine = "model: m\n"
	for _, test := range []struct{ before, key, value, want string }{
		{fine, "agent.max_turn", "1", "did you mean agent.max_turns?"},
		{fine, "agent.max_turn", "", "did you mean agent.max_turns?"},
		{fine, "agent.max_turns", "many", "whole number"},
		{fine, "terminal", "docker", "terminal.backend"},
		{fine, "terminal.backend", "${UNSET}", "UNSET is not set"},
		{fine, "web.backend", "altavista", "searxng"},
		{fine, "model.provider", "antropic", "did you mean anthropic?"},
		{fine, "providers.p.key_env", testSecret, "a variable's name"},
		{fine, "fallback_model", "{model: m, api_key: " + testSecret + "}", "${NAME}"},
		{fine, "TERMINAL_ENV", "dokcer", "one of local"},
		{fine, "BERTH_HOME", "/x", "no effect"},
		{"terminal: docker\n", "terminal.timeout", "1", "berth config unset terminal"},
		{"a: [\n", "model.api_key", testSecret, "not valid YAML"},
	} {
		t.Run(test.key, func(t *testing.T) {
			o := setup{berth: test.before}.options(t)
			_, err := Set(o, test.key, test.value)
			wantError(t, err, test.want)
			equal(t, "file", read(t, inHome(o, ".berth/config.yaml")), test.before)
			files, _ := os.ReadDir(inHome(o, ".berth"))
			equal(t, "files in the home", len(files), 1)
		})
	}
}

func TestSetKeepsEncoding(t *testing.T) {
	for name, encode := range encodings {
		t.Run(name, func(t *testing.T) {
			o := setup{berth: encode("# é\nworktree: true\n"), berthEnv: encode("# é\n")}.options(t)
			equal(t, "config", read(t, set(t, o, "worktree", "false")), encode("# é\nworktree: false\n"))
			equal(t, ".env", read(t, set(t, o, "A", "b")), encode("# é\nA=b\n"))
		})
	}
}

func TestSetFollowsLinkAndKeepsMode(t *testing.T) {
	o := setup{}.options(t)
	target := inHome(o, "dotfiles/berth.yaml")
	write(t, target, "x: 1\n")
	if err := os.Chmod(target, 0o664); err != nil {
		t.Fatal(err)
	}
	symlink(t, "../dotfiles/berth.yaml", inHome(o, ".berth/config.yaml"))
	set(t, o, "worktree", "false")
	equal(t, "target", read(t, target), "x: 1\nworktree: false\n")
	equal(t, "mode", mode(t, target), 0o664)
}

func TestHermesIsNeverWritten(t *testing.T) {
	o := setup{hermes: "worktree: true\n"}.options(t)
	if _, err := Unset(o, "worktree"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(inHome(o, ".berth")); !os.IsNotExist(err) {
		t.Errorf("an edit that changed nothing made the home folder: %v", err)
	}
	symlink(t, inHome(o, ".hermes/config.yaml"), inHome(o, ".berth/config.yaml"))
	_, err := Set(o, "worktree", "false")
	wantError(t, err, "never writes")
	equal(t, "Hermes's file", read(t, inHome(o, ".hermes/config.yaml")), "worktree: true\n")
}

func TestSecrets(t *testing.T) {
	o := setup{}.options(t)
	dotenv, config := inHome(o, ".berth/.env"), inHome(o, ".berth/config.yaml")
	equal(t, "file", set(t, o, "model.api_key", testSecret), dotenv)
	equal(t, "config", read(t, config), "model:\n  api_key: ${BERTH_SECRET_MODEL_API_KEY}\n")
	equal(t, "modes", []fs.FileMode{mode(t, inHome(o, ".berth")), mode(t, dotenv)}, []fs.FileMode{0o700, 0o600})

	other := o
	other.File = inHome(o, "other.yaml")
	set(t, other, "model.api_key", "other")
	equal(t, "keys", []string{load(t, o).Model.APIKey, load(t, other).Model.APIKey}, []string{testSecret, "other"})

	set(t, other, "model", "")
	set(t, o, "model.api_key", "")
	equal(t, ".env after unset", read(t, dotenv), "")
}

func TestSetVariable(t *testing.T) {
	o := setup{berthEnv: "K=1\n# note\nexport K=\"a\nb\" # why\nL=2"}.options(t)
	if err := os.Chmod(inHome(o, ".berth/.env"), 0o644); err != nil {
		t.Fatal(err)
	}
	file := set(t, o, "K", "new $x")
	equal(t, "set", read(t, file), "# note\nexport K='new $x' # why\nL=2\n")
	equal(t, "mode", mode(t, file), 0o600)
	equal(t, "unset", read(t, set(t, o, "K", "")), "# note\nL=2\n")
}

func TestConcurrentSetsLoseNothing(t *testing.T) {
	const writers = 16
	o := setup{}.options(t)
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			if _, err := Set(o, fmt.Sprintf("providers.p%d.api_key", i), fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	c := load(t, o)
	for i := range writers {
		equal(t, "key", c.Providers[fmt.Sprint("p", i)].APIKey, fmt.Sprint(i))
	}
}

func TestRandomEditsChangeOneKeyAndKeepComments(t *testing.T) {
	const start = `# one
model: &name m # two
shared: &shared
  cwd: here # three
terminal:
  <<: *shared
  # four
  ssh_user: |
    text
  docker_env: {A: *name}  # five
notify:
# six
`
	keys := []string{"model.default", "model.api_key", "terminal.cwd", "terminal.ssh_user", "terminal.docker_env.A", "terminal.docker_env.B", "notify.command"}
	values := []string{"", "a", "a: b", "#", "'", "- x", "~", "1.10", "x\ny", "é", "*a", "{"}
	rapid.Check(t, func(t *rapid.T) {
		f := file.Text{Content: start}
		want := map[string]string{"model.default": "m", "terminal.cwd": "here", "terminal.ssh_user": "text", "terminal.docker_env.A": "m"}
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			key, value := rapid.SampledFrom(keys).Draw(t, "key"), rapid.SampledFrom(values).Draw(t, "value")
			node := file.Scalar(value)
			if want[key] = value; value == "" {
				node = nil
			}
			var err error
			if f.Content, err = editor.Rewrite(f, strings.Split(key, "."), node); err != nil {
				t.Fatal(err)
			}
		}
		c := &Config{env: &environment{}, entries: setting.Entries{}}
		if err := c.addText(f, setting.BerthFile); err != nil {
			t.Fatal(err)
		}
		for _, key := range keys {
			if got := c.entries.Text(key); got != want[key] {
				t.Fatalf("%s is %q, want %q:\n%s", key, got, want[key], f.Content)
			}
		}
		for _, comment := range []string{"one", "two", "three", "four", "five", "six"} {
			if !strings.Contains(f.Content, "# "+comment) {
				t.Fatalf("lost comment %s:\n%s", comment, f.Content)
			}
		}
	})
}
