package effect

import (
	"fmt"
	"strings"
	"testing"
)

// numbered repeats a text, with a new number in place of each #.
func numbered(text string, times int) string {
	var b strings.Builder
	for i := range times {
		b.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func TestLargeLinesAreReadWhole(t *testing.T) {
	for name, line := range map[string]string{
		"document":  "cat > a.go <<'EOF'\n" + numbered("func f#() { return `$(x)` + \"text\" }\n", 6000) + "EOF\n",
		"expanded":  "cat <<EOF | tee a.txt\n" + numbered("line # of $HOME, written on $(date)\n", 6000) + "EOF\n",
		"script":    "cat > a.sh <<'EOF'\n" + numbered("cp src/file#.txt build/out/file#.txt\n", 6000) + "EOF\nsh a.sh\n",
		"and":       numbered("go test ./pkg# -run TestIt && ", 500),
		"semicolon": numbered("cd dir#; cp a b; cd ..; ", 500),
		"pipe":      numbered("grep -v word# | ", 500),
		"exports":   numbered("export NAME#=$(cat file#) && ", 500),
		"appends":   numbered("echo '"+strings.Repeat("text ", 40)+"#' >> notes.txt\n", 1000),
		"words":     "rm " + numbered("build/out/file#.o ", 10000) + "; ",
		"loops":     "for a in {1..200}; do for b in {1..200}; do touch $a.$b; done; done; for c in {1..100000}; do echo $c; done; ",
	} {
		t.Run(name, func(t *testing.T) {
			if found := findings(Line(line+"git push", somewhere)); has(found, Unread) || !has(found, Remote) {
				t.Errorf("got %.300v, want the push at the end and nothing unread", found)
			}
		})
	}
}

func TestLinesPastTheBoundsAreUnread(t *testing.T) {
	for name, line := range map[string]string{
		"long":          "echo " + strings.Repeat("a", maxLine),
		"substitutions": strings.Repeat("echo $(", 200) + strings.Repeat(")", 200),
		"parentheses":   strings.Repeat("( ", 50000) + "ls" + strings.Repeat(" )", 50000),
		"wrappers":      strings.Repeat("env ", 200) + "ls",
		"doubling":      "a=text; " + strings.Repeat("a=$a$a; ", 60),
	} {
		t.Run(name, func(t *testing.T) {
			commands := Line(line, somewhere)
			checkWellFormed(t, name, commands)
			if !has(findings(commands), Unread) {
				t.Error("it is not Unread")
			}
		})
	}
}
