package tools_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
)

var longPage = strings.Repeat("é ", 50_000) + "the end"

func extract(t *testing.T, arguments string) tools.Result {
	set := tools.New(tools.Options{Toolsets: []string{"web"}, Web: tools.Web{Extract: func(_ context.Context, url string) (tools.Page, error) {
		switch {
		case strings.HasPrefix(url, "long"):
			return tools.Page{URL: url, Text: longPage}, nil
		case strings.HasPrefix(url, "bad"):
			return tools.Page{}, errors.New("it is gone")
		}
		return tools.Page{URL: url, Text: "all of " + url}, nil
	}}})
	action, err := set.Prepare(model.Call{Name: "web_extract", Arguments: arguments})
	expect.NoError(t, err)
	return action.Run(t.Context())
}

func TestPagesShareOneResult(t *testing.T) {
	result := extract(t, `{"urls": ["long1", "short", "short", "bad", "long2", "5", "6", "7", "8", "9", "10", "11"]}`)
	expect.Contains(t, result.Text, "all of short", "=== bad\nError: it is gone", "all of 10", "Only the first 10")
	expect.Lacks(t, result.Text, "all of 11", "cut from the middle")
	expect.Equal(t, "failed, cuts, room used", fmt.Sprint(result.Failed, strings.Count(result.Text, "[Cut at"), len(result.Text) > 45_000), "false 2 true")
	expect.Equal(t, "only bad ones", extract(t, `{"urls": ["bad1", "bad2"]}`).Failed, true)
}

func TestURLsInOneString(t *testing.T) {
	text := extract(t, `{"urls": "http://a/?at=1,2,http://b/, http://c/"}`).Text + "\n"
	expect.Contains(t, text, "all of http://a/?at=1,2\n", "all of http://b/\n", "all of http://c/\n")
}

func TestALongPageIsReadInParts(t *testing.T) {
	part, whole := regexp.MustCompile(`(?s)^=== long\n\n(.*?)(?:\n\[Cut.*offset (\d+)\.\])?$`), ""
	for offset := "0"; offset != ""; {
		match := part.FindStringSubmatch(extract(t, `{"urls": "long", "offset": `+offset+`}`).Text)
		whole, offset = whole+match[1], match[2]
	}
	expect.Equal(t, "the parts make the page", whole == longPage, true)
	expect.Contains(t, extract(t, `{"urls": ["long"], "offset": 1}`).Text, "\n\né é")
	expect.Contains(t, extract(t, `{"urls": ["long"], "offset": 999999}`).Text, "ends at")
}
