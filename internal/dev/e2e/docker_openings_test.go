package e2e

import (
	"net"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAReadOnlyVolumeThatOpensTheHostIsNotConfined(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.write("../run/deep/file", "", w.berthHome+"/.env", "CANARY=secret-one\n", w.home+"/.hermes/.env", "CANARY=secret-two\n")
	mount := func(dir, line string) info {
		return w.exec(line, "--set", "terminal.docker_volumes="+dir+":/mounted:ro")
	}
	expect.Equal(w, "confined with plain files", mount(w.root+"/run", "true").Confined, true)

	listener, err := net.Listen("unix", w.root+"/run/deep/socket")
	expect.NoError(w, err)
	defer listener.Close()
	expect.Equal(w, "confined with a socket", mount(w.root+"/run", "true").Confined, false)

	s := mount(w.home, "cat /mounted/.gitconfig; cat /mounted/.berth/.env /mounted/.hermes/.env || true")
	expect.Equal(w, "confined with the home", s.Confined, false)
	expect.Contains(w, s.Output, "Test User")
	expect.Lacks(w, s.Output, "secret-")
}

func TestFullSharedMemoryLeavesTheContainerUsable(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.set("container_memory", "128")
	_, told := w.play(terminals("head -c 400000000 /dev/zero >/dev/shm/big", "rm /dev/shm/big; cat a"))
	expect.Contains(w, told[0], "[exit code 1]")
	expect.Equal(w, "the next command", told[1], "1\n[exit code 0]")
}

func TestAMountedWorktreeKeepsItsIgnoredFiles(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.commit("Ignore", ".gitignore", "built/\n")
	w.set("docker_mount_cwd_to_workspace", "true")
	expect.Equal(w, "a worktree after nothing", w.exec("true").Worktree, nil)
	s := w.exec("mkdir built; echo kept >built/file")
	expect.Equal(w, "the branch", s.Branch, nil)
	expect.Equal(w, "at the next turn", w.again(s, "cat built/file").Output, "kept\n")
}

func TestACopyInPlaceSparesFilesThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.commit("More", ".gitignore", ".env\ndb\n", "sub/file", "text\n")
	w.write(".env", "mine\n", "sub/db", "mine\n")
	run := w.berth("exec", "--json", "--set", "worktree=false", "echo db >.gitignore; echo theirs >.env; mv sub moved; ln -s moved sub").want(0)
	expect.Contains(w, run.stderr, `such as ".env"`, `"sub" is in the session's checkpoints alone`)
	expect.Equal(w, "the files", w.read("moved/file")+w.read("sub/db")+w.read(".env"), "text\nmine\ntheirs\n")
	w.berth("undo", "last", "--to", "1").want(0)
	expect.Equal(w, "the user's version", w.read(".env")+w.read("sub/file"), "mine\ntext\n")
}
