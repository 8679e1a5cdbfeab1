package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
)

func TestWriteFileKeepsTheFilesForm(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, content, want string }{
		"CRLF and a mark":        {"\ufeffa\r\nb\r\n", "a\nx\nb\n", "\ufeffa\r\nx\r\nb\r\n"},
		"a mark in the content":  {"\ufeffa\n", "\ufeffb\n", "\ufeffb\n"},
		"UTF-16":                 {"\xff\xfea\x00", "é", "\xff\xfe\xe9\x00"},
		"the model's endings":    {"a\n", "a\r\n", "a\r\n"},
		"a new file":             {"", "a\n", "a\n"},
		"a binary file":          {"\x00\r\n\xff", "é\n", "é\n"},
		"ASCII over Latin-1":     {"caf\xe9\r\n", "tea\n", "tea\r\n"},
		"UTF-8 over Latin-1":     {"caf\xe9\n", "café\n", "caf\xe9\n"},
		"other letters over GBK": {"\xd6\xd0\n", "中\n", "\xd6\xd0\n"},
	} {
		m := &memory{file: c.file}
		result := m.call(t, "write_file", args{"path": "f", "content": c.content})
		expect.Equal(t, name, m.file, c.want)
		expect.Equal(t, name+" is refused", result.Failed, c.want == c.file)
	}
}

func TestSeveralEditsApplyAllOrNone(t *testing.T) {
	t.Parallel()
	const file = "a\r\nb\r\nc\r\nd\r\ne\r\nf\r\ng\r\nh\r\ni\r\nj\r\n"
	change := func(from, to string) args { return args{"old_string": from, "new_string": to} }
	m := &memory{file: file}
	result := m.call(t, "patch", args{"path": "f", "edits": []args{change("j", "J"), change("missing", "x")}})
	expect.Contains(t, result.Text, "f was not changed: edit 2 of 2: old_string was not found")
	expect.Equal(t, "the file", m.file, file)

	result = m.call(t, "patch", args{"path": "f", "edits": []args{change("i\n", ""), change("a", "one\ntwo"), change("two", "2")}})
	expect.Equal(t, "the file", m.file, "one\r\n2\r\nb\r\nc\r\nd\r\ne\r\nf\r\ng\r\nh\r\nj\r\n")
	expect.Equal(t, "the result", result.Text, "Patched f: 3 replacements. It now reads:\n1|one\n2|2\n3|b\n4|c\n...\n8|g\n9|h\n10|j")
}

func TestASchemaHasTheDeclaredOrder(t *testing.T) {
	t.Parallel()
	for _, tool := range tools.New(tools.Options{Toolsets: []string{"file"}}).Describe() {
		if tool.Name == "patch" {
			names := regexp.MustCompile(`"(path|old_string|new_string)":`).FindAllString(string(tool.Schema), 3)
			expect.Equal(t, "the first arguments", strings.Join(names, ""), `"path":"old_string":"new_string":`)
			return
		}
	}
	t.Error("patch is not offered")
}

func TestAnUnknownArgumentIsNamed(t *testing.T) {
	t.Parallel()
	m := &memory{file: "a\n"}
	expect.Contains(t, m.call(t, "read_file", args{"path": "f", "tail": 3}).Text, "1|a\n", "no such argument: tail. Its arguments are: path, offset, limit")
}

// lines is a sandbox whose search looks through the lines of one file, and returns them without context.
type lines struct{ memory }

func (l *lines) Search(_ context.Context, search tools.Search) (found []string, more bool, err error) {
	for i, line := range strings.Split(l.file, "\n") {
		if regexp.MustCompile(search.Pattern).MatchString(line) {
			found = append(found, fmt.Sprintf("f:%d:%s", i+1, line))
		}
	}
	return found, false, nil
}

func TestSearchResults(t *testing.T) {
	t.Parallel()
	set := tools.New(tools.Options{Sandbox: &lines{memory{file: "a1\na2\nsee [slug].tsx\na3"}}, Toolsets: []string{"file"}})
	expect.Contains(t, call(t, set, "search_files", args{"pattern": "[slug].tsx"}).Text, "as plain text]\nf:3:see [slug].tsx")
	expect.Equal(t, "no match either way", call(t, set, "search_files", args{"pattern": "[xyz]1"}).Text, "No matches.")
	expect.Equal(t, "groups", call(t, set, "search_files", args{"pattern": "^a", "context": 1}).Text, "> f:1:a1\n> f:2:a2\n--\n> f:4:a3")
	expect.Contains(t, call(t, set, "search_files", args{"pattern": "^a", "context": 99}).Text, "limited to 20 lines")
}

func TestGuidanceIsGivenOnceAndNamedForASummary(t *testing.T) {
	t.Parallel()
	set := tools.New(tools.Options{Sandbox: &memory{file: "a\n"}, Toolsets: []string{"file"}, InstructionsFor: func(string) []tools.Instructions {
		return []tools.Instructions{{Path: "server/AGENTS.md", Text: "Use tabs."}, {Path: "server/long.md", Text: strings.Repeat("rule ", 20_000)}}
	}})
	expect.Contains(t, call(t, set, "read_file", args{"path": "server/f"}).Text, "1|a\n", "(server/AGENTS.md):\nUse tabs.", "Read server/long.md")
	expect.Equal(t, "a second read", call(t, set, "read_file", args{"path": "server/f"}).Text, "1|a\n")
	set.Recall(model.Message{Calls: []model.Call{{Name: "skill_view", Arguments: `{"name": "deploy"}`}}})
	expect.Contains(t, set.Guidance(), "deploy", "server/AGENTS.md")
	set.Forget()
	expect.Equal(t, "in a new conversation", set.Guidance(), "")
}

func TestAServersToolGetsTheDeclaredTypes(t *testing.T) {
	t.Parallel()
	const schema = `{"type": "object", "properties": {"n": {"type": "integer"}, "id": {"type": ["string", "integer"]}, "a.b": {"type": "boolean"},
		"maybe": {"anyOf": [{"type": "number"}, {"type": "null"}]}, "list": {"type": "array", "items": {"type": "integer"}}, "bad": {"type": "integer"}}}`
	set := tools.New(tools.Options{Toolsets: []string{"s"}, External: []tools.External{{
		Tool: model.Tool{Name: "echo", Schema: json.RawMessage(schema)}, Toolset: "s",
		Call: func(_ context.Context, arguments json.RawMessage) (string, []model.Image, bool) {
			return string(arguments), nil, false
		},
	}}})
	got := call(t, set, "echo", args{"n": "3", "id": "007", "a.b": "true", "maybe": "1.50", "list": `["1", 2]`, "bad": "true", "other": "4"}).Text
	expect.Equal(t, "the arguments", strings.TrimSpace(got), `{"a.b":true,"bad":"true","id":"007","list":[1,2],"maybe":1.50,"n":3,"other":"4"}`)
}
