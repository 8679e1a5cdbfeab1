package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// savedLocally returns the path of a file that the world's one repository has for itself.
func (w *world) savedLocally(name string) string {
	w.Helper()
	paths, _ := filepath.Glob(w.berthHome + "/repositories/*/" + name)
	if len(paths) != 1 {
		w.Fatalf("%s is at %q", name, paths)
	}
	return paths[0]
}

func (w *world) otherRepository() *world {
	w.sh("git clone --quiet . ../other")
	return w.in("../other")
}

func (w *world) systemPrompt() string {
	w.Helper()
	model := w.serve(scripted.Steps(scripted.Say("Done.")))
	w.berth("run", "a task").want(0)
	return lastRequest(model).System
}

func TestWhatAnUnattendedSessionSavesStaysWithItsRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "sub/a", "")
	const shared = "uses tabs\n§\nlikes tea"
	soup := w.berthHome + "/skills/soup/SKILL.md"
	w.write(w.berthHome+"/memories/USER.md", shared, soup, skillText("soup", "Add salt."))
	model := w.serve(calling(
		remembering("memory", "tests are slow"), creatingSkill("toast"),
		scripted.Use("memory", args{"target": "user", "action": "replace", "old_text": "tea", "content": "likes coffee"}),
		scripted.Use("memory", args{"target": "user", "action": "remove", "old_text": "tabs"}),
		scripted.Use("skill_manage", args{"action": "delete", "name": "soup"}),
		scripted.Use("skill_manage", args{"action": "patch", "name": "soup", "old_string": "All about", "new_string": "Nothing of"}),
	))
	run := w.berth("run", "the task").want(0)
	where := "saved: memory, add: tests are slow (for this repository only, in " + w.savedLocally("memories/MEMORY.md") + ")"
	expect.Contains(t, run.stderr, where, w.savedLocally("skills/toast"))
	expect.Contains(t, w.berth("show", "last").want(0).stdout, where)
	expect.Contains(t, w.berth("show", "--json", "last").want(0).stdout, `"scope":"repository"`)
	expect.Contains(t, toolResults(model)[4], "shared with other repositories")
	expect.Contains(t, w.doctor(0)["memory"], filepath.Dir(w.savedLocally("memories")))
	expect.Equal(t, "what is shared", w.read(w.berthHome+"/memories/USER.md")+w.read(soup), shared+skillText("soup", "Add salt."))

	w.git("worktree", "add", "--quiet", "../linked")
	for _, dir := range []string{"sub", "../linked"} {
		here := w.in(dir).systemPrompt()
		expect.Contains(t, here, "tests are slow", "likes coffee", "All about toast", "Nothing of soup")
		expect.Lacks(t, here, "likes tea", "uses tabs")
	}
	elsewhere := w.otherRepository().systemPrompt()
	expect.Contains(t, elsewhere, shared, "All about soup")
	expect.Lacks(t, elsewhere, "tests are slow", "coffee", "toast")
}

func TestOnlyAnAttendedSessionSharesWhatItSaves(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	var name string
	for _, flag := range []string{"--bg", "--json", "--dirty"} {
		name = "tea" + strings.TrimPrefix(flag, "-")
		model := w.serve(calling(remembering("memory", "note"+flag), creatingSkill(name)))
		_, _, finish := w.onTerminal("run", flag, "the task")
		finish(0)
		w.berth("wait", "last").want(0)
		if flag == "--dirty" {
			expect.Contains(t, lastRequest(model).System, "note--bg", "tea-bg", "note--json", "tea-json")
		}
	}
	expect.Equal(t, "the shared memory", w.read(w.berthHome+"/memories/MEMORY.md"), "note--dirty")
	elsewhere := w.otherRepository().systemPrompt()
	expect.Contains(t, elsewhere, "note--dirty", name)
	expect.Lacks(t, elsewhere, "-bg", "-json")
}
