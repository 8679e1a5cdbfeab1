package git_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
)

// A fixture is a real repository, with a store of Berth's own beside it.
type fixture struct {
	*testing.T
	dir  string
	repo *git.Repo
	base git.Revision
}

// forEachHash runs a test on a repository of each hash function, whose first commit has the files kept and dir/old.
func forEachHash(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	for _, hash := range []string{"sha1", "sha256"} {
		t.Run(hash, func(t *testing.T) {
			t.Parallel()
			f := &fixture{T: t, dir: t.TempDir()}
			f.sh("git init -q --object-format=" + hash + "; mkdir dir; echo kept >kept; echo old >dir/old; git add .; git commit -qm First; git gc -q")
			f.repo = f.open()
			var err error
			f.base, err = f.repo.Objects.Revision(f.sh("git rev-parse HEAD"))
			expect.NoError(t, err)
			test(f)
		})
	}
}

// open returns the repository with a new, empty store.
func (f *fixture) open() *git.Repo {
	repo, err := git.Find(f.Context(), f.dir)
	expect.NoError(f, err)
	f.Cleanup(repo.Close)
	expect.NoError(f, repo.UseStore(filepath.Join(f.TempDir(), "a:b")))
	return repo
}

func (f *fixture) sh(line string) string {
	f.Helper()
	return testenv.Shell(f, f.dir, line)
}

// edit returns a tree with files changed. An empty content removes its file.
func (f *fixture) edit(tree string, files map[string]string) string {
	changes := git.Files{}
	for path, content := range files {
		changes[path] = git.Entry{}
		if content != "" {
			id, err := f.repo.Objects.WriteBlob(strings.NewReader(content))
			expect.NoError(f, err)
			changes[path] = git.Entry{Mode: git.ModeRegular, ID: id}
		}
	}
	tree, err := f.repo.Objects.EditTree(tree, changes)
	expect.NoError(f, err)
	return tree
}

func contents(t testing.TB, repo *git.Repo, tree string) (text string) {
	files, err := repo.Objects.ListFiles(tree)
	expect.NoError(t, err)
	expect.NoError(t, repo.Objects.Source(files)(func(file change.File, content io.Reader) error {
		data, err := io.ReadAll(content)
		text += file.Path + "=" + strings.TrimSpace(string(data)) + " "
		return err
	}))
	return text
}

func TestTreesAreThoseThatGitMakes(t *testing.T) {
	forEachHash(t, func(f *fixture) {
		files := map[string]string{"a.b": "1", "a/b": "2", "a0": "3", "tab\there": "4", "line\nbreak/\xe9": "5", `back\slash`: "6"}
		for path, content := range files {
			expect.NoError(f, os.MkdirAll(filepath.Dir(filepath.Join(f.dir, path)), 0o755))
			expect.NoError(f, os.WriteFile(filepath.Join(f.dir, path), []byte(content), 0o644))
		}
		files["dir/old"] = ""
		tree := f.edit(f.base.Tree, files)
		expect.Equal(f, "the tree", tree, f.sh("rm -r dir; git add -A; git write-tree"))
		expect.Equal(f, "as it is read back", contents(f, f.open(), tree), contents(f, f.repo, tree))
	})
}

func TestOnlyAPublishedCommitsFilesReachTheRepository(t *testing.T) {
	forEachHash(t, func(f *fixture) {
		scratch := f.edit(f.base.Tree, map[string]string{"dir/scratch": "scratch", "dir/new": "draft"})
		checkpoint, err := f.repo.Objects.CommitAsBerth(scratch, "Checkpoint", f.base.Commit)
		expect.NoError(f, err)
		result := f.edit(scratch, map[string]string{"dir/scratch": "", "dir/new": "final"})
		merged, err := f.repo.MergeFrom(f.Context(), checkpoint, scratch, result)
		expect.NoError(f, err)
		expect.Equal(f, "the merge", merged, result)
		expect.Equal(f, "before a commit", f.sh("git count-objects"), "0 objects, 0 kilobytes")

		commit, err := f.repo.CommitAsUser(result, "Work", f.base.Commit)
		expect.NoError(f, err)
		expect.Equal(f, "what git finds wrong or unreachable", f.sh("git branch work "+commit+"; git fsck --strict --unreachable 2>&1"), "")
		expect.Equal(f, "the file", f.sh("git show work:dir/new"), "final")
		expect.Equal(f, "the checkpoint", contents(f, f.repo, scratch), "dir/new=draft dir/old=old dir/scratch=scratch kept=kept ")
	})
}

func TestAnImportedTreeOutlivesItsSource(t *testing.T) {
	forEachHash(t, func(f *fixture) {
		tree, other := f.edit(f.base.Tree, map[string]string{"dir/deep/new": "new"}), f.open()
		_, err := other.Objects.ListFiles(tree)
		expect.Equal(f, "another store lacks the tree", errors.Is(err, git.ErrMissing), true)
		expect.NoError(f, other.Objects.Import(f.repo.Objects, tree, f.base.Tree))
		expect.Equal(f, "from a store", contents(f, other, tree), "dir/deep/new=new dir/old=old kept=kept ")

		dropped := f.sh("echo theirs >dir/old; git add .; git write-tree; git reset -q --hard")
		expect.NoError(f, other.Objects.Import(other.Objects, dropped, f.base.Tree))
		f.sh("git gc -q --prune=now; ! git cat-file -e " + dropped)
		expect.Equal(f, "from the repository", contents(f, other, dropped), "dir/old=theirs kept=kept ")
	})
}

func TestARewrittenCommitKeepsItsAuthorAndMessage(t *testing.T) {
	forEachHash(t, func(f *fixture) {
		id := f.sh(`git commit -q --allow-empty --author='Zoë Q. <z@example.com>' --date='1700000000 -0330' -m Subject -m 'A body.'; git rev-parse HEAD`)
		commit, err := f.repo.Objects.ReadCommit(id)
		expect.NoError(f, err)
		expect.Equal(f, "the parents", fmt.Sprint(commit.Parents), "["+f.base.Commit+"]")
		again, err := f.repo.Publish(commit)
		expect.NoError(f, err)
		expect.Equal(f, "the commit", again, id)
	})
}

func TestAFailedWriteLeavesNoObject(t *testing.T) {
	t.Parallel()
	repo, err := git.Private(t.Context(), t.TempDir())
	expect.NoError(t, err)
	defer repo.Close()
	_, err = repo.Objects.WriteBlobAt(&changing{}, 4)
	expect.Contains(t, fmt.Sprint(err), "is damaged")
	expect.Equal(t, "files", testenv.Shell(t, repo.Objects.Dir(), "find . -type f"), "")
}

// changing has other content each time that it is read.
type changing struct{ reads byte }

func (c *changing) ReadAt(p []byte, _ int64) (int, error) {
	c.reads++
	return copy(p, bytes.Repeat([]byte{c.reads}, len(p))), nil
}

func TestAnObjectThatTheStoreHasLostIsNotPublished(t *testing.T) {
	forEachHash(t, func(f *fixture) {
		store := f.TempDir()
		expect.NoError(f, f.repo.UseStore(store))
		tree := f.edit(f.base.Tree, map[string]string{"dir/new": "new"})
		file, err := f.repo.Objects.Lookup(tree, "dir/new")
		expect.NoError(f, err)
		f.sh(fmt.Sprintf("cd %s/%s; rm -f %s; : >%[3]s", store, file.ID[:2], file.ID[2:]))
		_, err = f.repo.CommitAsUser(tree, "Work", f.base.Commit)
		expect.Equal(f, "it is missing", errors.Is(err, git.ErrMissing), true)
		expect.Equal(f, "the repository", f.sh("git count-objects"), "0 objects, 0 kilobytes")

		_, err = f.repo.CommitAsUser(f.edit(f.base.Tree, map[string]string{"dir/new": "new"}), "Written again", f.base.Commit)
		expect.NoError(f, err)
	})
}
