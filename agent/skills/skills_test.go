package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func text(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nSteps.\n", name, description)
}

// shelf is a library in a folder of its own, with the folders own and other.
type shelf struct {
	Library
	t   *testing.T
	top string
}

// newShelf takes a path, its content, a path, and so on. A content that begins with -> is a link.
func newShelf(t *testing.T, files ...string) shelf {
	top := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(top, files[i])
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, ok := strings.CutPrefix(files[i+1], "->"); ok {
			expect.NoError(t, os.Symlink(filepath.Join(top, target), name))
		} else {
			expect.NoError(t, os.WriteFile(name, []byte(files[i+1]), 0o600))
		}
	}
	return shelf{Library{Own: top + "/own", Others: []string{top + "/other", top + "/missing"}, System: "linux"}, t, top}
}

func (s shelf) index() string {
	found, problems := s.List()
	return Index(found, 1000) + strings.ReplaceAll(fmt.Sprint(problems), s.top, "")
}

func (s shelf) read(name string) string {
	s.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.top, name))
	expect.Equal(s.t, "files named "+name, len(paths), 1)
	content, err := os.ReadFile(paths[0])
	expect.NoError(s.t, err)
	return string(content)
}

func TestSkillsAreFoundAtAnyDepth(t *testing.T) {
	s := newShelf(t,
		"own/a/SKILL.md", text("a", "own"),
		"own/a/inner/SKILL.md", text("inner", "nested"),
		"own/a/references/x/SKILL.md", text("reference", "no"),
		"own/.old/x/SKILL.md", text("hidden", "no"),
		"own/circle", "->own",
		"own/linked", "->elsewhere",
		"elsewhere/SKILL.md", text("c", "linked"),
		"other/a/SKILL.md", text("a", "other"),
		"other/scripts/2/3/4/folder/SKILL.md", text("b", "deep"),
		"other/off/SKILL.md", text("off", "no"),
		"other/mac/SKILL.md", text("mac", "no\nplatforms: [macos]"),
		"other/both/SKILL.md", text("both", "yes\nplatforms: [macOS, Linux]"),
	)
	s.Disabled = []string{"off"}
	expect.Equal(t, "skills", s.index(), "- a: own\n- b: deep\n- both: yes\n- c: linked\n- inner: nested\n[]")
	skill, err := s.Find("4/folder")
	expect.NoError(t, err)
	expect.Equal(t, "by its folder", skill.Name, "b")
}

func TestFrontMatter(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff\r\n--- \r\nname: a\r\ndescription: >\r\n  one\r\n  two\r\n---": "- a: one two\n",
		"---\ndescription: 'no name'\nmetadata: {a: [1]}\n---\n":               "- folder: no name\n",
		text("a", `Use when: it "fits"`):                                       `- a: Use when: it "fits"`,
		"---\nname:\u00a0a\ndescription:\u00a0b\n---\n":                        "- a: b\n",
		text("2048", "12"): "- 2048: 12\n",

		"":                           "folder/SKILL.md: it has no front matter",
		"# A title\n":                "does not begin with front matter",
		"---\nname: a\n":             "it has no front matter that ends",
		"---\nname: a\n---\n":        "has no description",
		text("a", "[unclosed"):       "yaml: line",
		text("[a", "b"):              "yaml: line",
		text("a", "{b: c}"):          "line 3: cannot unmarshal",
		text("../up", "b"):           `the name "../up"`,
		text("a", "b\x00"):           "not a text file",
		strings.Repeat("a", 1<<20+1): "larger than",
	} {
		expect.Contains(t, newShelf(t, "own/folder/SKILL.md", content).index(), want)
	}
}

func TestTheIndexKeepsToItsRoom(t *testing.T) {
	var many []Skill
	for i := range 100 {
		many = append(many, Skill{Name: fmt.Sprint("skill-", i), Description: strings.Repeat("a", 1000)})
	}
	for room, last := range map[int]string{20_000: "skill-99: aaa", 2000: "- and 78 more"} {
		index := Index(many, room)
		expect.Contains(t, index, last)
		expect.Equal(t, "it is too long", len(index) > room+200, false)
	}
}

func TestNothingOutsideASkillIsRead(t *testing.T) {
	s := newShelf(t, "key", "private", "main.md", text("a", "b"), "other/a/SKILL.md", "->main.md", "other/a/run", "#!/bin/sh\n",
		"other/a/.env", "private", "other/a/env", "->other/a/.env", "other/a/key", "->key", "other/a/top", "->.", "other/a/same", "->other/a/run")
	expect.NoError(t, syscall.Mkfifo(s.top+"/other/a/pipe", 0o600))
	skill, err := s.Find("a")
	expect.NoError(t, err)
	for _, name := range []string{"../../key", s.top + "/key", "key", "top/key", ".env", "env", "pipe"} {
		_, err := skill.Text(name)
		expect.Equal(t, "a refusal of "+name, err != nil, true)
	}
	files, left, err := skill.Files()
	expect.NoError(t, err)
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprint(file.Path, " ", file.Executable))
	}
	expect.Equal(t, "files", fmt.Sprint(names, left), "[SKILL.md false run true same true] [env key pipe top]")
}

func to(content string) func(string) (string, error) {
	return func(string) (string, error) { return content, nil }
}

func TestWritesKeepWhatTheyReplace(t *testing.T) {
	s := newShelf(t, "other/b/SKILL.md", text("b", "theirs"), "other/b/scripts/run", "#!/bin/sh\n")
	must := func(_ Skill, err error) { t.Helper(); expect.NoError(t, err) }
	must(s.Create("a", "tools", text("a", "first")))
	must(s.Write("a", "", to(text("a", "second"))))
	must(s.Write("a", "references/x.md", to("x")))
	must(s.Write("b", "", to(text("b", "ours"))))
	expect.Equal(t, "skills", s.index(), "- a: second\n- b: ours\n[]")
	expect.Equal(t, "the original", s.read("other/b/SKILL.md"), text("b", "theirs"))
	expect.Equal(t, "the copy's script", s.read("own/b/scripts/run"), "#!/bin/sh\n")
	expect.Equal(t, "the old text", s.read("own/.old/a/*/SKILL.md"), text("a", "first"))

	must(s.Remove("a", "references/x.md"))
	must(s.Remove("b", ""))
	expect.Equal(t, "skills", s.index(), "- a: second\n- b: theirs\n[]")
	expect.Equal(t, "what was removed", s.read("own/.old/a/*/references/x.md")+s.read("own/.old/b/*/scripts/run"), "x#!/bin/sh\n")
}

func TestASkillIsNotRemovedWithAnother(t *testing.T) {
	s := newShelf(t, "own/a/SKILL.md", text("a", "outer"), "own/a/b/SKILL.md", text("b", "inner"))
	for _, file := range []string{"", "b"} {
		_, err := s.Remove("a", file)
		expect.Contains(t, fmt.Sprint(err), "the skill b is inside it")
	}
	expect.Equal(t, "skills", s.index(), "- a: outer\n- b: inner\n[]")
}

func TestSlipsInFrontMatter(t *testing.T) {
	s := newShelf(t,
		"own/a/SKILL.md", text("a", "Use when: it rains\n  or: snows"),
		"own/b/SKILL.md", text("b", ">\n  folded\n  text\nargument-hint: [file] [mode]"),
		"own/c/SKILL.md", text("c", "first\ndescription: last"),
		"own/d/SKILL.md", text("d", "not: here\nplatforms:\n- macos"),
	)
	expect.Equal(t, "skills", s.index(), "- a: Use when: it rains or: snows\n- b: folded text\n- c: last\n[]")
}

func TestWritesThatAreRefused(t *testing.T) {
	s := newShelf(t, "own/a/SKILL.md", text("a", "own"), "own/a/out", "->other/b", "own/c", "->other/c", "own/away", "->other",
		"other/b/SKILL.md", text("b", "theirs"), "other/c/SKILL.md", text("c", "linked"))
	before := s.index()
	refused := func(_ Skill, err error) func(string) {
		return func(says string) { t.Helper(); expect.Contains(t, fmt.Sprint(err), says) }
	}
	refused(s.Create("../x", "", text("x", "y")))("lower-case")
	refused(s.Create("x", "..", text("x", "y")))("lower-case")
	refused(s.Create("x", "away", text("x", "y")))("in the way")
	refused(s.Create("x", "", text("y", "y")))("must be x")
	refused(s.Create("x", "", "Steps."))("would be broken")
	refused(s.Create("b", "", text("b", "y")))("exists")
	refused(s.Write("x", "", to("")))("no skill")
	refused(s.Write("a", "./SKILL.md", to("Steps.")))("would be broken")
	refused(s.Write("a", "../b", to("x")))("not a path inside")
	refused(s.Write("a", "out/new", to("x")))("links out")
	refused(s.Write("c", "", to(text("c", "y"))))("in the way")
	refused(s.Remove("a", "SKILL.md"))("needs its")
	refused(s.Remove("a", "."))("not a path inside")
	refused(s.Remove("a", "out/SKILL.md"))("read-only")
	refused(s.Remove("b", ""))("read-only")
	refused(s.Remove("c", ""))("read-only")
	expect.Equal(t, "skills", s.index(), before)

	s.Own = s.top + "/own/away"
	refused(s.Create("x", "", text("x", "y")))("read-only")
}
