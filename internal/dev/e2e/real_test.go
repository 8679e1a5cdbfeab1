package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// editTestCommitMerge has a session change a package, test it and commit, and then merges that.
func (w *world) editTestCommitMerge(file, old, test string) {
	w.Helper()
	w.commit("Prepare nothing", ".berth.yaml", "prepare: none\n") // one package is tested, and compiling the others takes minutes
	session, results := w.play([]scripted.Reply{
		scripted.Use("patch", args{"path": file, "old_string": old, "new_string": old + "// A remark.\n"}),
		scripted.Use("terminal", args{"command": test, "timeout": 600}),
		terminal("git status --short && git commit -qam 'Add a remark'"),
	})
	expect.Contains(w, results[1], "ok ", "[exit code 0]")
	expect.Equal(w, "git in the sandbox", results[2], " M "+file+"\n[exit code 0]")
	expect.Equal(w, "changes", session.changes(), "modified "+file)
	expect.Lacks(w, w.read(file), "// A remark.")

	w.berth("merge", "last").want(0)
	expect.Contains(w, w.read(file), "// A remark.")
	expect.Equal(w, "the newest commit", w.git("log", "-1", "--format=%s"), "Add a remark")
	expect.Equal(w, "status", w.git("status", "--porcelain"), "")
}

func TestOnBerthsOwnRepository(t *testing.T) {
	t.Parallel()
	top, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		testenv.Skip(t, "the source is not in a git repository: %v", err)
	}
	w := emptyWorld(t)
	w.git("config", "--global", "safe.directory", "*")
	w.git("clone", "--quiet", strings.TrimSpace(string(top)), ".")
	w.editTestCommitMerge("internal/shell/quote.go", "import \"strings\"\n", "go test ./internal/shell")
}

func TestOnTheStandardLibrary(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh(`cp -RH "$(go env GOROOT)/src/." .; chmod -R u+w .; git -c core.compression=0 add -A; git -c gc.auto=0 commit -qm First`)
	if files := strings.Count(w.git("ls-files"), "\n"); files < 5000 {
		t.Fatalf("the library has only %d files", files)
	}
	// By file name, since the copy's own import path belongs to the real library.
	w.editTestCommitMerge("container/list/list.go", "package list\n", "cd container/list && go test list.go list_test.go; cd ../..")
}
