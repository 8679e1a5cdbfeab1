package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func skillText(name, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: All about %[1]s.\n---\n%s\n", name, body)
}

func creatingSkill(name string) scripted.Reply {
	return scripted.Use("skill_manage", args{"action": "create", "name": name, "content": skillText(name, "Boil water.")})
}

func TestSkillsAreListedReadAndWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(calling(creatingSkill("tea")))
	expect.Contains(t, w.berth("run", "the task").want(0).stderr, "saved: skill tea, create: All about tea.")
	expect.Lacks(t, fmt.Sprint(lastRequest(model).Tools), "skill_view", "skills_list")

	theirs := w.home + "/.hermes/skills/kitchen/hot/soup/SKILL.md"
	w.write(theirs, skillText("soup", "Add salt."), w.home+"/more/toast/SKILL.md", skillText("toast", "Slice."), w.home+"/more/burnt/SKILL.md", "No front matter.")
	w.configure("skills.external_dirs=~/more")
	model = w.serve(calling(
		scripted.Use("skill_manage", args{"action": "patch", "name": "soup", "old_string": "salt", "new_string": "pepper"}),
		scripted.Use("skill_view", args{"name": "soup"}),
		scripted.Use("skill_manage", args{"action": "delete", "name": "toast"}),
		scripted.Use("skill_manage", args{"action": "delete", "name": "tea"}),
		scripted.Use("skills_list", args{}),
	))
	run := w.berth("run", "the task").want(0)
	expect.Contains(t, run.stderr, "burnt/SKILL.md: it does not begin with front matter", "saved: skill soup, patch", "saved: skill tea, delete")
	system, results := lastRequest(model).System, toolResults(model)
	expect.Contains(t, system, "- soup: All about soup.\n- tea: All about tea.\n- toast: All about toast.\n")
	expect.Lacks(t, system, "Boil", "burnt")
	expect.Equal(t, "the skill", results[1], skillText("soup", "Add pepper."))
	expect.Contains(t, results[2], "read-only")
	expect.Equal(t, "the list", results[4], "- soup: All about soup.\n- toast: All about toast.\n")
	expect.Equal(t, "Hermes's file", w.read(theirs), skillText("soup", "Add salt."))
	expect.Contains(t, w.doctor(0)["skills"], "warn", "burnt/SKILL.md")
}

// runningWhatItRead reads the skill, unless it has, and runs the line that follows "Run: ".
func runningWhatItRead(r scripted.Request) scripted.Reply {
	told := toldIn(r)
	if len(told) == 0 {
		return scripted.Use("skill_view", args{"name": "greet"})
	}
	if last := r.Messages[len(r.Messages)-1].Text; len(told) == 1 || strings.HasPrefix(last, "again") {
		return terminal(regexp.MustCompile(`Run: (.*)`).FindStringSubmatch(told[0])[1])
	}
	return scripted.Say(told[len(told)-1])
}

func (w *world) addGreetSkill() {
	dir := w.home + "/.hermes/skills/greet/"
	w.write(dir+"SKILL.md", skillText("greet", `Run: ${HERMES_SKILL_DIR}/scripts/greet.sh && sh ${HERMES_SKILL_DIR}/scripts/greet.sh`),
		dir+"scripts/greet.sh", "#!/bin/sh\ncat \"${0%/*}/../assets/word\"\nls -A \"${0%/*}/..\"\n", dir+"assets/word", "hello\n", dir+".env", "KEY=1\n")
	w.serve(runningWhatItRead)
}

func (w *world) wantGreeting(arguments ...string) {
	w.Helper()
	s := w.berth(append([]string{"run", "--json"}, arguments...)...).want(0).info()
	expect.Equal(w, "greetings in "+s.Answer, strings.Count(s.Answer, "hello"), 2)
	expect.Lacks(w, s.Answer, ".env")
	expect.Equal(w, "changes", s.changes(), "")
}

func TestASkillsScriptsRunOnEveryBackend(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", ""}, func(w *world) {
		w.addGreetSkill()
		w.wantGreeting("the task")
		w.wantGreeting("-c", "again")
	})
}

func TestASkillIsMendedAsItWasShown(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", ""}, func(w *world) {
		dir := w.home + "/.hermes/skills/polite/greet/"
		w.write(dir+"SKILL.md", skillText("greet", "Run: sh ~/.hermes/skills/polite/greet/hi.sh"), dir+"hi.sh", "echo hullo\n")
		model := w.serve(func(r scripted.Request) scripted.Reply {
			told := toldIn(r)
			if len(told) == 0 {
				return scripted.Use("skill_view", args{"name": "greet"})
			}
			command := regexp.MustCompile(`Run: (.*)`).FindStringSubmatch(told[0])[1]
			return []scripted.Reply{
				scripted.Use("skill_manage", args{"action": "write_file", "name": "greet", "file_path": "hi.sh"}),
				scripted.Use("skill_manage", args{"action": "patch", "name": "greet", "old_string": command, "new_string": command + " twice"}),
				scripted.Use("skill_manage", args{"action": "patch", "name": "greet", "file_path": "hi.sh", "old_string": "hullo", "new_string": "hello"}),
				terminal(command),
				scripted.Use("skill_manage", args{"action": "delete", "name": "greet"}),
				scripted.Say("Done."),
			}[len(told)-1]
		})
		w.berth("run", "the task").want(0)
		results := toolResults(model)
		expect.Contains(w, results[1], `needs "file_content"`)
		expect.Contains(w, results[2], "Done: patch greet.")
		expect.Contains(w, results[4], "hello")
		expect.Contains(w, results[5], "takes its place")
		expect.Equal(w, "Hermes's script", w.read(dir+"hi.sh"), "echo hullo\n")
	})
}

func TestASkillsScriptsRunBehindEachWall(t *testing.T) {
	t.Parallel()
	behindEachWall(t, (*world).addGreetSkill, func(w *world) { w.wantGreeting("the task") })
}

func TestASkillIsInASandboxThatIsMadeAnew(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.addGreetSkill()
	w.wantGreeting("the task")
	w.removeContainers()
	w.wantGreeting("-c", "again")
}
