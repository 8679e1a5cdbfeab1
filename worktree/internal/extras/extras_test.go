package extras_test

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/fixture"
	"github.com/berth/berth/worktree/internal/extras"
)

func TestWhatASetupWroteIsKnownToALaterProcess(t *testing.T) {
	repo, base := fixture.Repo(t, "echo old >lock")
	dir := t.TempDir()
	first, err := extras.Load(dir)
	expect.NoError(t, err)
	expect.NoError(t, first.NoteSetup(repo.Objects, base.Tree, fixture.Tree(t, repo, base.Tree, "lock", "by the setup\n")))

	later, err := extras.Load(dir)
	expect.NoError(t, err)
	expect.Equal(t, "the setup's version", later.WithoutSetup("lock", fixture.File(t, repo, "by the setup\n")), fixture.File(t, repo, "old\n"))
	expect.Equal(t, "the agent's version is the setup's", later.FromSetup("lock", fixture.File(t, repo, "by the agent\n")), false)
}
