package flags_test

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/flags"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// describe returns a session's flags, a line each.
func describe(found []store.Flag) (text string) {
	for _, flag := range found {
		text += flag.Path + ": " + flag.Reason + "\n"
	}
	return text
}

func TestOnlyASecretThatTheWorkAddsIsFlagged(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit("old", sessiontest.Secret+"\n")
	found := describe(w.Exec("", "cat old a > new; echo more >> old; echo 2 > a").Flags)
	expect.Contains(t, found, "new: adds a secret")
	expect.Lacks(t, found, "old:", "a:", sessiontest.Secret)
}

func TestASecretInTheHistoryIsFlagged(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo "+sessiontest.Secret+" > key; git add key; git commit -m 'Add "+sessiontest.Secret+"'; echo none > key")
	expect.Contains(t, describe(r.Flags), "key: has a secret", "in its message", "merge --squash leaves it out")
}

func TestWhatWouldRunOrLeadOutsideIsFlagged(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit("check.sh", "false\n")
	w.Commit(".berth.yaml", "verify: sh check.sh\n")
	found := describe(w.Exec("", "echo true > check.sh; ln -s ../elsewhere out; ln -s a inside").Flags)
	expect.Contains(t, found, "check.sh: ", "out: ")
	expect.Lacks(t, found, "inside: ")
}

func TestOfOwnWorkLeavesOutTheUsersUncommittedFiles(t *testing.T) {
	t.Parallel()
	r := store.Session{
		BeganWith: []store.Changed{{Path: "users"}, {Path: "both"}},
		Changed:   []store.Changed{{Path: "both"}, {Path: "own"}},
		Flags:     []store.Flag{{Path: "users"}, {Path: "both"}, {Path: "own"}},
	}
	expect.Equal(t, "the flags", describe(flags.OfOwnWork(r)), "both: \nown: \n")
	expect.Equal(t, "the record's first flag", r.Flags[0].Path, "users")
}

func TestOnlyAPlaceholderThatTheWorkAddsIsFlagged(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit("manual", "[redacted:password:0123abcd]\n")
	w.Commit("damaged", sessiontest.Secret+"\n")
	w.Commit("removed", sessiontest.Secret+"\n")
	line := "cat manual a > new; echo more >> manual; echo '[REDACTED]' | tee damaged > words; echo none > removed"
	found := describe(w.Exec("", line).Flags)
	expect.Contains(t, found, "new: adds a placeholder", "damaged: has a damaged placeholder")
	expect.Lacks(t, found, "manual:", "words:", "removed:")
}
