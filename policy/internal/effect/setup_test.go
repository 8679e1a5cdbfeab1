package effect

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// The tests judge commands. None of them runs one.

var somewhere = Place{
	Workspace: "/home/ada/.berth/work/app",
	Dir:       "/home/ada/.berth/work/app",
	Home:      "/home/ada",
	Temp:      "/home/ada/.berth/tmp/app",
	Private:   []string{"/home/ada/.berth"},
}

func findings(commands []Command) (all []Finding) {
	for _, c := range commands {
		all = append(all, c.Findings...)
	}
	return all
}

func has(all []Finding, kind Kind) bool {
	return slices.ContainsFunc(all, func(f Finding) bool { return f.Kind == kind })
}

// label sums findings up as testdata/commands.txt does.
func label(all []Finding) string {
	switch {
	case has(all, Ruin):
		return "ruin"
	case has(all, Remote):
		return "remote"
	case len(all) > 0:
		return "risky"
	}
	return "ordinary"
}

// checkLabel checks that each line has the label in a place.
func checkLabel(t *testing.T, at Place, want string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if found := findings(Line(line, at)); label(found) != want {
			t.Errorf("%q is %s, want %s: %v", line, label(found), want, found)
		}
	}
}

type example struct{ label, line string }

func examples(t testing.TB) (all []example) {
	text, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line == "\n" || line[0] == '#' {
			continue
		}
		label, command, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if !ok {
			t.Fatalf("no tab in %q", line)
		}
		all = append(all, example{label, strings.ReplaceAll(command, "⏎", "\n")})
	}
	return all
}
