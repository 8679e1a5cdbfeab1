package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestAnInvalidByteSpoilsNoOtherTextOfThePrompt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "AGENTS.md", "Naïve rules.\ncaf\xe9\n", "sub/AGENTS.md", "\xff\xfeW\x00i\x00d\x00\xe9\x00")
	skill := w.berthHome + "/skills/soup/SKILL.md"
	w.write(w.berthHome+"/memories/USER.md", "likes crêpes\n§\ncaf\xe9", w.berthHome+"/skills/tea/SKILL.md", "---\ndescription: th\xe9\n---\n")
	w.write(skill, "---\n# caf\xe9\ndescription: Velouté.\n---\nAdd salt, caf\xe9.\n")
	model := w.serve(calling(scripted.Use("skill_manage", args{"action": "patch", "name": "soup", "old_string": "salt", "new_string": "crème"})))
	run := w.in("sub").berth("run", "the task").want(0)
	expect.Contains(t, lastRequest(model).System, "Naïve rules.", "Widé", "likes crêpes", "Velouté.")
	const cause = "it has a byte that is not UTF-8"
	expect.Contains(t, run.stderr, "AGENTS.md:2: "+cause, "USER.md:3: "+cause, "tea/SKILL.md: its name or description: "+cause)
	expect.Equal(t, "the patched skill", w.read(w.savedLocally("skills/soup/SKILL.md")), "---\n# caf\xe9\ndescription: Velouté.\n---\nAdd crème, caf\xe9.\n")
}
