package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// Git knows the setting since 2.48.
func TestRelativeWorktreePathsLeaveTheRepositoryAsItIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.git("config", "--global", "worktree.useRelativePaths", "true")
	before := w.read(".git/config")
	s := w.exec("echo new > file")
	expect.Equal(w, "the repository's settings", w.read(".git/config"), before)
	expect.Equal(w, "status of the worktree", w.in(*s.Worktree).git("status", "--porcelain"), "")
}

func TestTheUsersAttributesFileCountsInTheSandbox(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"named":   `echo '*.txt text eol=crlf' > ~/attributes; git config --global core.attributesFile '~/attributes'`,
		"default": `mkdir -p ~/.config/git; echo '*.txt text eol=crlf' > ~/.config/git/attributes`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := []string{".gitattributes", "unix.txt eol=lf\n", "dir/dos.txt", "one\n", "unix.txt", "one\n"}
			onBackends(t, []string{"local", "ssh"}, files, func(w *world) {
				w.sh(prepare)
				s := w.exec("rm unix.txt; git checkout -q unix.txt; cd dir; git status --porcelain; cat dos.txt ../unix.txt")
				expect.Equal(w, "output", s.Output, "one\r\none\n")
				expect.Equal(w, "changes", s.changes(), "")
			})
		})
	}
}

func TestACheckoutWithoutModesOrLinksIsCleanInPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "text\n")
	w.sh(`ln -s file link; git add link; git commit -qm Link; git config core.fileMode false; git config core.symlinks false
		rm link; git checkout link; chmod +x file`)
	expect.Equal(w, "status in the sandbox", w.exec("git status --porcelain", withoutWorktree).Output, w.git("status", "--porcelain"))
	s := w.exec("git status --porcelain; cat link")
	expect.Equal(w, "with a worktree", s.Output+s.changes(), "text\n")
}
