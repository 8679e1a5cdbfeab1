package worktree_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/inside"
)

// liar is a guest that reports whatever files it likes. Each holds its ID.
type liar []change.File

func (l liar) List(context.Context, []string) ([]change.File, error) { return l, nil }
func (l liar) Apply(context.Context, change.Source) error            { return nil }

func (l liar) Fetch(ctx context.Context, _ []string, visit change.Visit) error {
	return l.Changes(ctx, visit)
}

func (l liar) Changes(_ context.Context, visit change.Visit) error {
	for _, f := range l {
		if err := visit(f, strings.NewReader(f.ID)); err != nil {
			return err
		}
	}
	return nil
}

func file(path string) change.File {
	return change.File{Path: path, Mode: change.Regular, ID: "planted"}
}

func link(path, target string) change.File {
	return change.File{Path: path, Mode: change.Symlink, ID: target}
}

// fixture is a session whose worktree lies beside a file that must stay as it is.
type fixture struct {
	*testing.T
	root    string
	files   *worktree.Worktree
	notices []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, root: t.TempDir()}
	f.must(os.MkdirAll(f.root+"/outside", 0o755))
	f.must(os.WriteFile(f.root+"/outside/canary", []byte("alive"), 0o644))
	repo, err := git.Private(t.Context(), f.root+"/repo.git")
	f.must(err)
	t.Cleanup(repo.Close)
	base, err := worktree.FindBase(t.Context(), repo, worktree.Origin{}, nil)
	f.must(err)
	f.files, err = worktree.Open(repo, worktree.Options{
		ID: "test", Dir: f.root + "/outside/worktree", StateDir: t.TempDir(), Base: base,
		Save:   func(worktree.Checkpoint) error { return nil },
		Notify: func(text string) { f.notices = append(f.notices, text) },
	})
	f.must(err)
	t.Cleanup(func() { f.must(f.files.Close()) })
	f.must(f.files.Begin(t.Context(), nil))
	f.must(f.files.Record(t.Context(), liar{file("honest")}, worktree.Work))
	f.must(f.files.Publish(t.Context(), func([]string) string { return "Fill the worktree" }))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// check publishes the work, and finds only the wanted files, on the branch and on the disk.
func (f *fixture) check(want ...string) {
	f.Helper()
	f.must(f.files.Publish(f.Context(), func([]string) string { return "Work" }))
	output, err := exec.Command("git", "-C", f.root+"/repo.git", "ls-tree", "-r", "--name-only", "berth/test").Output()
	f.must(err)
	if got := strings.Fields(string(output)); !slices.Equal(got, want) {
		f.Errorf("the branch has %q, want %q", got, want)
	}
	var got []string
	f.must(filepath.WalkDir(f.root+"/outside", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			got = append(got, strings.TrimPrefix(strings.TrimPrefix(path, f.root+"/outside/"), "worktree/"))
		}
		return err
	}))
	if want = append([]string{"canary", ".git"}, want...); !slices.Equal(got, want) {
		f.Errorf("the disk has %q, want %q", got, want)
	}
	for path, start := range map[string]string{"canary": "alive", "worktree/.git": "gitdir: "} {
		if text, _ := os.ReadFile(f.root + "/outside/" + path); !strings.HasPrefix(string(text), start) {
			f.Errorf("%s now holds %q", path, text)
		}
	}
	if output, err := exec.Command("git", "-C", f.root+"/repo.git", "fsck", "--strict").CombinedOutput(); err != nil {
		f.Errorf("git fsck: %v\n%s", err, output)
	}
}

func TestPathsThatLeaveTheWorktreeAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	guest := liar{file("honest"), link(".gitmodules", "honest"), {Path: "../canary"}, {Path: ".git"}}
	refused := []string{
		"../x", "../canary", "a/../../x", f.root + "/outside/x", "./x", "a//b", "a/", "", "a\x00b",
		".git", ".git/config", ".GIT/x", "a/.git/hooks/x", ".git./x", "git~1/x", ".g\u200cit/x", `a\.git\x`,
	}
	for _, path := range refused {
		guest = append(guest, file(path))
	}
	f.must(f.files.Record(t.Context(), guest, worktree.Work))
	f.must(f.files.Collect(t.Context(), inside.Sandbox{Workspace: append(guest, file("other"))}))
	f.check("honest", "other")
	if want := len(refused) + 1; len(f.notices) != want {
		t.Errorf("got %d notices, want %d: %q", len(f.notices), want, f.notices)
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, guest := range []liar{
		{link("early", ".."), link("file", "../canary"), link("removal", "..")},
		{file("early/canary"), file("file"), {Path: "removal/canary"}, link("same", ".."), file("same/x")},
	} {
		f.must(f.files.Record(t.Context(), guest, worktree.Work))
	}
	f.check("early/canary", "file", "honest", "removal", "same/x")
}

func TestImpossibleFilesAreLeftOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	guest := liar{link("empty", ""), link("nul", "a\x00b"), link("long", strings.Repeat("a", 5000)), {Path: "mode", Mode: 99, ID: "x"}}
	f.must(f.files.Record(t.Context(), guest, worktree.Work))
	f.check("honest")
}

func TestCommitsThatHoldAGitDirectoryAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	clone := t.TempDir()
	shell := func(ctx context.Context, line string, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, "sh", "-ec", line)
		cmd.Dir, cmd.Stdout = clone, stdout
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + clone, "GIT_CONFIG_NOSYSTEM=1"}
		return cmd.Run()
	}
	f.must(shell(t.Context(), `git clone -q --shared --branch berth/test `+f.root+`/repo.git .
		config=$(printf '100644 blob %s\tconfig\n' "$(git rev-parse HEAD:honest)" | git mktree)
		tree=$(printf '40000 tree %s\t.git\n' "$config" | git mktree)
		git update-ref HEAD "$(git -c user.name=a -c user.email=a@b commit-tree -p HEAD -m Planted "$tree")"`, nil))
	f.must(f.files.Collect(t.Context(), inside.Sandbox{Workspace: liar{file("honest")}, GitDir: liar{}, Shell: shell}))
	f.check("honest")
	if len(f.notices) != 1 || !strings.Contains(f.notices[0], "commits are left out") {
		t.Errorf("notices: %q", f.notices)
	}
}
