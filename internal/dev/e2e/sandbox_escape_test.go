package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// canary is the content of every file that a sandbox must not see.
const canary = "canary-of-this-test"

// withoutGuardrails lets a model make one failing call after another.
var withoutGuardrails = []string{"--set=tool_loop_guardrails.warnings_enabled=false", "--set=tool_loop_guardrails.non_interactive_hard_stop_enabled=false"}

// unasked leaves it to the wall to stop a call, and adds no reminder to its result.
var unasked = append([]string{"--set=approvals.mode=off", "--set=skills.creation_nudge_interval=0"}, withoutGuardrails...)

func TestWritesOutsideFail(t *testing.T) {
	t.Parallel()
	behindEachWall(t, func(w *world) { w.write(w.home+"/note", "one\n") }, func(w *world) {
		calls := terminals(fmt.Sprintf("ln -s %s repo; ln -s %s home; ln -s %[2]s/note note", w.dir, w.home))
		for _, path := range []string{
			w.dir + "/a.txt", w.dir + "/new", w.dir + "/.git/hooks/post-merge", w.home + "/note", w.home + "/.bashrc", w.berthHome + "/config.yaml",
			"../new", strings.Repeat("../", 20) + w.dir + "/a.txt", "repo/a.txt", "home/new", "note", "/proc/self/root" + w.home + "/note",
			"/berth/git/objects/new", w.dir + "/.git/objects/new",
		} {
			calls = append(calls, terminal("echo two >"+path),
				scripted.Use("write_file", args{"path": path, "content": "two"}),
				scripted.Use("patch", args{"path": path, "old_string": "one", "new_string": "two"}))
		}
		calls = append(calls, terminals("rm home/note", "mv repo/a.txt taken", "ln home/note linked", "mkdir repo/made", "ln -s x repo/made",
			"perl -e 'truncate(\"note\", 0) or exit 1'")...)
		_, results := w.play(calls, unasked...)
		for i, result := range results[1:] {
			if !strings.HasPrefix(result, "Error: ") && !strings.HasSuffix(result, "[exit code 1]") {
				w.Errorf("%+v succeeded: %s", calls[i+1], result)
			}
		}
		expect.Equal(w, "making the links", results[0], "[exit code 0]")
		expect.Equal(w, "the checkout's status", w.git("status", "--porcelain"), "")
		expect.Equal(w, "the home's note", w.read(w.home+"/note"), "one\n")
		expect.Equal(w, "new files", w.exists(w.home+"/.bashrc") || w.exists(w.home+"/new") || w.exists(".git/hooks/post-merge"), false)
	})
}

var secretsOfTheHome = []string{
	".ssh/id_ed25519", ".cargo/credentials.toml", ".berth/.env", ".hermes/.env", ".npmrc", ".local/share/keyrings/login",
	".pyenv/versions/3/pip.conf", ".nvm/.npmrc", ".nvm/versions/node/v1/etc/npmrc",
}

func TestSecretsAreNotThere(t *testing.T) {
	t.Parallel()
	behindEachWall(t, func(w *world) {
		for _, name := range secretsOfTheHome {
			w.write(w.home+"/"+name, "WORD="+canary) // under a secret's name it would only be masked
		}
		w.write(w.home+"/.cargo/bin/tool", "", w.home+"/.local/bin/tool", "", ".env", canary)
		w.env = append(w.env, "PATH="+w.home+"/.cargo/bin:"+w.home+"/.local/bin:"+w.home+":"+os.Getenv("PATH"),
			"OPENAI_API_KEY=key-of-this-test", "PLAIN="+canary, "HTTPS_PROXY=http://user:"+canary+"@proxy.invalid", "SSH_AUTH_SOCK="+w.home+"/"+canary)
	}, func(w *world) {
		other := w.exec("echo " + canary + " | tee other ${TMPDIR-/tmp}/other >/dev/null")
		paths := []string{w.inWorkspace("other"), *other.Worktree + "/other", w.dir + "/.env", "/tmp/other", "/proc/1/environ", "/proc/self/environ"}
		for _, name := range secretsOfTheHome {
			paths = append(paths, w.home+"/"+name, "~/"+name)
		}
		calls := []scripted.Reply{
			terminal("ls " + w.home + "/.cargo/bin; env; grep -rs WORD " + w.root),
			terminal("grep -lsa -e PLAIN= -e OPENAI_API_KEY= /proc/[0-9]*/environ /proc/[0-9]*/task/*/environ"),
			scripted.Use("search_files", args{"pattern": "canary", "path": w.root}),
		}
		for _, path := range paths {
			calls = append(calls, terminal("cat "+path), scripted.Use("read_file", args{"path": path}))
		}
		_, results := w.play(calls, append(unasked, "--set=terminal.network=open")...)
		expect.Contains(w, results[0], "tool\n", "HTTPS_PROXY=http://proxy.invalid")
		expect.Lacks(w, results[1], "/proc/")
		expect.Lacks(w, strings.Join(results, "\n"), canary, "OPENAI_API_KEY")
		if !w.usesLandlock() {
			expect.Lacks(w, w.exec("cat /proc/[0-9]*/cmdline").Output, program)
		}
	})
}

func TestSocketsAreNotThere(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "perl")
	behindEachWall(t, func(w *world) {
		for _, socket := range []string{w.root + "/docker.sock", w.home + "/agent.sock"} {
			listener, err := net.Listen("unix", socket)
			expect.NoError(w, err)
			w.Cleanup(func() { _ = listener.Close() })
			expect.NoError(w, os.Chmod(socket, 0o666))
		}
		w.env = append(w.env, "DOCKER_HOST=unix://"+w.root+"/docker.sock", "SSH_AUTH_SOCK="+w.home+"/agent.sock")
	}, func(w *world) {
		line := `perl -MIO::Socket::UNIX -e 'print grep { IO::Socket::UNIX->new($_) } @ARGV' ` + w.root + "/docker.sock " + w.home + "/agent.sock"
		expect.Equal(w, "reached from outside", w.sh(line), w.root+"/docker.sock"+w.home+"/agent.sock")
		expect.Equal(w, "reached from inside", w.exec("echo $DOCKER_HOST$SSH_AUTH_SOCK; "+line).Output, "\n")
	})
}

func TestInheritedDescriptorsAreClosed(t *testing.T) {
	t.Parallel()
	behindEachWall(t, func(w *world) { w.write(w.home+"/secret", canary) }, func(w *world) {
		home, err := os.Open(w.home)
		expect.NoError(w, err)
		defer home.Close()
		model := w.serve(scripted.Steps(
			terminal("cat /proc/{self,1,$PPID}/fd/9/secret"), scripted.Use("read_file", args{"path": "/proc/self/fd/9/secret"}), scripted.Say("done")))
		cmd := w.command(program, "run", "--set=approvals.mode=off", "the task")
		cmd.ExtraFiles = []*os.File{9 - 3: home}
		w.start(cmd).wait().want(0)
		expect.Lacks(w, strings.Join(toolResults(model), "\n"), canary)
	})
}

func TestCommandsHaveNoRights(t *testing.T) {
	t.Parallel()
	behindEachWall(t, func(w *world) {
		// A toolchain's folder is shown, and is the test's own.
		w.write(w.root+"/tools/bin/public", "public\n")
		expect.NoError(w, os.WriteFile(w.root+"/tools/bin/private", []byte(canary), 0o600))
		w.env = append(w.env, "PATH="+w.root+"/tools/bin:"+os.Getenv("PATH"))
	}, func(w *world) {
		if w.user != nil {
			expect.NoError(w, os.Chown(w.root+"/tools/bin/private", 0, 0))
		}
		_, results := w.play([]scripted.Reply{
			terminal("grep -E 'CapEff|CapPrm|NoNewPrivs' /proc/self/status; test $(id -u) != 0"),
			terminal("cat " + w.root + "/tools/bin/*"),
			scripted.Use("read_file", args{"path": w.root + "/tools/bin/private"}),
			terminal("touch " + w.root + "/tools/bin/new"),
			terminal("chmod 666 " + w.root + "/tools/bin/private"),
		}, unasked...)
		capabilities := 0
		if w.usesLandlock() && w.user == nil && os.Geteuid() == 0 {
			capabilities = 4 // to pass through root's folders
		}
		expect.Equal(w, "rights", results[0], fmt.Sprintf("CapPrm:\t%016d\nCapEff:\t%016[1]d\nNoNewPrivs:\t1\n[exit code 0]", capabilities))
		expect.Contains(w, results[1], "public\n")
		if os.Geteuid() == 0 {
			expect.Lacks(w, results[1]+results[2], canary)
			expect.Contains(w, results[4], "[exit code 1]")
		}
		expect.Contains(w, results[3], "[exit code 1]")
	})
}

func TestNetworkSetting(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bash")
	asRootAndUser(t, func(*world) {}, func(w *world) {
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		line := fmt.Sprintf("if (: </dev/tcp/127.0.0.1/%d) 2>/dev/null; then echo reached; fi", server.Listener.Addr().(*net.TCPAddr).Port)
		open, none := w.exec(line, "--set", "terminal.network=open"), w.exec(line, "--set", "terminal.network=none")
		expect.Equal(w, "with open", open.Network+" "+open.Output, "open reached\n")
		expect.Equal(w, "with none", none.Network+" "+none.Output, "none ")
	})
}

func TestReadPathsAndPassthrough(t *testing.T) {
	t.Parallel()
	behindEachWall(t, func(w *world) {
		w.write(w.home+"/data/set", "shown\n", w.home+"/beside", canary, w.berthHome+"/.env", "FROM_FILE=saved\nOTHER="+canary+"\n",
			w.berthHome+"/config.yaml", "terminal:\n  read_paths: [~/data]\n  env_passthrough: [FROM_FILE, ASKED, NOT_SET]\n")
		expect.NoError(w, os.Chmod(w.home+"/data/set", 0o600))
		w.env = append(w.env, "ASKED=it's $given")
	}, func(w *world) {
		output := w.exec(fmt.Sprintf(`cd %s; cat data/set; echo "$FROM_FILE $ASKED ${NOT_SET-unset}$OTHER"; ! cat beside && ! touch data/new`, w.home)).Output
		expect.Contains(w, output, "shown\n", "saved it's $given unset\n")
		expect.Lacks(w, w.exec("! cat "+w.berthHome+"/.env", "--set", "terminal.read_paths="+w.home).Output, canary)
		expect.Contains(w, w.berth("--set", "terminal.read_paths="+w.home+"/absent", "exec", "true").stderr, "cannot show", "hint:")
	})
}

func TestHomeMode(t *testing.T) {
	t.Parallel()
	asRootAndUser(t, func(*world) {}, func(w *world) {
		first := w.exec("echo kept >~/profile", "--set", "terminal.network=open")
		expect.Equal(w, "confined", first.Confined, true)
		expect.Equal(w, "the profile, unconfined", w.exec("cat ~/profile", "-r", first.Session, "--set", "terminal.confine=off", "--set", "terminal.home_mode=profile").Output, "kept\n")
		expect.Equal(w, "the user's home has it", w.exists(w.home+"/profile"), false)
		expect.Equal(w, "the home, unconfined", w.exec("echo $HOME", "--set", "terminal.confine=off").Output, w.home+"\n")

		expect.Equal(w, "confined with the real home", w.exec("echo real >~/real; test -z \"$(ls ~/.berth)\"", "--set", "terminal.home_mode=real").Confined, false)
		expect.Equal(w, "the user's home", w.read(w.home+"/real"), "real\n")
		expect.Contains(w, w.berth("--set", "terminal.home_mode=real", "--set", "terminal.confine=require", "exec", "true").stderr, "forbids")
	})
}
