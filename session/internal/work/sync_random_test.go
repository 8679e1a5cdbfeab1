package work_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/work"
)

// histories is the number of seeds that are tried.
const histories = 12

// A history is a user and a session that change files at random. No line is written twice, so a line can be followed from file to file.
type history struct {
	syncing
	random *rand.Rand
	words  int
	// landed has the added lines of the diff that a merge since the last sync has brought in.
	landed lineSet
}

func TestNoHistoryOfSyncsAndMergesLosesAnEditOrLandsOtherWork(t *testing.T) {
	for seed := range uint64(histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := &history{syncing: syncing{World: sessiontest.New(t), t: t}, random: rand.New(rand.NewPCG(seed, 1))}
			h.Git("rm", "a")
			for range 3 {
				h.Commit(h.word("file"), h.content("base"))
			}
			h.id = h.Exec("", "echo first >first").ID
			for range 2 {
				for range 1 + h.random.IntN(2) {
					h.change("session", h.Record(h.id).Worktree)
					h.changeAsUser()
					err := h.sync()
					h.mayConflict("sync", err)
					if err == nil {
						h.landed = nil
					}
				}
				h.change("session", h.Record(h.id).Worktree)
				if h.random.IntN(3) == 0 {
					h.changeAsUser()
				}
				h.merge()
			}
		})
	}
}

func (h *history) word(prefix string) string {
	h.words++
	return fmt.Sprint(prefix, "-", h.words)
}

func (h *history) content(author string) (text string) {
	for range 30 {
		text += h.word(author) + "\n"
	}
	return text
}

// change edits, renames, deletes or adds a file in a folder.
func (h *history) change(author, dir string) {
	files, err := filepath.Glob(dir + "/file-*")
	expect.NoError(h.t, err)
	kind, fresh := h.random.IntN(10), filepath.Join(dir, h.word("file"))
	if len(files) == 0 || kind == 0 {
		h.t.Log(author, "adds", filepath.Base(fresh))
		sessiontest.Write(h.t, dir, filepath.Base(fresh), h.content(author))
		return
	}
	file := files[h.random.IntN(len(files))]
	switch {
	case kind == 1:
		h.t.Log(author, "deletes", filepath.Base(file))
		expect.NoError(h.t, os.Remove(file))
	case kind == 2, kind < 6 && author == "session":
		h.t.Log(author, "renames", filepath.Base(file), filepath.Base(fresh))
		expect.NoError(h.t, os.Rename(file, fresh))
	default:
		h.t.Log(author, "edits", filepath.Base(file))
		text, err := os.ReadFile(file)
		expect.NoError(h.t, err)
		lines := strings.Fields(string(text))
		lines[h.random.IntN(len(lines))] = h.word(author)
		sessiontest.Write(h.t, dir, filepath.Base(file), strings.Join(lines, "\n")+"\n")
	}
}

func (h *history) changeAsUser() {
	for range 2 {
		h.change("user", h.Opener.Dir)
		line := []string{"git add --all", "git add --update", "git commit -qam Mine --allow-empty", "true", "true", "true"}[h.random.IntN(6)]
		h.t.Log(line)
		h.sh(line)
	}
}

func (h *history) mayConflict(what string, err error) {
	h.t.Helper()
	h.t.Log(what, err)
	if !errors.Is(err, git.ErrConflict) {
		expect.NoError(h.t, err)
	}
}

// A lineSet has the lines of some files, wherever they are.
type lineSet map[string]bool

func (h *history) lines(command string) lineSet {
	set := lineSet{}
	for line := range strings.FieldsSeq(h.sh(command + " || true")) {
		set[line] = true
	}
	return set
}

// without returns the lines that another set lacks.
func (s lineSet) without(other lineSet) lineSet {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(line string, _ bool) bool { return other[line] })
	return rest
}

func (s lineSet) String() string { return strings.Join(slices.Sorted(maps.Keys(s)), " ") }

// checkout returns the lines of the last commit, of the index and of the files.
func (h *history) checkout() map[string]lineSet {
	return map[string]lineSet{"commit": h.lines("git grep -h . HEAD"), "index": h.lines("git grep -h --cached ."), "files": h.lines("cat fi*")}
}

// merge lands the work. The commit, the index and the files must each change by the lines of the diff, or else nothing may change.
func (h *history) merge() {
	expect.NoError(h.t, h.with(func(taken *work.Session) error { return taken.CatchUp(h.t.Context()) }))
	plus, minus := lineSet{}, lineSet{}
	for line := range strings.FieldsSeq(h.diff()) {
		map[byte]lineSet{'+': plus, '-': minus}[line[0]][line[1:]] = true
	}
	before := h.checkout()
	err := h.land([]work.Landing{work.Merge, work.Squash}[h.random.IntN(2)])
	h.mayConflict("merge", err)
	var added, removed lineSet
	if err == nil {
		added = plus.without(minus).without(h.landed)
		removed = minus.without(plus)
		maps.Copy(removed, h.landed.without(plus))
		h.landed = plus.without(minus)
	}
	after := h.checkout()
	for place := range after {
		want := before[place].without(removed)
		maps.Copy(want, added)
		expect.Equal(h.t, "lines that are lost from the "+place, want.without(after[place]).String(), "")
		if place != "commit" { // where a file that the user has renamed without a sync keeps its lines
			maps.Copy(want, before[place])
		}
		expect.Equal(h.t, "lines that have come into the "+place, after[place].without(want).String(), "")
	}
	uncommitted := before["files"].without(before["commit"])
	for line := range uncommitted.without(after["files"]) {
		if strings.HasPrefix(line, "user") {
			h.t.Errorf("the uncommitted line %s is lost", line)
		}
	}
}
