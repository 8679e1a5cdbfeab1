package effect

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// corpus returns the lines of the file that TEST_COMMANDS names, or else the labelled ones.
func corpus(t testing.TB) (lines []string) {
	name := os.Getenv("TEST_COMMANDS")
	if name == "" {
		for _, e := range examples(t) {
			lines = append(lines, e.line)
		}
		return lines
	}
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// TestCorpus prints each verdict and their shares under -v.
func TestCorpus(t *testing.T) {
	lines, counts := corpus(t), map[string]int{}
	for _, line := range lines {
		commands := Line(line, somewhere)
		checkWellFormed(t, line, commands)
		found := findings(commands)
		counts[label(found)]++
		if testing.Verbose() {
			_, _ = fmt.Fprintf(t.Output(), "%s\t%q\t%v\n", label(found), line, found)
		}
	}
	for _, name := range []string{"ordinary", "risky", "remote", "ruin"} {
		t.Logf("%s: %d of %d, %.1f%%", name, counts[name], len(lines), 100*float64(counts[name])/float64(len(lines)))
	}
}

// checkWellFormed checks what callers rely on, whatever the line is.
func checkWellFormed(t *testing.T, line string, commands []Command) {
	t.Helper()
	for _, c := range commands {
		if c.Text == "" || hasHole(c.Text+strings.Join(c.Spellings, "")) {
			t.Errorf("%q has a command that is spelled %q and %q", line, c.Text, c.Spellings)
		}
		for _, f := range c.Findings {
			if f.Kind < Opaque || f.Kind > Ruin || f.Reason == "" || hasHole(f.Reason) || len(f.Reason) > 3*maxReasonLen {
				t.Errorf("%q has the finding %d %q", line, f.Kind, f.Reason)
			}
		}
	}
}

func BenchmarkLine(b *testing.B) {
	lines := corpus(b)
	for b.Loop() {
		for _, line := range lines {
			Line(line, somewhere)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/1e3/float64(b.N*len(lines)), "µs/command")
}
