package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// Each operation is a shell line, which may fail, and $n is a number of its own. A file's name says who
// has made it. In the shared file, the user changes the first line and the session the last.
var (
	usersOperations = []string{
		`touch user-$n; git add user-$n; git commit -qm "User $n" user-$n`,
		`touch user-$n; git add user-$n; git commit -qm "User $n" user-$n`,
		`git diff --quiet HEAD shared; sed -i "1s/.*/$n/" shared; git commit -qm "Shared $n" shared`,
		`touch user-$n; git add user-$n; git commit -q --amend -m "Amended $n" user-$n`,
		`git reset -q --keep HEAD~`,
		`git switch -qc topic-$n`,
		`git switch -qc topic-$n HEAD~`,
		`git switch -q main`,
		`git switch -q --detach`,
		`git rebase -q main || git rebase --abort`,
		`git push -q --force origin HEAD:main; git fetch -q`,
		`git push -q --force origin HEAD:main; git fetch -q; git reset -q --keep HEAD~`,
	}
	dirtyOperations = []string{`echo $n > dirty-$n`, `echo $n > dirty-$n; git add dirty-$n`, `echo $n >> dirty-tracked`, `rm dirty-tracked`}

	sessionsOperations = []string{
		`echo $n > own-$n`,
		`echo $n > own-$n; git add .; git commit -qm "Own $n"`,
		`echo $n > own-$n; git add .; git commit -qm "Own $n"; echo more >> own-$n; git commit -qa --amend -m "Amended $n"`,
		`echo $n > own-$n; git add .; git commit -qm "Own $n"; git reset -q HEAD~`,
		`sed -i "\$s/.*/$n/" shared`,
		`rm "$(ls own-* | head -n 1)"`,
		`f=$(ls dirty-* | head -n 1); if [ -n "$f" ]; then git mv "$f" own-$n; fi`,
		`git add .; git commit -qm "Before $n" --allow-empty; git rebase -q main || git rebase --abort`,
		`git add .; git commit -qm "Before $n" --allow-empty; git rebase -q main || git rebase --abort`,
		`git add .; git commit -qm "Before $n" --allow-empty; git merge -q --no-edit main || git merge --abort`,
	}
)

// history makes random lines of operations.
type history struct {
	random *rand.Rand
	n      int
}

func (h *history) line(operations []string, least, most int) (line string) {
	for range least + h.random.IntN(most-least+1) {
		h.n++
		line += fmt.Sprintf("sh -ec 'n=%d; %s' >/dev/null 2>&1 || true\n", h.n, operations[h.random.IntN(len(operations))])
	}
	return line + "true"
}

// For more: TEST_HISTORIES=500 go test ./internal/dev/e2e -run TestLandingChangesExactlyWhatItLists
func TestLandingChangesExactlyWhatItLists(t *testing.T) {
	t.Parallel()
	count, err := strconv.Atoi(os.Getenv("TEST_HISTORIES"))
	if err != nil {
		count = 12
	}
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := &history{random: rand.New(rand.NewPCG(uint64(seed), 0))}
			w := newWorld(t, "shared", "1\n2\n3\n4\n5\n6\n7\n", "dirty-tracked", "old\n")
			w.commit("Second", "user-0", "")
			w.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main")
			w.sh(h.line(usersOperations, 0, 4))
			var flags []string
			if seed%2 == 0 {
				w.sh(h.line(dirtyOperations, 1, 3))
				flags = []string{"--dirty"}
			}
			s := w.exec(h.line(sessionsOperations, 1, 3), flags...)
			for round := range 2 {
				w.sh(h.line(usersOperations, 0, 3))
				w.again(s, h.line(sessionsOperations, 0, 3))
				w.sh(h.line(usersOperations, 0, 2))
				w.checkLanding([]string{"merge", "merge --squash", "apply"}[(seed+round*h.random.IntN(3))%3], s)
			}
		})
	}
}

// filesOnDisk returns the content of the checkout's files, which all lie at its top.
func (w *world) filesOnDisk() map[string]string {
	files := map[string]string{}
	entries, err := os.ReadDir(w.dir)
	expect.NoError(w, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			files[entry.Name()] = "is " + w.read(entry.Name())
		}
	}
	return files
}

func (w *world) checkLanding(command string, s info) {
	s = w.show(s.Session)
	account := map[string]string{}
	for _, file := range s.ChangedFiles {
		account[file.Path] = file.Status
	}
	expect.Equal(w, "the patch", w.git("diff", "--find-renames", "--binary", s.Base, s.Head), strings.TrimSuffix(w.berth("diff", s.Session).want(0).stdout, "\n"))
	expect.Equal(w, "the account", w.git("diff", "--no-renames", "--name-only", s.Base, s.Head), strings.Join(slices.Sorted(maps.Keys(account)), "\n"))

	head, before := w.git("rev-parse", "HEAD"), w.filesOnDisk()
	result := w.berth(append(strings.Fields(command), "--json", s.Session)...)
	after := w.filesOnDisk()
	changed := strings.Fields(w.git("diff", "--no-renames", "--name-only", head, "HEAD"))
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
		if before[path] != after[path] {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	changed = slices.Compact(changed)
	if result.code == 5 {
		w.Log(command, result.stderr)
		expect.Equal(w, "changed by a conflict", strings.Join(changed, " "), "")
		return
	}
	var l landing
	result.want(0).decode(&l)
	var listed []string
	for _, file := range l.Files {
		listed = append(listed, file.Path)
		w.checkSource(file.Path, file.Source, account, l)
	}
	expect.Equal(w, "listed by "+command, strings.Join(listed, " "), strings.Join(changed, " "))
	for path, status := range account {
		if strings.HasPrefix(path, "own-") && status == "added" && l.Changed {
			expect.Equal(w, path+" after "+command, after[path], "is "+w.onBranch(s, path)+"\n")
		}
	}
}

// checkSource fails for a file that has landed without being in the account, or named as having come along.
func (w *world) checkSource(path, source string, account map[string]string, l landing) {
	switch source {
	case "uncommitted":
		expect.Equal(w, path+" was uncommitted", strings.HasPrefix(path, "dirty-") && len(l.BeganWith) > 0, true)
	case "upstream":
		expect.Equal(w, path+" is the upstream's", len(l.Upstream) > 0 && w.git("log", "--oneline", "@{upstream}", "--", path) != "", true)
	default: // a later landing also takes back what the session has dropped since the first
		expect.Equal(w, path+" is the session's", account[path] != "" || !strings.HasPrefix(path, "user-"), true)
	}
}
