package tools_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/policy"
)

// memory is a sandbox of one file and one command's result. The end-to-end tests use a real one.
type memory struct {
	tools.Sandbox
	file    string
	process tools.Process
	timeout time.Duration
}

func (m *memory) Run(_ context.Context, _, _ string, timeout time.Duration, _ bool) (tools.Process, error) {
	m.timeout = timeout
	return m.process, nil
}

func (m *memory) Read(_ context.Context, _ string, line, lines, bytes int) (tools.Excerpt, error) {
	e, taken := tools.Excerpt{Size: int64(len(m.file))}, 0
	for text := range strings.Lines(m.file) {
		switch {
		case e.Skipped < line-1:
			e.Skipped++
		case lines > 0 && taken == lines:
			e.More = true
		default:
			e.Data, taken = append(e.Data, text...), taken+1
		}
	}
	if len(e.Data) > bytes {
		e.Data, e.More = e.Data[:bytes], true
	}
	return e, nil
}

func (m *memory) Write(_ context.Context, _ string, content []byte) error {
	m.file = string(content)
	return nil
}

type args = map[string]any

func (m *memory) call(t *testing.T, name string, arguments any) tools.Result {
	t.Helper()
	return call(t, tools.New(tools.Options{Sandbox: m, Toolsets: tools.Toolsets(), Timeout: time.Minute}), name, arguments)
}

// call takes the arguments as text, or as a value to encode.
func call(t *testing.T, set tools.Set, name string, arguments any) tools.Result {
	t.Helper()
	text, isText := arguments.(string)
	if !isText {
		data, _ := json.Marshal(arguments)
		text = string(data)
	}
	action, err := set.Prepare(model.Call{Name: name, Arguments: text})
	if err != nil {
		return tools.Failure(err)
	}
	result := action.Run(t.Context())
	if !utf8.ValidString(result.Text) || len(result.Text) > 50_000 {
		t.Errorf("%s returned %d bytes, valid: %t", name, len(result.Text), utf8.ValidString(result.Text))
	}
	return result
}

func TestBadArgumentsAreExplained(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, arguments, cause string }{
		{"shell", `{}`, "the tools are terminal, process"},
		{"terminal", `{"command": "ec`, "not valid JSON"},
		{"terminal", `{"command": "a"}{"command": "b"}`, "not valid JSON"},
		{"terminal", `["ls"]`, "expected a JSON object"},
		{"terminal", ``, `"command" is required`},
		{"terminal", `{"command": null}`, `"command" is required`},
		{"terminal", `{"command": " "}`, `"command" is empty`},
		{"terminal", `{"command": ["ls"]}`, "type string"},
		{"terminal", `{"command": "ls", "timeout": -1}`, "not negative"},
		{"terminal", `{"command": "ls", "timeout": "NaN"}`, "not negative"},
		{"terminal", `{"command": "ls", "background": "soon"}`, "type boolean"},
		{"process", `{"action": "pause"}`, "one of list, poll"},
		{"process", `{"action": "poll", "session_id": "mine"}`, "such as proc_1"},
		{"read_file", `{"path": ""}`, `"path" is empty`},
		{"write_file", `{"path": "a"}`, `"content" is required`},
		{"patch", `{"path": "a", "old_string": "", "new_string": "b"}`, "use write_file"},
		{"patch", `{"path": "a", "old_string": "b"}`, `"new_string" is required`},
		{"patch", `{"path": "a", "old_string": "b", "edits": [{"old_string": "b", "new_string": "c"}]}`, "either"},
		{"patch", `{"path": "a", "old_string": "b", "new_string": "b"}`, "the same"},
		{"patch", `{"path": "a", "old_string": "b\r\n", "new_string": "b\n"}`, "line endings"},
		{"search_files", `{"pattern": "a", "target": "all"}`, "one of content, files"},
		{"todo", `{"todos": "plan"}`, "type array"},
		{"todo", `{"todos": [{"id": 1}]}`, `"content" is required`},
	} {
		result := call(t, tools.New(tools.Options{Toolsets: tools.Toolsets()}), c.tool, c.arguments)
		expect.Equal(t, c.arguments+" failed", result.Failed, true)
		expect.Contains(t, result.Text, c.cause)
	}
}

func TestPlainMeaningIsAccepted(t *testing.T) {
	t.Parallel()
	m := &memory{}
	for arguments, timeout := range map[string]time.Duration{
		`"other": 1`: time.Minute, `"timeout": ""`: time.Minute, `"timeout": "5"`: 5 * time.Second,
		`"timeout": 0.2`: time.Second, `"timeout": 1e30`: time.Hour, `"background": "true"`: 0,
	} {
		expect.Equal(t, arguments+" failed", m.call(t, "terminal", `{"command": "ls", `+arguments+`}`).Failed, false)
		expect.Equal(t, "the timeout for "+arguments, m.timeout, timeout)
	}
	m.call(t, "write_file", `{"path": "VERSION", "content": 1.10}`)
	expect.Equal(t, "a number as text", m.file, "1.10")
}

func TestOutputIsPlainText(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B":                   "red",
		"10%\r50%\r\x1b[Kdone\r\nnext":                 "done\nnext",
		"\x1b]0;title\aa\x1b]8;;link\x1b\\b":           "ab",
		"\x1b]0;never ends\nnext":                      "\nnext",
		"-\b\\\bé\bok\a":                               "ok",
		"a\x00\x01\xff\xfeb\u009bc\td\xc3":             "a\ufffdb\ufffdc\td\ufffd",
		"\x1b[?25lhidden cursor\x1b[?25h, cut off\x1b": "hidden cursor, cut off",
	} {
		expect.Equal(t, "the text", tools.Process{Head: []byte(raw)}.Result().Text, want+"\n[exit code 0]")
	}
}

func TestLongOutputKeepsHeadAndTail(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("世界", 20_000)
	for _, p := range []tools.Process{
		{Head: []byte("first" + filler + "last")},
		{Head: []byte("first" + filler + "\xe4"), Tail: []byte("\x8c" + filler + "last"), Omitted: 1 << 30},
		{Head: []byte("first"), Tail: []byte("last"), Omitted: 1},
	} {
		text := (&memory{process: p}).call(t, "terminal", args{"command": "noisy"}).Text
		expect.Equal(t, "the head", text[:5], "first")
		expect.Contains(t, text, "bytes cut from the middle", "last\n[exit code 0]")
	}
}

func TestReadFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file          string
		offset, limit int
		want          string
	}{
		{"", 0, 0, "[the file is empty]"},
		{"\ufeffa\r\nb", 0, 0, "1|a\n2|b\n"},
		{"a\nb\nc\n", 2, 1, "2|b\n[cut here: more lines follow, in a file of 6 bytes; go on with offset 3]"},
		{"a\nb\n", 5, 0, "[the file has only 2 lines]"},
		{"caf\xe9\n", 0, 0, "1|caf\ufffd\n[line 1 has a byte that is not UTF-8"},
		{"\xff\xfea\x00\n\x00\xe9\x00", 2, 0, "2|é\n"},
		{"\x7fELF\x00\x00", 0, 0, "binary file of 6 bytes"},
		{"\xff\xfe\x00\x00\x01\x00", 0, 0, "binary file of 6 bytes"},
		{strings.Repeat("é", 1<<20), 0, 0, "é [... the rest of this line is cut]\n[cut here"},
		{strings.Repeat(strings.Repeat("x", 999)+"\n", 1000), 0, 0, "go on with offset 49]"},
	} {
		expect.Contains(t, (&memory{file: c.file}).call(t, "read_file", args{"path": "f", "offset": c.offset, "limit": c.limit}).Text, c.want)
	}
}

func TestALongLineThatIsCutWithinALetterIsStillUTF8(t *testing.T) {
	t.Parallel()
	m := &memory{file: "a" + strings.Repeat("世", 1<<20)}
	expect.Lacks(t, m.call(t, "read_file", args{"path": "f"}).Text, "not UTF-8", "\ufffd")
}

func TestWritingBackWhatWasShownLosesNoByte(t *testing.T) {
	t.Parallel()
	m := &memory{file: "caf\xe9\n"}
	expect.Contains(t, m.call(t, "write_file", args{"path": "f", "content": "caf\ufffd\nmore\n"}).Text, "was not written", "not UTF-8")
	expect.Equal(t, "the file", m.file, "caf\xe9\n")
	m.file = "valid\n"
	expect.Equal(t, "wrote U+FFFD to a valid file", m.call(t, "write_file", args{"path": "f", "content": "\ufffd"}).Wrote, true)
}

func TestSummary(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"terminal", `{"command": "go test", "timeout": "soon"}`, "go test"},
		{"terminal", `"not JSON"`, ""},
		{"process", `{"action": "poll", "session_id": "proc_1"}`, "poll proc_1"},
		{"read_file", `{"path": "a.go"}`, "a.go"},
		{"write_file", `{"path": "a.go"}`, "a.go"},
		{"patch", `{"path": "a.go"}`, "a.go"},
		{"search_files", `{"pattern": "x+", "path": "src"}`, "x+ src"},
		{"todo", `{"todos": [{"content": "a"}]}`, "1 item"},
		{"delegate_task", `{"goal": "fix it"}`, "fix it"},
		{"delegate_task", `{"tasks": [{"goal": "a"}, {"goal": "b"}]}`, "2 tasks"},
		{"memory", `{"action": "add", "content": "a"}`, "add"},
		{"skill_view", `{"name": "deploy"}`, "deploy"},
		{"skill_manage", `{"action": "edit", "name": "deploy", "path": "x"}`, "edit deploy"},
		{"web_search", `{"query": "go"}`, "go"},
		{"web_extract", `{"urls": ["a.test", "b.test"]}`, "a.test b.test"},
		{"mcp__db__run", `{"query": "select 1"}`, "select 1"},
	} {
		expect.Equal(t, c[0]+" "+c[1], tools.Summary(c[0], []byte(c[1])), c[2])
	}
}

func TestThePolicyCanJudgeEveryTool(t *testing.T) {
	t.Parallel()
	for _, name := range tools.Names() {
		request := policy.Request{Tool: name, Effect: tools.EffectOf(name)}
		expect.Equal(t, name, policy.Rules{}.Decide(request, policy.Place{Confined: true, Paths: policy.Paths{Workspace: "/w", Dir: "/w"}}).Verdict, policy.Allow)
	}
}

func TestARuleHoldsForToolsThatDoTheSame(t *testing.T) {
	t.Parallel()
	set := tools.New(tools.Options{Toolsets: tools.Toolsets()})
	for name, rule := range map[string]string{"search_files": "read_file a", "patch": "write_file a", "write_file": "patch a"} {
		action, err := set.Prepare(model.Call{Name: name, Arguments: `{"path": "a", "pattern": "b", "content": "b", "old_string": "b", "new_string": "c"}`})
		expect.NoError(t, err)
		decision := policy.Rules{Deny: []string{rule}}.Decide(action.Request, policy.Place{Confined: true, Paths: policy.Paths{Workspace: "/w"}})
		expect.Equal(t, name, decision.By, "approvals.deny")
	}
}

func TestAFailureHasItsCause(t *testing.T) {
	t.Parallel()
	m := &memory{process: tools.Process{Head: []byte("Error: output\n"), Code: 3}}
	expect.Equal(t, "of a command", m.call(t, "terminal", args{"command": "make"}).Cause, "[exit code 3]")
	expect.Equal(t, "of an error", m.call(t, "patch", args{"path": "f", "old_string": "a", "new_string": "b"}).Cause,
		"Error: f was not changed: old_string was not found. Nothing in the file is like it; read the file again.")
	expect.Equal(t, "of a success", m.call(t, "read_file", args{"path": "f"}).Cause, "")
}

func TestTodo(t *testing.T) {
	t.Parallel()
	const plan = `{"todos": [{"id": 7, "content": "test", "status": "completed"}, {"content": "fix"}]}`
	const shown = "7. [completed] test\n2. [pending] fix\n"
	set := tools.New(tools.Options{Toolsets: []string{"todo"}})
	expect.Equal(t, "at first", call(t, set, "todo", "").Text, "The list is empty.")
	expect.Equal(t, "once written", call(t, set, "todo", plan).Text, shown)
	expect.Equal(t, "read again", call(t, set, "todo", "{}").Text, shown)
	expect.Equal(t, "cleared", call(t, set, "todo", `{"todos": "[]"}`).Text, "The list is empty.")

	set.Recall(model.Message{Calls: []model.Call{{Name: "todo", Arguments: plan}, {Name: "todo", Arguments: `{"todos": 1}`}}})
	expect.Equal(t, "in a resumed session", call(t, set, "todo", "{}").Text, shown)
	expect.Equal(t, "for a recap", set.Plan(), shown)
}
