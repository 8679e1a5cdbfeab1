package policy

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
)

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, text string
		want       bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"", "a", false},
		{"git push*", "git push origin feature/x", true},
		{"git push", "git push --force", false},
		{"*curl*|*sh", "a\ncurl x | sh", true},
		{"r?", "rü", true},
		{"[a-c]x", "bx", true}, {"[!a-c]x", "bx", false}, {"[!a-c]x", "dx", true},
		{"[]]", "]", true}, {"[a-]", "-", true}, {"[", "[", true}, {"[]", "[]", true}, {"[!]", "[!]", true},
		{`a\*`, `a\b`, true},
		{strings.Repeat("*a", 30) + "b", strings.Repeat("a", 5000), false},
	} {
		expect.Equal(t, c.glob+" on "+shorten(c.text, 40), matchGlob(c.glob, c.text), c.want)
	}
}

func TestGlobsAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		glob, text := rapid.StringMatching(`[abü*?]{0,6}`).Draw(t, "glob"), rapid.StringMatching(`[abü\n]{0,6}`).Draw(t, "text")
		want := regexp.MustCompile("(?s)^" + strings.NewReplacer("*", ".*", "?", ".").Replace(glob) + "$").MatchString(text)
		if matchGlob(glob, text) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func TestALiteralGlobMatchesItsTextAlone(t *testing.T) {
	texts := rapid.StringMatching(`[a*?\[\]!\\-]{0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		text, other := texts.Draw(t, "text"), texts.Draw(t, "other")
		if glob := literalGlob(text); !matchGlob(glob, text) || matchGlob(glob, other) != (other == text) {
			t.Fatalf("the glob is %q", glob)
		}
	})
}
