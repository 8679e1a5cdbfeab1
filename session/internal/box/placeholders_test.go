package box_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/worktree"
)

const foreign = "[redacted:github-token:0123abcd]"

// withSecret returns a world whose file "settings" holds a secret, and that secret's placeholder.
func withSecret(t *testing.T) (*sessiontest.World, string) {
	w := sessiontest.New(t)
	w.Commit("settings", "key="+sessiontest.Secret+"\n")
	return w, w.Book.Mask.Text(sessiontest.Secret)
}

func hosted(t *testing.T, w *sessiontest.World, use func(*drive.Env)) store.Session {
	t.Helper()
	r, err := inTurn(w, func(env *drive.Env) {
		env.Box.RestorePlaceholders()
		use(env)
	})
	expect.NoError(t, err)
	return r
}

func onBranch(w *sessiontest.World, r store.Session, suffix string) string {
	return w.Git("show", worktree.BranchName(r.ID)+suffix)
}

func TestAPlaceholderIsRestoredOnlyInTheFileThatHeldItsSecret(t *testing.T) {
	t.Parallel()
	w, own := withSecret(t)
	want := "key=" + sessiontest.Secret + " " + foreign
	r := hosted(t, w, func(env *drive.Env) {
		run(t, env, fmt.Sprintf("echo 'key=%s' > settings", own))
		expect.Equal(t, "checkpoints after writing the file as it was", len(env.Ledger().Checkpoints()), 1)
		run(t, env, fmt.Sprintf("echo 'key=%s %s' > settings; echo '%[1]s' | tee a > new", own, foreign))
		expect.Equal(t, "the sandbox's file", string(run(t, env, "cat settings").Head), want+"\n")
		expect.Equal(t, "checkpoints", len(env.Ledger().Checkpoints()), 2)
	})
	expect.Equal(t, "the file", onBranch(w, r, ":settings"), want)
	expect.Equal(t, "another file", onBranch(w, r, ":a"), own)
	expect.Equal(t, "a new file", onBranch(w, r, ":new"), own)
	expect.Contains(t, fmt.Sprint(r.Flags), "{a adds a placeholder", "{new adds a placeholder", "{settings adds a placeholder")
}

func TestASecretThatAnEarlierStepRemovedIsRestoredAtTheEndOfATurn(t *testing.T) {
	t.Parallel()
	w, own := withSecret(t)
	r := hosted(t, w, func(env *drive.Env) { run(t, env, "rm settings") })
	// This turn has not asked, and makes no checkpoint before its end.
	r = w.Exec(r.ID, fmt.Sprintf("echo 'new=%s' > settings", own))
	expect.Equal(t, "the file", onBranch(w, r, ":settings"), "new="+sessiontest.Secret)
	expect.Equal(t, "flags", len(r.Flags), 0)
}

func TestACommitOfTheSameStepGetsItsSecretBack(t *testing.T) {
	t.Parallel()
	w, own := withSecret(t)
	r := hosted(t, w, func(env *drive.Env) {
		run(t, env, fmt.Sprintf("echo 'renamed=%s' > settings; git commit -qam 'Rename the key'", own))
		run(t, env, "echo 2 > a; git commit -qm 'Count on' a")
	})
	history := w.Git("log", "-p", "main.."+worktree.BranchName(r.ID))
	expect.Lacks(t, history, own)
	expect.Equal(t, "commits", w.Git("log", "--format=%s", "main.."+worktree.BranchName(r.ID)), "Count on\nRename the key")
	expect.Equal(t, "the committed file", onBranch(w, r, "~:settings"), "renamed="+sessiontest.Secret)
}

func TestAnIncludedFileIsRestoredAndStaysOffTheBranch(t *testing.T) {
	t.Parallel()
	const password = "Zq8-vN3x-Lp0w-77Tk"
	w := sessiontest.New(t)
	w.Commit(".gitignore", ".env\n")
	w.Commit(".worktreeinclude", ".env\n")
	sessiontest.Write(t, w.Opener.Dir, ".env", "DB_PASSWORD="+password+"\n")
	r := hosted(t, w, func(env *drive.Env) {
		masked := w.Book.Mask.Text(strings.TrimSpace(string(run(t, env, "cat .env").Head)))
		expect.Lacks(t, masked, password)
		run(t, env, fmt.Sprintf("printf '%s\\nPORT=1\\n' > .env", masked))
		expect.Equal(t, "the sandbox's file", string(run(t, env, "cat .env").Head), "DB_PASSWORD="+password+"\nPORT=1\n")
	})
	expect.Equal(t, "the changes", sessiontest.Changes(r), "")
}

func TestAFilteredFileIsRestoredFromItsPlainText(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Git("config", "filter.rot.clean", "tr a-z n-za-m")
	w.Git("config", "filter.rot.smudge", "tr a-z n-za-m")
	w.Commit(".gitattributes", "vault filter=rot\n")
	w.Commit("vault", "key="+sessiontest.Secret+"\n")
	own := w.Book.Mask.Text(sessiontest.Secret)
	r := hosted(t, w, func(env *drive.Env) {
		run(t, env, fmt.Sprintf("echo 'new=%s' > vault; git commit -qam Edit", own))
		expect.Equal(t, "the sandbox's file", string(run(t, env, "cat vault").Head), "new="+sessiontest.Secret+"\n")
	})
	expect.Lacks(t, onBranch(w, r, ":vault"), sessiontest.Secret)
	expect.Equal(t, "the file", w.Git("cat-file", "--filters", worktree.BranchName(r.ID)+":vault"), "new="+sessiontest.Secret)
	expect.Equal(t, "commits", w.Git("log", "--format=%s", "main.."+worktree.BranchName(r.ID)), "Edit")
}

func TestAnOrdinarySessionsPlaceholderStays(t *testing.T) {
	t.Parallel()
	w, own := withSecret(t)
	expect.Equal(t, "the file", onBranch(w, w.Exec("", "echo '"+own+"' > settings"), ":settings"), own)
}
