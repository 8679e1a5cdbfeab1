package config

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAppendKeepsWhatWasInForce(t *testing.T) {
	for _, test := range []struct {
		setup
		key, item, want string
	}{
		{setup{}, "command_allowlist", "git push origin topic", "git push origin topic"},
		{setup{}, "terminal.network_allow", "example.com:443", "packages\nexample.com:443"},
		{setup{berth: "terminal:\n  network_allow: []\n"}, "terminal.network_allow", "[::1]:80", "[::1]:80"},
		{setup{berth: "terminal:\n  network_allow: a.test, b.test\n"}, "terminal.network_allow", "c.test:1", "a.test\nb.test\nc.test:1"},
		{setup{hermes: "command_allowlist: [old]"}, "command_allowlist", "new", "old\nnew"},
		{setup{hermes: "command_allowlist: [old]", berth: "command_allowlist: []"}, "command_allowlist", "new", "new"},
		{setup{hermes: "command_allowlist: [old]", berth: "command_allowlist:\n"}, "command_allowlist", "new", "old\nnew"},
		{setup{hermes: "command_allowlist: [old]", env: []string{"BERTH_COMMAND_ALLOWLIST=*"}, set: []string{"command_allowlist=*"}}, "command_allowlist", "new", "old\nnew"},
		{setup{berth: "command_allowlist: one"}, "command_allowlist", "one", "one"},
		{setup{berth: "x: &x [old]\ncommand_allowlist: *x"}, "command_allowlist", "new", "old\nnew"},
		{setup{}, "command_allowlist", "> '/a: b' # [*]\n- c", "> '/a: b' # [*]\n- c"},
		{setup{}, "command_allowlist", "null", "null"},
	} {
		o := test.options(t)
		expect.NoError(t, Append(o, test.key, []string{test.item}))
		got, err := load(t, Options{Environ: o.Environ[:1]}).Get(test.key)
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprintf("%+v", test.setup), got.Text, test.want)
	}
}

func TestAppendKeepsComments(t *testing.T) {
	o := setup{berth: "# mine\ncommand_allowlist:\n  - make deploy # staging only\n\nworktree: true\n"}.options(t)
	expect.NoError(t, Append(o, "command_allowlist", []string{"git push"}))
	file, _ := Path(o)
	text, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.Equal(t, "the file", string(text), "# mine\ncommand_allowlist:\n  - make deploy # staging only\n  - git push\n\nworktree: true\n")
}

func TestAppendsAtOnceLoseNothing(t *testing.T) {
	o := setup{}.options(t)
	want := []string{"a", "b", "c", "d", "e", "f"}
	var all sync.WaitGroup
	for _, item := range want {
		all.Go(func() {
			if err := Append(o, "command_allowlist", []string{item}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := slices.Sorted(slices.Values(load(t, o).CommandAllowlist)); !slices.Equal(got, want) {
		t.Errorf("the list is %q", got)
	}
}
