package home

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
)

func TestFilesAreInTheWorktreeOrTheCheckout(t *testing.T) {
	t.Parallel()
	record := store.Session{ID: "calm-owl", Checkout: "/project"}
	expect.Equal(t, "with a worktree", Dir("/h").Files(record), "/h/worktrees/calm-owl")
	record.SetLocation(store.InCheckout, "")
	expect.Equal(t, "in place", Dir("/h").Files(record), "/project")
}

func TestAChildUsesThePrivateRepositoryOfItsLender(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "the lender's", Dir("/h").PrivateRepo(store.Session{ID: "top"}), "/h/sessions/top/repo.git")
	expect.Equal(t, "the child's", Dir("/h").PrivateRepo(store.Session{ID: "child", Lender: "top"}), "/h/sessions/top/repo.git")
}

func TestRepoKeyIsAPlainNameThatTellsRepositoriesApart(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "without a repository", RepoKey(""), "")
	expect.Equal(t, "the same for two paths", RepoKey("/a/app/.git") == RepoKey("/b/app/.git"), false)
	for repo, name := range map[string]string{"/a/my app é/.git": "my_app__", "/" + strings.Repeat("x", 300): strings.Repeat("x", 40)} {
		got, _, _ := strings.Cut(RepoKey(repo), "-")
		expect.Equal(t, "the readable part", got, name)
	}
}
