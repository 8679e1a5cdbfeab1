package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestLandingFlagsByTheCheckoutAsItIsThen(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "apply"} {
		w := newWorld(t, "file", "")
		s := w.exec("echo plain > n.sec")
		w.sh(`git config filter.crypt.clean 'tr a-z n-za-m'; echo '*.sec filter=crypt' > .gitattributes; git add .; git commit -qm Rule`)
		expect.Contains(w, w.berth(command, s.Session).want(0).stdout, "n.sec: is stored unfiltered")
	}
}

func TestMemoriesFollowARepositoryPastANewOneAtItsPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "")
	w.serve(calling(remembering("memory", "tests are slow")))
	w.berth("run", "the task").want(0)
	w.sh("cd ..; mv repo moved; git init -q repo")
	expect.Contains(t, w.in("../moved").systemPrompt(), "tests are slow")
	expect.Lacks(t, w.systemPrompt(), "tests are slow")
}

func TestANewCloneNamesWhatTheSessionBeganWith(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "")
	w.write("notes", "mine\n")
	s := w.exec("echo new > file", "--dirty")
	w.sh("cd ..; git clone -q --single-branch --no-local repo clone; rm -rf repo; mv clone repo")
	expect.Contains(t, w.berth("merge", s.Session).want(0).stderr, `began with: ["notes"]`)
}
