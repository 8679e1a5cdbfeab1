package table

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestTheTableLoads(t *testing.T) {
	// Each section, parsed alone, must give what the whole table gives when it is read at once.
	whole := &Entry{}
	list, _ := files.ReadDir(".")
	for _, file := range list {
		text, _ := files.ReadFile(file.Name())
		if err := whole.read(string(text)); err != nil {
			t.Fatalf("%s: %v", file.Name(), err)
		}
	}
	if len(programs().sections) != len(whole.subs) || !slices.Equal(programs().patterns, whole.patterns) {
		t.Error("the index and the table have different programs")
	}
	for name, want := range whole.subs {
		want.parent = nil
		if !reflect.DeepEqual(Find(name), want) {
			t.Errorf("the section of %s lacks some of its lines", name)
		}
	}
	if Rewrites != 1<<(len(traitNames)-1) {
		t.Error("the traits and their names differ in number")
	}
}

func TestLookUps(t *testing.T) {
	for name, same := range map[string]string{"python3.12": "python", "vercel@latest": "vercel", "mkfs.xfs": "mkfs"} {
		if Find(name) == nil || Find(name) != Find(same) {
			t.Errorf("%s does not have the entry of %s", name, same)
		}
	}
	if Unknown() == nil || Variable("PAGER") == nil || GitSetting("alias.co") == nil || KnownScript("setup.py") == nil {
		t.Error("an entry is missing")
	}
	if Find("no-such-tool") != nil || Variable("COLOR") != nil || GitSetting("user.name") != nil || KnownScript("a.py") != nil {
		t.Error("an entry is found for a name that has none")
	}
}

func TestBadEntries(t *testing.T) {
	for text, want := range map[string]string{
		"tool read":                  "no colon",
		"tool: reed":                 "reed is no role or trait",
		"tool: +depe":                "+depe is no role or trait",
		"tool: Far(goes)":            "an effect is Kind(reason)",
		"tool: Remote(sends) read":   "comes last",
		"\t-o: write":                "an option of no program",
		"tool push: read":            "tool has no entry yet",
		"tool|other:\nother:":        "other is given twice",
		"tool:\n\t-a -b:\n\t-b: dir": "-b is given twice",
	} {
		if err := new(Entry).read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

const sample = `# A comment.

copy|
  cp: read* write +gnu
	-t --target: change -> read*
	-i: text?
	--arg: text name
	of=: write
pack: tree* +old
	-f: archive
build: name* +long
	-out: write
wrap: text command
cloud: text* +bare Remote(changes)
	--zone: text
	--dry-run: +report
	--noop: +harmless
cloud list|get-*: name*
`

// summary shows a call as its uses and then its effects.
func summary(c Call) string {
	var parts []string
	for _, u := range slices.Concat(c.Options, c.Operands) {
		parts = append(parts, fmt.Sprintf("%s:%s", u.Role, u.Value))
	}
	for _, e := range c.Effects {
		parts = append(parts, Kinds[e.Kind])
	}
	return strings.Join(parts, " ")
}

func TestMatch(t *testing.T) {
	var root Entry
	if err := root.read(sample); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"copy a b c":              "read:a read:b write:c",
		"cp a -t d b":             "change:d read:a read:b",
		"cp -vtd a":               "change:d read:a",
		"cp --tar=d a":            "change:d read:a",
		"cp -- -t a":              "read:-t write:a",
		"cp -i a b":               "read:a write:b",
		"cp -i.bak a b":           "text:.bak read:a write:b",
		"cp --arg k v of=x":       "text:k name:v write:x",
		"cp --other=x a b":        "name:x read:a write:b",
		"cp -t":                   "",
		"pack cf a.tar b":         "archive:a.tar tree:b",
		"build --out x -output":   "write:x",
		"wrap 5 rm -t x":          "text:5 command:rm",
		"cloud":                   "",
		"cloud --help":            "",
		"cloud drop --help":       "text:drop Remote",
		"cloud --zone z get-vm a": "text:z name:a",
		"cloud drop list":         "text:drop text:list Remote",
		"cloud x --dry-run":       "text:x",
		"cloud x --dry-run=false": "text:x Remote",
		"cloud x --noop":          "",
	} {
		words := strings.Fields(line)
		if got := summary(root.sub(words[0]).Match(words[1:])); got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
}
