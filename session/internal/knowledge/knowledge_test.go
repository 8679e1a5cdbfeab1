package knowledge_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session/internal/knowledge"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func writeSkill(t *testing.T, berthHome, name string) {
	sessiontest.Write(t, berthHome, "skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: Does it.\n---\nDo it.\n")
}

func newSnapshot(t *testing.T) (*knowledge.Snapshot, knowledge.Scope, string) {
	w := sessiontest.New(t)
	snapshot := &knowledge.Snapshot{Path: filepath.Join(t.TempDir(), "kept"), Mask: w.Book.Mask, Notify: func(text string) { t.Error(text) }}
	return snapshot, knowledge.NewScope(w.Settings, "/repo", true), w.Settings.Home
}

func TestThePromptStaysTheSameUntilItIsRenewed(t *testing.T) {
	t.Parallel()
	snapshot, scope, berthHome := newSnapshot(t)
	sessiontest.Write(t, berthHome, "memories/MEMORY.md", "the key is "+sessiontest.Secret)
	first := snapshot.Prompt(scope, true, false).String()
	expect.Contains(t, first, "the key is")
	expect.Lacks(t, first, sessiontest.Secret)

	sessiontest.Write(t, berthHome, "memories/MEMORY.md", "a later note")
	expect.Equal(t, "when resumed", snapshot.Prompt(scope, true, true).String(), first)
	snapshot.Renew()
	expect.Contains(t, snapshot.Prompt(scope, true, true).String(), "a later note")
}

func TestAResumedSessionLearnsOfTheFirstSkillOnly(t *testing.T) {
	t.Parallel()
	snapshot, scope, berthHome := newSnapshot(t)
	expect.Equal(t, "skills at first", snapshot.Prompt(scope, true, false).HasSkills(), false)
	writeSkill(t, berthHome, "greet")
	expect.Contains(t, snapshot.Prompt(scope, true, true).String(), "greet")
	writeSkill(t, berthHome, "wave")
	expect.Lacks(t, snapshot.Prompt(scope, true, true).String(), "wave")
	expect.Equal(t, "skills without the toolset", snapshot.Prompt(scope, false, true).HasSkills(), false)
}

func TestWhatAnUnattendedSessionSavesStaysWithItsRepository(t *testing.T) {
	t.Parallel()
	settings := sessiontest.Settings(t)
	_, err := knowledge.NewScope(settings, "/one", false).Memories()["user"].Write("", "likes tea")
	expect.NoError(t, err)
	for repo, want := range map[string]int{"/one": 1, "/two": 0} {
		entries, err := knowledge.NewScope(settings, repo, true).Memories()["user"].Read()
		expect.NoError(t, err)
		expect.Equal(t, "entries in "+repo, len(entries), want)
	}
}

func TestARelativeFolderOfSkillsIsNeverInTheRepository(t *testing.T) {
	t.Parallel()
	settings := sessiontest.Settings(t, "skills.external_dirs=[more]")
	others := knowledge.NewScope(settings, "/repo", true).Library().Others
	expect.Equal(t, "in Berth's home", slices.Contains(others, filepath.Join(settings.Home, "more")), true)
	for _, dir := range others {
		expect.Equal(t, dir+" is in a home", strings.HasPrefix(dir, settings.Home) || strings.HasPrefix(dir, settings.HermesHome), true)
	}
}
