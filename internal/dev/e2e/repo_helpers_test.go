package e2e

import (
	"strings"

	"github.com/berth/berth/internal/dev/scripted"
)

// judgeTree prints the tree that git itself would make of a sandbox's files.
const judgeTree = `(rm -f .git/judge; export GIT_INDEX_FILE="$PWD/.git/judge"; git read-tree HEAD && git add --all 2>/dev/null && git write-tree)`

// treeOfFolder returns the tree that git makes of every file in a folder.
func (w *world) treeOfFolder(dir string) string {
	w.Helper()
	return w.in(dir).sh(`export GIT_DIR=$(mktemp -d "$HOME/judge-XXXXXX"); git init -q; export GIT_WORK_TREE=.; git add --all --force; git write-tree`)
}

// checkoutState describes all of a checkout that a session must leave alone.
func (w *world) checkoutState() string {
	w.Helper()
	return w.treeOfFolder(".") + w.sh(`git rev-parse HEAD; git stash list; git --no-optional-locks status --porcelain
		cksum .git/HEAD .git/config .git/index .git/hooks/*; find .git -name '*.lock'`)
}

// onBranch returns a file of a session's branch, without its final newline.
func (w *world) onBranch(s info, path string) string {
	w.Helper()
	return w.git("cat-file", "blob", "berth/"+s.Session+":"+path)
}

// subjects returns those of a range of commits, oldest first.
func (w *world) subjects(commits string) string {
	w.Helper()
	return strings.ReplaceAll(w.git("log", "--reverse", "--topo-order", "--format=%s", commits), "\n", ", ")
}

// again runs a line in an earlier session's sandbox.
func (w *world) again(s info, line string) info {
	w.Helper()
	return w.exec(line, "-r", s.Session)
}

// checkpointReasons returns a session's checkpoints as "start work undo".
func (w *world) checkpointReasons(s info) string {
	w.Helper()
	var reasons []string
	for _, c := range w.show(s.Session).Checkpoints {
		reasons = append(reasons, c.Reason)
	}
	return strings.Join(reasons, " ")
}

// pausedRun starts a turn whose model runs the commands before, and then
// waits. After proceed it runs those after.
func (w *world) pausedRun(before, after []string, flags ...string) (run *running, proceed func()) {
	w.Helper()
	steps := scripted.Steps(append(terminals(append(before, after...)...), scripted.Say("done"))...)
	reached, resume := make(chan struct{}, 8), make(chan struct{})
	w.serve(func(r scripted.Request) scripted.Reply {
		if r.Step() == len(before) {
			reached <- struct{}{}
			select {
			case <-resume:
			case <-w.Context().Done():
			}
		}
		return steps(r)
	})
	run = w.spawn(append([]string{"run", "--json", "the task"}, flags...)...)
	w.until("the model's pause", func() bool { return len(reached) > 0 })
	return run, func() { close(resume) }
}

// addSubmodule commits a submodule at lib, which has one of its own at lib/deep.
func (w *world) addSubmodule() {
	w.Helper()
	w.sh(`for name in deep lib; do git init -q ../$name; echo "in $name" > ../$name/$name.txt; done
		(cd ../deep; git add .; git commit -qm Deep)
		(cd ../lib; git submodule -q add ../deep deep; git add .; git commit -qm Lib)
		git submodule -q add ../lib lib; git submodule -q update --init --recursive; git commit -qm 'Add lib'`)
}
