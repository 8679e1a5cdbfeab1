package main

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/userfile"
)

func TestTasksAreReadAsPeopleTypeThem(t *testing.T) {
	for name, data := range map[string]string{
		"plain":        "one\n#2 café\n",
		"no last end":  "one\n#2 café",
		"Windows":      "\ufeffone\r\n\r\n#2 café\r\n",
		"old Mac":      "one\r#2 café\r",
		"blank lines":  "\n \t\n  one \n\u00a0\u200b\n#2 café\n\n",
		"joined files": "\ufeffone\n\ufeff\n\ufeff#2 café\n",
		"UTF-16":       string(userfile.Encode("one\r\n#2 café\r\n", []byte("\xff\xfe"))),
	} {
		tasks, err := parseTasks(name, []byte(data))
		expect.NoError(t, err)
		expect.Equal(t, name, strings.Join(tasks, "|"), "one|#2 café")
	}
}

func TestABadFileOfTasksSaysWhy(t *testing.T) {
	for data, want := range map[string]string{
		"\ufeff\r\n":                "has 0 tasks",
		"one\r\ncaf\xe9\r\n":        "tasks:2:",
		"o\x00n\x00e\x00":           "not a text file",
		strings.Repeat("a\n", 1001): "has 1001 tasks",
	} {
		if _, err := parseTasks("tasks", []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
