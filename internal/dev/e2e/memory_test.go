package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func remembering(target, content string) scripted.Reply {
	return scripted.Use("memory", args{"target": target, "action": "add", "content": content})
}

func TestMemoryBeginsAsHermessAndLasts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	const theirs = "uses tabs\n§\nlikes tea"
	w.write(w.home+"/.hermes/memories/USER.md", theirs)
	w.configure("memory.memory_char_limit=20")
	model := w.serve(calling(
		scripted.Use("memory", args{"target": "user", "action": "replace", "old_text": "tea", "content": "likes coffee"}),
		remembering("memory", "tests are slow"), remembering("memory", "and they are flaky"), remembering("user", "has the key "+fakeToken()),
	))
	run := w.berth("run", "the task").want(0)
	expect.Contains(t, run.stderr, "saved: user, replace: likes coffee (was: likes tea)", "saved: memory, add: tests are slow")
	results := toolResults(model)
	expect.Contains(t, results[2], "the limit is 20", "tests are slow")
	expect.Contains(t, results[3], "holds a secret")
	expect.Equal(t, "Hermes's file", w.read(w.home+"/.hermes/memories/USER.md"), theirs)
	expect.Equal(t, "Berth's", w.read(w.savedLocally("memories/USER.md")), "likes coffee")
	first := model.Requests()[0].System
	expect.Contains(t, first, theirs)

	model = w.serve(scripted.Steps(scripted.Say("Done.")))
	w.berth("run", "-c", "more").want(0)
	expect.Equal(t, "the prompt of a resumed session", lastRequest(model).System, first)
	w.berth("run", "another task").want(0)
	expect.Contains(t, lastRequest(model).System, "likes coffee", "tests are slow")

	w.berth("run", "--set", "memory.user_profile_enabled=false", "-c", "more").want(0)
	expect.Lacks(t, lastRequest(model).System, "likes coffee")
	w.berth("run", "--set", "memory.user_profile_enabled=false", "--set", "memory.memory_enabled=false", "a third task").want(0)
	expect.Lacks(t, lastRequest(model).System+fmt.Sprint(lastRequest(model).Tools), "tests are slow", "memory")
}

func TestReplacingAnEntryWithOneThatIsThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.write(w.home+"/.hermes/memories/USER.md", "likes tea\n§\nlikes coffee")
	w.serve(calling(scripted.Use("memory", args{"target": "user", "action": "replace", "old_text": "tea", "content": "likes coffee"})))
	expect.Contains(t, w.berth("run", "the task").want(0).stderr, "saved: user, replace: likes coffee (was: likes tea)")
}

func TestSessionsAtOnceLoseNoMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.serve(func(r scripted.Request) scripted.Reply {
		return calling(remembering("memory", partOf(r)+" a"), remembering("memory", partOf(r)+" b"))(r)
	})
	var runs []*running
	for i := range 8 {
		runs = append(runs, w.spawn("run", fmt.Sprint("task", i)))
	}
	for _, run := range runs {
		run.wait().want(0)
	}
	expect.Equal(t, "entries", strings.Count(w.read(w.savedLocally("memories/MEMORY.md")), "task"), 16)
}

func TestWhoMaySave(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.write(w.berthHome+"/memories/USER.md", "uses tabs")
	w.settings("{memory: {write_approval: true}, skills: {write_approval: true}}")
	saves := []scripted.Reply{remembering("user", "likes tea"), creatingSkill("tea")}
	model := w.serveCast(cast{"top": calling(append(saves, delegating("below"))...), "below": calling(saves...)})
	run := w.berth("run", "top").want(0)
	expect.Contains(t, run.stderr, "memory user add: likes tea", "memory.write_approval is on", "skills.write_approval is on")
	child := lastOf(model, "below")
	expect.Contains(t, child.System, "uses tabs")
	expect.Contains(t, strings.Join(toldIn(child), " "), `unknown tool "memory"`, `unknown tool "skill_manage"`)
	expect.Equal(t, "memory", w.read(w.berthHome+"/memories/USER.md"), "uses tabs")
	expect.Equal(t, "a skill", w.exists(w.berthHome+"/skills/tea") || w.exists(w.berthHome+"/repositories"), false)
}
