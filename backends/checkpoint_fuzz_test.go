package backends_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/inside"
)

const (
	// The worktree lies deep, so that a path with several .. still ends among the canaries.
	worktreeDir = "a/b/c/worktree"
	makeMachine = `mkdir -p a/b/c state repo/dir; for dir in . a a/b a/b/c; do echo alive >$dir/canary; done
cd repo; git init -q --template=; mkdir .git/hooks; echo alive >.git/hooks/canary
echo one >kept; echo two >dir/file; ln -s .. up; git add .; git -c user.name=A -c user.email=a@example.com commit -qm First`
)

// sessionsOwn is all that a session may change.
var sessionsOwn = []string{
	worktreeDir, "state", "repo/.git/objects", "repo/.git/worktrees",
	"repo/.git/refs/berth", "repo/.git/refs/heads/berth", "repo/.git/logs/refs/heads/berth",
}

// newMachine returns a function that makes a folder with a repository and canary files.
func newMachine(t testing.TB) func(*testing.T) string {
	template := t.TempDir()
	cmd := exec.Command("sh", "-ec", makeMachine)
	cmd.Dir, cmd.Env = template, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return func(t *testing.T) string {
		top := t.TempDir()
		expect.NoError(t, os.CopyFS(top, os.DirFS(template)))
		return top
	}
}

// outside describes each path that is not the session's.
func outside(t *testing.T, top string) []string {
	found := map[string]bool{}
	expect.NoError(t, filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, top+"/")
		if slices.Contains(sessionsOwn, name) && d.IsDir() {
			return fs.SkipDir
		}
		info, statErr := os.Lstat(path)
		if err = errors.Join(err, statErr); err == nil {
			content, _ := os.ReadFile(path) // nothing for a folder
			found[fmt.Sprintf("%s %v %q", name, info.Mode(), content)] = true
		}
		return err
	}))
	return slices.Sorted(maps.Keys(found))
}

// playTurn takes two checkpoints and then the agent's commits from a guest that
// follows the script, as a turn does. It returns what the guest has made fail.
func playTurn(t *testing.T, top string, script []byte) error {
	ctx := t.Context()
	repo, err := git.Find(ctx, top+"/repo")
	expect.NoError(t, err)
	defer repo.Close()
	base, err := worktree.FindBase(ctx, repo, worktree.Origin{}, func(string) {})
	expect.NoError(t, err)
	files, err := worktree.Open(repo, worktree.Options{
		ID: "fuzz", Dir: filepath.Join(top, worktreeDir), StateDir: top + "/state", Base: base,
		Save: func(worktree.Checkpoint) error { return nil }, Notify: func(string) {},
	})
	expect.NoError(t, err)
	defer files.Close()

	// An honest change comes first, so that the worktree is on the disk for the others.
	box := open(t, puppet{bytes.Split(append([]byte("f1|honest|x"+nextReply), script...), []byte(nextReply)), top}.serve)
	expect.NoError(t, errors.Join(files.Begin(ctx, nil), files.Record(ctx, box.Workspace(), worktree.Work), files.Publish(ctx, func([]string) string { return "Start" })))
	shell := func(ctx context.Context, line string, stdout io.Writer) error {
		_, err := box.Run(ctx, backends.Command{Line: []byte(line)}, stdout, io.Discard)
		return err
	}
	err = errors.Join(
		files.Record(ctx, box.Workspace(), worktree.Work), files.Record(ctx, box.Workspace(), worktree.Work),
		files.Collect(ctx, inside.Sandbox{Workspace: box.Workspace(), GitDir: box.Workspace(), Shell: shell}),
	)
	// Whatever the guest has said, the work so far must reach the branch.
	expect.NoError(t, files.Publish(ctx, func([]string) string { return "Work" }))
	return err
}

// checkWorktree finds no git directory but Berth's own.
func checkWorktree(t *testing.T, dir string) {
	link, err := os.ReadFile(dir + "/.git")
	expect.NoError(t, err)
	expect.Contains(t, string(link), "gitdir: ", "/repo/.git/worktrees/")
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.EqualFold(filepath.Base(path), ".git") && path != dir+"/.git" {
			t.Errorf("the worktree has %q", path)
		}
		return nil
	})
}

// A script's replies go to two checkpoints, two commands, a third if the second
// names a commit, a list of all files, and a request for those that differ.
var hostileScripts = [][]string{
	{"f1|new|text\n2|dir/run|x\n0|kept", "z3|link|kept\n4|locked", "o", "o", "f1|late|x", "f1|late|x"},
	{"f1|../x|x\n1|../canary|x\n0|../../canary\n1|dir/../../x|x\n1|/canary|x\n1|/repo/.git/config|x"},
	{"f1|.git/config|x\n2|.git/hooks/post-commit|x\n1|.GIT/x|x\n1|.git|x\n0|.git\n1|dir/.git/config|x\n1|git~1/x|x\n3|.gitmodules|kept"},
	{"f1|up/canary|x\n0|up/canary\n2|up/new|x"},
	{"f3|out|..\n3|file|../canary\n3|git|/repo/.git", "z1|out/canary|x\n1|file|x\n1|git/config|x\n2|git/hooks/post-commit|x"},
	{"f3|out|..\n1|out/x|x\n1|in/x|x\n3|in|..\n3|dir|/a", "f0|out/canary\n0|dir/canary\n1|dir/b/canary|x"},
	{"f", "f", "o../x\x00.git/config\x00", "o", "f1|../x|x\n3|out|..\n1|out/canary|x", "f1|../canary|x\n3|out|..\n1|out/canary|x"},
	{"f", "f", "o", "o" + strings.Repeat("1", 40), "oPACK\x00\x00\x00\x02\xff\xff\xff\xff"},
	{"l1|exact|\x00\x00\x00\x01x", "l1|longer|\x00\x10\x00\x00x"},
	{"l1|shorter|\x00\x00\x00\x01xx"},
	{"l1|endless|\xff\xff\xff\xffx"},
	{"r" + string(record(recordError, "no")), "r" + string(record(recordFile, "\x01id\x00\x00half"))},
	{"d" + string(deflate(slices.Concat(record(recordEnd, ""), record(recordValue, "null")))), "d" + string(deflate(make([]byte, maxFrame+1)))},
	{"f1|new|text", string(frame(frameCredit, 3, 1<<32-1, nil)) + string(frame(frameData, 3, 100, []byte("half")))},
	{"Welcome to this machine"},
}

// FuzzCheckpoint checks that no guest makes the host panic, wait, or write outside the session's worktree.
func FuzzCheckpoint(f *testing.F) {
	machine := newMachine(f)
	for _, script := range hostileScripts {
		f.Add([]byte(strings.Join(script, nextReply)))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		top := machine(t)
		before := outside(t, top)
		expect.Lacks(t, fmt.Sprint(playTurn(t, top, script)), "no heartbeat for half a minute")
		expect.Equal(t, "what is outside the worktree", strings.Join(outside(t, top), "\n"), strings.Join(before, "\n"))
		checkWorktree(t, filepath.Join(top, worktreeDir))
	})
}

func TestAFuzzedGuestReachesTheWorktree(t *testing.T) {
	t.Parallel()
	top := newMachine(t)(t)
	expect.NoError(t, playTurn(t, top, []byte(strings.Join(hostileScripts[0], nextReply))))
	content, err := os.ReadFile(filepath.Join(top, worktreeDir, "late"))
	expect.NoError(t, err)
	expect.Equal(t, "the last file", string(content), "x")
}
