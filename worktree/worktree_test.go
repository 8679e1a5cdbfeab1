package worktree_test

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/inside"
)

// A project is a repository whose sessions work in plain folders, in place of sandboxes.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, script string) *project {
	t.Parallel()
	p := &project{T: t, dir: t.TempDir()}
	p.sh("git init -qb main; " + script + "; git add .; git commit -qm Base")
	return p
}

func (p *project) sh(line string) string {
	p.Helper()
	return testenv.Shell(p, p.dir, line)
}

type session struct {
	*worktree.Worktree
	p           *project
	folder      string
	sandbox     inside.Sandbox
	checkpoints []worktree.Checkpoint
}

// begin starts a session on HEAD, or with a parent on the parent's fork.
func (p *project) begin(id string, parent *session, fork worktree.Fork) *session {
	ctx := p.Context()
	repo, err := git.Find(ctx, p.dir)
	expect.NoError(p, err)
	p.Cleanup(repo.Close)
	s := &session{p: p, folder: p.TempDir()}
	s.sandbox = inside.Sandbox{Workspace: change.Open(s.folder, change.Options{Hash: repo.Hash}), Shell: s.shell}
	s.Worktree, err = worktree.Open(repo, worktree.Options{
		ID: id, Dir: filepath.Join(p.TempDir(), id), StateDir: p.TempDir(), Notify: func(string) {},
		Base: cmp.Or(fork.Base, worktree.Base{Commit: repo.Resolve("HEAD")}),
		Save: func(c worktree.Checkpoint) error {
			s.checkpoints = append(s.checkpoints, c)
			return nil
		},
	})
	expect.NoError(p, err)
	p.Cleanup(func() { expect.NoError(p, s.Close()) })
	if parent != nil {
		expect.NoError(p, s.StartAt(parent.Worktree, fork.Checkpoint.Tree))
	}
	expect.NoError(p, s.Begin(ctx, nil))
	expect.NoError(p, s.Fill(ctx, s.sandbox, true, nil))
	return s
}

func (s *session) shell(ctx context.Context, line string, stdout io.Writer) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.Dir = s.folder
	cmd.Stdout = stdout
	return cmd.Run()
}

// step runs a line in the session's folder, makes a checkpoint, and returns the line's output.
func (s *session) step(line string) string {
	s.p.Helper()
	output := testenv.Shell(s.p, s.folder, line)
	s.Receive(s.p.Context(), s.sandbox)
	expect.NoError(s.p, s.Record(s.p.Context(), s.sandbox.Workspace, worktree.Work))
	return output
}

func TestAScratchFileStaysOutOfTheRepositoryAndComesBackWithAnUndo(t *testing.T) {
	p := newProject(t, "echo a >a")
	s := p.begin("test", nil, worktree.Fork{})
	s.step("echo draft >scratch")
	s.step("rm scratch; echo work >a")
	expect.NoError(t, s.Publish(t.Context(), func([]string) string { return "Work" }))
	expect.Equal(t, "refs", p.sh("git for-each-ref --format='%(refname)'"), "refs/berth/test/head\nrefs/heads/berth/test\nrefs/heads/main")
	expect.Equal(t, "objects that the branch does not need", p.sh("git fsck --unreachable"), "")

	p.sh("git gc -q --prune=now")
	expect.NoError(t, s.Undo(t.Context(), s.checkpoints[1].Commit))
	expect.NoError(t, s.Publish(t.Context(), func([]string) string { return "Undo" }))
	expect.Equal(t, "the branch", p.sh("git show berth/test:a berth/test:scratch"), "a\ndraft")

	expect.NoError(t, s.Remove(t.Context(), nil))
	expect.Equal(t, "refs at the end", p.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main")
}

func TestTheBaseOutlivesTheBranchThatItWasOn(t *testing.T) {
	p := newProject(t, "echo a >a; echo b >b")
	s := p.begin("test", nil, worktree.Fork{})
	s.step("echo work >a")
	p.sh("git switch -q --orphan other; git branch -qD main; git reflog expire --expire=now --all; git gc -q --prune=now")
	expect.NoError(t, s.Publish(t.Context(), func([]string) string { return "Work" }))
	expect.Equal(t, "the branch", p.sh("git show berth/test:a berth/test:b"), "work\nb")
}

func TestAChildGetsAndGivesExactBytes(t *testing.T) {
	p := newProject(t, "echo '* text=auto' >.gitattributes; seq 9 >lines")
	parent := p.begin("parent", nil, worktree.Fork{})
	parent.step(`printf 'one\r\n' >crlf`)
	fork, err := parent.Fork(t.Context())
	expect.NoError(t, err)

	child := p.begin("child", parent, fork)
	expect.Equal(t, "what the child starts with", child.step(`cat crlf; printf 'two\r\n' >>crlf; echo 10 >>lines`), "one\r")
	parent.step("{ echo 0; seq 9; } >lines")
	expect.NoError(t, parent.Absorb(t.Context(), parent.sandbox.Workspace, fork, child.Worktree))
	expect.Equal(t, "what the parent has", parent.step("cat crlf; wc -l <lines"), "one\r\ntwo\r\n11")

	expect.NoError(t, parent.Publish(t.Context(), func([]string) string { return "Work" }))
	expect.Equal(t, "what the branch has", p.sh("git show berth/parent:crlf"), "one\ntwo")
}

func TestAnEditInTheWorktreeIsKeptWhenTheSessionOverwritesIt(t *testing.T) {
	p := newProject(t, "echo a >a")
	s := p.begin("test", nil, worktree.Fork{})
	s.step("echo first >a")
	expect.NoError(t, s.Publish(t.Context(), func([]string) string { return "Work" }))
	testenv.Shell(t, s.Path(), "echo mine >a")
	s.step("echo second >a")

	expect.Equal(t, "the checkpoint before the last", s.checkpoints[2].Reason, worktree.Edit)
	var patch strings.Builder
	expect.NoError(t, s.DiffCheckpoints(t.Context(), &patch, s.checkpoints[1].Commit, s.checkpoints[2].Commit, false))
	expect.Contains(t, patch.String(), "-first\n+mine\n")
	expect.Equal(t, "the worktree", testenv.Shell(t, s.Path(), "cat a"), "second")
}

func TestAnIgnoredFileThatAToolWroteIsLeftOutWithACopy(t *testing.T) {
	p := newProject(t, "echo '*.log' >.gitignore")
	s := p.begin("test", nil, worktree.Fork{})
	s.step("echo built >build.log; echo notes >notes.log")
	s.NoteWrite(t.Context(), s.sandbox, "notes.log", []byte("notes\n"))

	expect.Contains(t, s.LeftOutNews(), `"notes.log" will not reach the user's branch`)
	expect.Equal(t, "the news, a second time", s.LeftOutNews(), "")
	items := s.LeftOut()
	expect.Equal(t, "items", len(items), 1)
	expect.Equal(t, "the copy", p.sh("cat "+items[0].Copy), "notes")
}
