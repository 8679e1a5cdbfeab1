// Demo takes a small repository from a failing test to a merged fix, with the
// berth program that its argument names. Only the model is scripted.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
	"github.com/berth/berth/internal/shell"
)

var project = map[string]string{
	"go.mod": "module example.com/leap\n\ngo 1.21\n",
	"leap.go": `package leap

// IsLeap reports whether a year has 366 days.
func IsLeap(year int) bool {
	return year%4 == 0 && year%100 != 0
}
`,
	"leap_test.go": `package leap

import "testing"

func TestIsLeap(t *testing.T) {
	for year, want := range map[int]bool{1900: false, 2000: true, 2023: false, 2024: true} {
		if got := IsLeap(year); got != want {
			t.Errorf("IsLeap(%d) = %v, want %v", year, got, want)
		}
	}
}
`,
}

func script(request scripted.Request) scripted.Reply {
	test := map[string]any{"command": "go test ./..."}
	steps := []scripted.Reply{
		saying("First I'll see how the test fails.", "terminal", test),
		scripted.Use("read_file", map[string]any{"path": "leap.go"}),
		saying("The rule for years that 400 divides is missing.", "patch", map[string]any{
			"path": "leap.go", "old_string": "year%100 != 0", "new_string": "(year%100 != 0 || year%400 == 0)",
		}),
		scripted.Use("terminal", test),
	}
	if step := request.Step(); step < len(steps) {
		return steps[step]
	}
	if result := request.Messages[len(request.Messages)-1].Text; !strings.HasSuffix(result, "[exit code 0]") {
		return scripted.Reply{Status: 400, Text: "the script expected the test to pass in the sandbox: " + result}
	}
	return scripted.Say("`IsLeap` now counts years that 400 divides, such as 2000. **The test passes.**")
}

func saying(text, tool string, args map[string]any) scripted.Reply {
	reply := scripted.Use(tool, args)
	reply.Text = text
	return reply
}

func main() {
	run := demo
	file := flag.String("picture", "", "draw the session as a chat into this SVG file")
	if flag.Parse(); *file != "" {
		run = func(program string) error { return picture(program, *file) }
	}
	if err := run(flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo(program string) error {
	s, err := stage.New(program, project)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Serve(scripted.New(script))
	fmt.Println("The model in this demo is scripted. The loop, the sandbox, git and the test are real.")
	if s.Run("berth", "exec", "--set", "terminal.confine=require", "true") != nil {
		fmt.Println("bubblewrap cannot run here, so the demo sets terminal.confine: off. Install it to confine commands.")
		s.Set("BERTH_TERMINAL_CONFINE=off")
	}

	if show(s, "A repository with a failing test:", "go", "test", "./...") == nil {
		return errors.New("the test should have failed")
	}
	for _, step := range [][]string{
		{"The model works on its own copy:", "berth", "run", "fix the failing test"},
		{"The checkout is untouched:", "git", "status", "--short", "--branch"},
		{"The work is on a branch:", "berth", "diff", "last"},
		{"You bring it in:", "berth", "merge", "last"},
		{"The test passes:", "go", "test", "./..."},
	} {
		if err := show(s, step[0], step[1], step[2:]...); err != nil {
			return err
		}
	}
	return nil
}

func show(s *stage.Stage, caption, name string, args ...string) error {
	fmt.Printf("\n# %s\n$ %s %s\n", caption, name, shell.Quote(args...))
	cmd := s.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	return cmd.Run()
}
