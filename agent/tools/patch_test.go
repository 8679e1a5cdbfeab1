package tools_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/berth/berth/internal/dev/expect"
)

func TestPatch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, old, new, want string }{
		"CRLF":                      {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"},
		"CRLF in the call":          {"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		"CR alone":                  {"a\rb\r", "a", "x\ny", "x\ry\rb\r"},
		"mixed endings":             {"a\r\nb\nc\r\nd", "a\nb\nc\n", "x\ny\nz\n", "x\r\ny\nz\r\nd"},
		"a line removed":            {"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nc\n", "a\r\nc\r\n"},
		"no final newline":          {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"a byte-order mark":         {"\ufeffa\n", "a", "é", "\ufeffé\n"},
		"Latin-1":                   {"caf\xe9 \xfc\n", "café", "thé", "th\xe9 \xfc\n"},
		"bytes as they were shown":  {"\xe9\xe8 a\n", "\ufffd\ufffd a", "\ufffd\ufffd b", "\xe9\xe8 b\n"},
		"an unknown letter removed": {"\xe9\xe8\n", "éè", "è", "\xe8\n"},
		"UTF-8 with a stray byte":   {"é é \xff a\n", "é é", "é e", "é e \xff a\n"},
		"UTF-16":                    {"\xfe\xff\x00a\x00\r\x00\n", "a", "é\nb", "\xfe\xff\x00\xe9\x00\r\x00\n\x00b\x00\r\x00\n"},
		"letters that begin alike":  {"é\n", "é", "è", "è\n"},
		"everything":                {"a\n", "a\n", "", ""},
	} {
		m := &memory{file: c.file}
		expect.Contains(t, m.call(t, "patch", args{"path": "f", "old_string": c.old, "new_string": c.new}).Text, "Patched f: 1 replacement")
		expect.Equal(t, name, m.file, c.want)
	}
}

func TestPatchRefusesWithoutChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, old, new string
		all            bool
		cause          string
	}{
		{"x = 1\r\ny\r\nx = 2\r\n", "x =", "z", false, "matches 2 places. Add context to pick one, or set replace_all.\nline 1: x = 1\nline 3: x = 2\n"},
		{"aaa", "aa", "b", false, "matches 2 places"},
		{strings.Repeat("a", 5000), "a", "b", false, "at least 1000 places"},
		{"package p\n\nfunc sum(a, b int) int {\n\treturn a + b\n}\n", "func sum(a, b int) int {\n    return a+b", "z", false, "3|func sum(a, b int) int {\n4|\treturn a + b\n"},
		{"one\n", "quite different", "z", false, "Nothing in the file is like it"},
		{"", "\n\n", "z", false, "not found"},
		{"caf\xe9\n", "café", "世界", false, "not UTF-8"},
		{"caf\xe9\n", "café", "cafè", false, "not UTF-8"},
		{"caf\xe9 caf\xe8\n", "caf\ufffd", "tea", false, "matches 2 places"},
		{"caf\xe9 a\n", "a\n", "ü\n", false, "not UTF-8"},
		{"\xff\xfea\x00\x00\xd8", "a", "b", false, "not valid UTF-16"},
		{"a\x00b\x00", "ab", "c", false, "without a byte-order mark"},
		{strings.Repeat("a", 1<<16), "a", strings.Repeat("b", 1<<20), true, "would grow beyond"},
		{strings.Repeat("a", 32<<20+1), "a", "b", false, "larger than 32 MiB"},
	} {
		m := &memory{file: c.file}
		result := m.call(t, "patch", args{"path": "f", "old_string": c.old, "new_string": c.new, "replace_all": c.all})
		expect.Contains(t, result.Text, c.cause)
		expect.Equal(t, "failed and unchanged", result.Failed && m.file == c.file, true)
	}
}

func TestReplaceAll(t *testing.T) {
	t.Parallel()
	const many = 200_000 // on one line, as in a minified file
	m := &memory{file: "a,b\r\n" + strings.Repeat("c,", many) + "\nd,"}
	result := m.call(t, "patch", args{"path": "f", "old_string": ",", "new_string": ",\n", "replace_all": true})
	expect.Contains(t, result.Text, fmt.Sprint(many+2, " replacements"))
	expect.Equal(t, "each line has its own ending", m.file == "a,\r\nb\r\n"+strings.Repeat("c,\n", many)+"\nd,\n", true)
}

var encodings = map[string]func(string) string{
	"UTF-8":       func(text string) string { return text },
	"with a mark": func(text string) string { return "\ufeff" + text },
	"Latin-1":     func(text string) string { return strings.ReplaceAll(text, "é", "\xe9") },
	"UTF-16": func(text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = append(data, byte(unit), byte(unit>>8))
		}
		return string(data)
	},
}

// One line in a random file is changed, with random lines of context.
func TestPatchLeavesEveryOtherByte(t *testing.T) {
	t.Parallel()
	for name, encode := range encodings {
		r := rand.New(rand.NewPCG(1, 2))
		added := "new é"
		if name == "Latin-1" { // only ASCII can be inserted into it
			added = "new e"
		}
		for range 500 {
			var lines, endings []string
			for i := range 1 + r.IntN(6) {
				lines = append(lines, fmt.Sprintf("%sé<%d>%s", strings.Repeat("\t", r.IntN(2)), i, strings.Repeat(" ", r.IntN(2))))
				endings = append(endings, []string{"\n", "\r\n", "\r"}[r.IntN(3)])
			}
			at := r.IntN(len(lines))
			from, to := r.IntN(at+1), at+1+r.IntN(len(lines)-at)
			parts := []string{added, "more"}[:1+r.IntN(2)]
			if at < len(lines)-1 && r.IntN(2) == 0 {
				endings[len(lines)-1] = ""
			}
			file := func(changed string) (text string) {
				for i, line := range slices.Replace(slices.Clone(lines), at, at+1, changed) {
					text += line + endings[i]
				}
				return encode(text)
			}
			m := &memory{file: file(lines[at])}
			m.call(t, "patch", args{
				"path":       "f",
				"old_string": strings.Join(lines[from:to], "\n"),
				"new_string": strings.Join(slices.Concat(lines[from:at], parts, lines[at+1:to]), "\n"),
			})
			expect.Equal(t, name, m.file, file(strings.Join(parts, endings[at])))
		}
	}
}
