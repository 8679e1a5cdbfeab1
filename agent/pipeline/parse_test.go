package pipeline

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/berth/berth/internal/dev/expect"
)

var names = Names{Backends: []string{"local", "docker"}, Toolsets: []string{"file", "terminal"}, Tools: []string{"terminal", "patch"}}

func parse(t testing.TB, text string) *Pipeline {
	t.Helper()
	p, err := Parse("p.yaml", []byte(text), names)
	expect.NoError(t, err)
	return p
}

func TestEachMistakeHasItsLine(t *testing.T) {
	const a = "steps:\n  - id: a\n    task: x\n"
	for text, want := range map[string]string{
		"":                                   "p.yaml is empty",
		"# nothing\nsteps: []":               "p.yaml:2: there are no steps",
		"- id: a":                            "p.yaml:1: the file must be a mapping",
		"step:\n  - id: a":                   `p.yaml:1: unknown key "step"`,
		"steps:\n  id: a":                    "p.yaml:2: steps must be a list",
		"steps:\n\t- id: a":                  "p.yaml:2: not valid YAML: the line is indented with a tab",
		"```yaml\n" + a + "```":              "p.yaml:1: not valid YAML: this is a Markdown fence",
		"steps: [{id: a, run: echo\u00a0x}]": "p.yaml:1: run has a no-break space",
		"steps:\n  - a":                      "p.yaml:2: a step must be a mapping",
		"steps:\n  - task: x":                "p.yaml:2: a step needs an id",
		"steps:\n  - id: a":                  "p.yaml:2: the step a needs either",
		"steps: [{id: a b, run: x}]":         "p.yaml:1: an id may have only",
		a + "    run: y":                     "p.yaml:2: the step a needs either",
		a + "    task: y":                    `p.yaml:4: the key "task" is there twice, first on line 3`,
		a + "    need:\n      - b":           `p.yaml:4: unknown key "need"`,
		a + "    needs:\n      - b":          `p.yaml:5: there is no step "b"`,
		a + "    needs: a":                   "p.yaml:4: the needs form a cycle: a needs a",
		a + "    needs: c\n  - {id: b, run: x, needs: a}\n  - {id: c, run: x, needs: b}": "p.yaml:5: the needs form a cycle: a needs c needs b needs a",
		a + "  - {id: a, run: x}":                                           "p.yaml:4: the id a is there twice, first on line 2",
		a + "    backend: dokcer":                                           `p.yaml:4: there is no backend "dokcer"`,
		a + "    toolsets: [file, files]":                                   `p.yaml:4: there is no toolset "files"`,
		a + "    tool_limits:\n      term: 1":                               `p.yaml:5: unknown key "term"`,
		a + "    tool_limits: {patch: -1}":                                  "p.yaml:4: patch must be a whole number",
		a + "    max_turns: many":                                           "p.yaml:4: max_turns must be a whole number",
		a + "    for_each: a, b":                                            "p.yaml:4: for_each must be a list",
		a + "    for_each: []":                                              "p.yaml:4: for_each must have",
		a + "    for_each: ['{{item}}']":                                    "p.yaml:4: {{item}} has a value only",
		a + "    verify: ''":                                                "p.yaml:4: verify is empty",
		a + "    verify: {{item}}":                                          "p.yaml:4: verify must be text",
		a + "    verify: echo 'x":                                           "p.yaml:4: verify is not a shell line",
		a + "    verify: test {{item}}":                                     "p.yaml:4: {{item}} has a value only",
		a + "    verify: test {{inputs.x}}":                                 `p.yaml:4: there is no input "x"`,
		a + "    verify: test {{input.x}}":                                  "p.yaml:4: {{input.x}} is none of",
		a + "    verify: test {{steps.a.text}}":                             "p.yaml:4: {{steps.a.text}} is none of",
		a + "  - id: b\n    task: |\n      one\n      {{ steps.a.answer }}": "p.yaml:7: b uses the answer of a, but does not wait",
		a + "---\nsteps: []":                                                "p.yaml:4: a second document",
	} {
		_, err := Parse("p.yaml", []byte(text), names)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "\nhint: ") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := Parse("p.yaml", []byte("steps:\n  - {id: a, task: x, needs: [b]}\n  - {id: c, run: x, colour: red}\n"), names)
	expect.Contains(t, err.Error(), "p.yaml:2: there is no step", "\np.yaml:3: unknown key")
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	const text = "---\ninputs: pkg # one\nsteps:\n  - &first\n    id: é-1\n    task: Look at {{ inputs.pkg }}.\n    max_turns: \"5\"\n    needs:\n  - <<: *first\n    id: 2\n    needs: é-1\n---\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), string(wide), "# caf\xe9\n" + text} {
		second := parse(t, text).Steps[1]
		expect.Equal(t, "the second step", second.ID+" "+second.Needs[0]+" "+second.task.references[0].name, "2 é-1 inputs.pkg")
		expect.Equal(t, "max_turns", second.MaxTurns, 5)
	}
}

func TestAnInvalidByteInAValueIsNamed(t *testing.T) {
	_, err := Parse("p.yaml", []byte("steps:\n  - {id: a, task: caf\xe9}\n"), names)
	expect.Contains(t, err.Error(), "p.yaml:2: it has a byte that is not UTF-8")
}

func TestInputs(t *testing.T) {
	p := parse(t, "inputs: [a]\nsteps: [{id: s, run: x}]")
	expect.NoError(t, p.CheckInputs(map[string]string{"a": ""}))
	expect.Contains(t, p.CheckInputs(nil).Error(), "--input a=VALUE")
	expect.Contains(t, p.CheckInputs(map[string]string{"a": "1", "b": "2"}).Error(), `no input "b"`)
}

func FuzzParse(f *testing.F) {
	f.Add("inputs: [a]\nsteps:\n  - &s {id: s, run: 'x \"{{inputs.a}}\"'}\n  - {<<: *s, id: t, needs: [s], for_each: '{{steps.s.answer}}'}")
	f.Add("steps: &a [*a, {<<: *a}]")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := Parse("p.yaml", []byte(text), names); err == nil {
			_, err = p.Run(t.Context(), &fake{}, nil)
			expect.NoError(t, err)
		}
	})
}
