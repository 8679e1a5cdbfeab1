package summary

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestTheSubjectIsTheFirstSentenceThatSaysSomething(t *testing.T) {
	for answer, want := range map[string]string{
		"Fixed the rule for leap years.":                                     "Fixed the rule for leap years",
		"`IsLeap` now counts 2000. **The test passes.**":                     "`IsLeap` now counts 2000",
		"Done! All 12 tests pass. Added a retry, e.g. for a.go.":             "Added a retry, e.g. for a.go",
		"## Summary\n\n- **Parser:** keeps the last field\n- Tests":          "Parser: keeps the last field",
		"Perfect! Here's what I did:\n\n1. Renamed Of to Sum":                "Renamed Of to Sum",
		"```go\nfunc A() {}\n```\r\nfix(sum): add\r\n":                       "fix(sum): add",
		"修正しました。":                                                            "修正しました。",
		"a\x1b[2Jb\x00c\u202e":                                               "a[2Jbc",
		strings.Repeat("word ", 20):                                          strings.Repeat("word ", 12) + "word...",
		"I made the following changes:\n- Added a retry":                     "Added a retry",
		"The fix is complete.\n## Root cause\n**Fix:**\nA lock was missing.": "A lock was missing",
		"# Add a retry\nIt waits.":                                           "Add a retry",
		"✅ Done.":                                                            "Change a.go, b.go",
		"":                                                                   "Change a.go, b.go",
	} {
		subject, _, _ := strings.Cut(Commit{Answer: answer}.Message("id", []string{"a.go", "b.go"}), "\n")
		expect.Equal(t, answer, subject, want)
	}
}

func TestMessages(t *testing.T) {
	prose, code := strings.Repeat("word ", 16)+"end", "```\n"+strings.Repeat("code ", 16)+"\n```"
	for _, c := range []struct {
		commit Commit
		paths  []string
		want   string
	}{
		{Commit{Answer: "Added b."}, nil, "Added b"},
		{Commit{Answer: "Added b.\n" + prose + "\n" + code}, nil, "Added b\n\nAdded b.\n" + strings.Repeat("word ", 13) + "word\nword word end\n" + code},
		{Commit{Answer: "Added b.\n---\ndiff -u a b\n--- a"}, nil, "Added b\n\nAdded b.\n ---\n diff -u a b\n --- a"},
		{Commit{Subject: "Run a\nb"}, nil, "Run a\n\nRun a\nb"},
		{Commit{Note: "Cut short."}, []string{"a\nb"}, "Change one file\n\nCut short."},
		{Commit{}, strings.Fields(strings.Repeat("a/long/path ", 9)), "Change 9 files"},
	} {
		expect.Equal(t, "the message", c.commit.Message("id", c.paths), c.want+"\n\nBerth-Session: id")
	}
}

func TestASquashHasEveryMessageAndOneTrailer(t *testing.T) {
	got := Squashed("id", []string{"feat: add a\n", "Added b\n\nBerth-Session: id\n"})
	expect.Equal(t, "the message", got, "feat: add a\n\nAdded b\n\nBerth-Session: id")
}

func TestASquashKeepsTheTrailersThatAHookHasAdded(t *testing.T) {
	for _, trailers := range []string{"Berth-Session: id\nChange-Id: I1\n", "Change-Id: I1\nBerth-Session: id\n"} {
		expect.Equal(t, trailers, Squashed("id", []string{"Added b\n\n" + trailers}), "Added b\n\nChange-Id: I1\nBerth-Session: id")
	}
	expect.Equal(t, "a subject like a trailer", Squashed("id", []string{"Add a\n", "fix: b\n"}), "Add a\n\nfix: b\n\nBerth-Session: id")
}
