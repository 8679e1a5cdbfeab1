package skills

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestWaysToNameTheFolder(t *testing.T) {
	skill := Skill{Name: "tea", Dir: "/shelf/hot/brew"}
	for _, folder := range []string{
		"${HERMES_SKILL_DIR}", "$HERMES_SKILL_DIR", "${CLAUDE_SKILL_DIR}", "{baseDir}", "/shelf/hot/brew", "/box/tea",
		"~/.hermes/skills/tea", "~/.hermes/skills/hot/brew", "$HOME/.claude/skills/tea", "~/.hermes/skills/tea/tea", "$HERMES_HOME/skills/hot/tea",
		"${HERMES_HOME:-$HOME/.hermes}/skills/hot/tea", "${HERMES_HOME:-${HOME}/.hermes}/skills/hot/tea",
	} {
		line := `sh "` + folder + `/scripts/tea" now`
		expect.Equal(t, folder, skill.Shown(Main, line, "/box/tea"), `sh "/box/tea/scripts/tea" now`)
		expect.Equal(t, folder+" as saved", skill.Portable("", line, "/box/tea"), `sh "${HERMES_SKILL_DIR}/scripts/tea" now`)
		expect.Equal(t, folder+" in a script", skill.Portable("run.sh", line, "/box/tea")+skill.Shown("run.sh", line, "/box/tea"), line+line)
	}
	expect.Equal(t, "a sentence", skill.Shown(Main, "Go to ~/.hermes/skills/tea.", "/box/tea"), "Go to /box/tea.")
	const others = "~/.hermes/skills/teapot/a ~/.hermes/skills/soup/scripts/tea ~/.hermes/tea/a $HERMES_SKILL_DIRS {baseDir} ${baseDir}/a"
	expect.Equal(t, "other folders", skill.Shown(Main, others, "/box/tea"), others)
}
