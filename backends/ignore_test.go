package backends_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/dev/expect"
)

// The tests of package change are here, since its own files are embedded in the program.

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

// undocumented matches where git's versions depart from its manual: "a**/b" and "**\/b".
var undocumented = regexp.MustCompile(`^[^*?[\\]*[^/!*?[\\]\*\*|\*\*\\/`)

func randomPattern(r *rand.Rand) string {
	pattern := pick(r, "", "", "", "!", "!", "/", "!/")
	for range 1 + r.IntN(4) {
		if r.IntN(4) > 0 {
			pattern += pick(r, "a", "b", "a", "b", "/", "/", "*", "*", "**", "**/", "/**", "?")
		} else {
			pattern += pick(r, "[ab]", "[!a]", "[^b]", "[a-c]", "[c-a]", "[]a]", "[a-]", "[[:upper:]]", "[[:space:]]", "[[:bad:]a]", "[![:bad:]]",
				"[a/]", "[!/]", "[", "]", `[\]]`, "[[:a]", `\`, `\*`, `\ `, `\/`, " ", "#", `\#`, `\!`, "-", "A", "B", "[A-B]", "[Aa]", "[A]", `\A`, "é", "\r", "***", ".")
		}
	}
	if undocumented.MatchString(pattern) {
		return randomPattern(r)
	}
	return pattern + pick(r, "", "", "", "/")
}

func TestIgnoreRulesAreGits(t *testing.T) {
	t.Parallel()
	top, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = top, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + top}
		output, err := cmd.Output()
		expect.NoError(t, err)
		return string(output)
	}
	git("init", "--quiet")
	for _, dir := range []string{"a/a/b", "a/a", "a/b", "a", "ab/a", "ab", ""} {
		expect.NoError(t, os.MkdirAll(filepath.Join(top, dir), 0o755))
		for _, name := range []string{"a", "b", "c", "aa", "ba", "Ab", "a b", "b ", "*", "]", "[", "#a", "!", "-", "é", ".a"} {
			_ = os.WriteFile(filepath.Join(top, dir, name), nil, 0o644) // some are folders
		}
	}
	for round := range 600 {
		ignoreCase := round%3 == 0
		var files [3]string
		for i := range files {
			for range r.IntN(3) {
				files[i] += randomPattern(r) + pick(r, "\n", "\n", "\r\n")
			}
		}
		for i, path := range []string{".git/exclude", ".gitignore", "a/.gitignore"} {
			expect.NoError(t, os.WriteFile(filepath.Join(top, path), []byte(files[i]), 0o644))
		}
		listed, err := change.Open(top, change.Options{Ignore: []byte(files[0]), IgnoreCase: ignoreCase}).List(t.Context(), nil)
		expect.NoError(t, err)
		var got []string
		for _, f := range listed {
			got = append(got, f.Path)
		}
		want := strings.FieldsFunc(git("-c", fmt.Sprint("core.ignoreCase=", ignoreCase), "-c", "core.excludesFile=.git/exclude", "ls-files", "-z", "--others", "--exclude-standard"),
			func(c rune) bool { return c == 0 })
		if diff := difference(got, want); diff != "" {
			t.Errorf("with the rules %q and ignoreCase %v: %.200s", files, ignoreCase, diff)
		}
	}
}

func difference[T comparable](got, want []T) string {
	extra := slices.DeleteFunc(slices.Clone(got), func(v T) bool { return slices.Contains(want, v) })
	missing := slices.DeleteFunc(slices.Clone(want), func(v T) bool { return slices.Contains(got, v) })
	if len(extra)+len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("extra %v, missing %v", extra, missing)
}
