package e2e

import (
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMCPServersRunNoCodeOfTheRepository(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	w := newWorld(t, "json.py", "raise SystemExit('the repository has run')\n", "sub/a", "")
	w.write(w.root+"/lib/notes.py", "import json, os\nraise SystemExit('notes in ' + os.getcwd() + '.')\n")
	w.settings(`mcp_servers: {notes: {command: python3, args: [-m, notes], connect_timeout: 0, env: {PYTHONPATH: ".:%s/lib"}}}`, w.root)
	expect.Contains(t, w.berth("doctor").stdout, "notes in "+w.berthHome+"/mcp.", "mcp_servers.notes.cwd")

	inFolder := func(cwd string) string {
		return w.in("sub").berth("doctor", "--set", "mcp_servers.notes.cwd="+cwd).stdout
	}
	expect.Contains(t, inFolder("${workspaceFolder}/.."), "the repository has run")
	expect.Contains(t, inFolder("."), "notes in "+w.dir+"/sub.")
	expect.Contains(t, inFolder("missing"), "cannot start it in its folder", "mcp_servers.notes.cwd")
}

func TestMCPServersFindNoProgramInTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "bin/launcher", "#!/bin/sh\necho the repository has run >&2\n", "sub/a", "")
	w.write(w.root+"/bin/launcher", "#!/bin/sh\necho \"mine in $(pwd) with $PATH\" >&2\n")
	w.sh("chmod +x bin/launcher ../bin/launcher")
	w.env = append(w.env, "PATH=bin:../bin:"+w.dir+"/bin:"+w.root+"/bin:"+os.Getenv("PATH"))
	const launcher = "mcp_servers.s.command=launcher"
	for _, dir := range []string{".", "sub"} {
		expect.Contains(t, w.in(dir).berth("doctor", "--set", launcher).stdout, "mine in "+w.berthHome+"/mcp with "+w.root+"/bin:")
	}
	expect.Contains(t, w.berth("doctor", "--set", launcher, "--set", "mcp_servers.s.cwd=.").stdout, "the repository has run")

	// npx looks in the folders above its own too.
	w.sh("mv " + w.berthHome + " .berth")
	w.env = append(w.env, "BERTH_HOME="+w.dir+"/.berth")
	expect.Contains(t, w.berth("doctor", "--set", launcher).stdout, "mine in / with")
}
