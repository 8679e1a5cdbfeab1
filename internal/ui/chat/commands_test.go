package chat

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/hint"
)

func TestSlashCommandsAreToldFromMessages(t *testing.T) {
	for text, want := range map[string]string{
		"/UNDO  3":            `/undo "3"`,
		"/quit":               `/exit ""`,
		"/bg write\nthe docs": `/bg "write\nthe docs"`,
		"/etc/hosts is wrong": "a message",
		"/main.go crashes":    "a message",
		"see /help":           "a message",
		"/frob":               "there is no command /frob",
		"/new one":            "/new takes no arguments",
	} {
		got := "a message"
		if command, argument, err := parseSlash(text); err != nil {
			got = hint.Cause(err)
		} else if command != nil {
			got = fmt.Sprintf("%s %q", command.name, argument)
		}
		expect.Equal(t, text, got, want)
	}
}
