package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestARepositoryMadeInPlaceIsCoveredOrNamed(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := emptyWorld(t)
	run := w.berth("exec", withoutWorktree, "git init -q && git init -q inner && echo one > file").want(0)
	expect.Equal(t, "the folder", w.sh("ls -A"), "file\ninner")
	expect.Contains(t, run.stderr, "the session made "+w.path("inner/.git"))

	w.git("init", "--quiet")
	expect.Contains(t, w.berth("diff", "last").want(0).stdout, "+one")
}

func TestAResumedSessionKeepsItsEndpointAndToolsets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	private := w.serve(scripted.Steps(scripted.Say("done")))
	address := strings.TrimPrefix(w.env[len(w.env)-1], "BERTH_MODEL_BASE_URL=")
	usual := w.serve(scripted.Steps(scripted.Say("done")))
	w.berth("run", "--set", "model.base_url="+address, "-t", "todo,web", "the task").want(0)
	w.berth("run", "-c", "-m", "another").want(0)
	expect.Equal(t, "requests to the usual endpoint", len(usual.Requests()), 0)
	expect.Equal(t, "tools", strings.Join(private.Requests()[1].Tools, " "), "todo web_extract")
	expect.Contains(t, w.berth("run", "-t", "termnal", "the task").want(2).stderr, "termnal", "terminal")
}

func TestDiscardAfterAKillCanGiveBackTheLastCommandsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	run := w.spawn("exec", "echo new > ready; echo written; sleep 300")
	w.until("the command", func() bool { return run.stdout.String() != "" })
	expect.NoError(t, run.cmd.Process.Kill())
	run.wait()
	var removal struct{ Session, Recover string }
	w.berth("discard", "--json", "last").want(0).decode(&removal)
	w.sh(removal.Recover)
	expect.Equal(t, "the file", w.git("show", "berth/"+removal.Session+":ready"), "new")
}

func TestBerthsHomeStaysOutOfADirtySnapshot(t *testing.T) {
	t.Parallel()
	for _, ignored := range []string{"", "state\n"} {
		w := newWorld(t, ".gitignore", ignored)
		w.sh("cp -R ~/.berth state; echo KEY=canary > state/.env; echo new > new")
		w.env = append(w.env, "BERTH_HOME="+w.path("state"))
		expect.Equal(t, "files", w.exec("ls", "--dirty").Output, "new\n")
	}
}

func TestOutsideARepositoryWithBareOnesForbidden(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.git("config", "--global", "safe.bareRepository", "explicit")
	expect.Equal(t, "changes", w.exec("touch new").changes(), "added new")
}

func TestAMergeThatCannotWriteChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "locked/b", "1\n")
	w.asOrdinaryUser()
	w.exec("echo 2 > a; echo 2 > locked/b")
	w.sh("chmod a-w locked")
	expect.Contains(t, w.berth("merge", "last").want(1).stderr, "nothing was changed", "hint: ")
	expect.Equal(t, "status", w.git("status", "--porcelain"), "")

	w.sh("chmod a-w .git/objects")
	expect.Contains(t, w.doctor(1)["repository"], "fail: cannot write")
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.exec("seq 200000 > long")
	expect.Equal(t, "what head's leaving prints", w.sh("{ "+program+" diff last | head -c 0; } 2>&1"), "")
	expect.Equal(t, "the exit code on a closed file", w.sh(program+" ls 1< a 2> /dev/null || echo $?"), "1")
}
