package tools_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
)

func TestReadFileShowsAPicture(t *testing.T) {
	t.Parallel()
	m := &memory{file: string(pictures.PNG(30, 20, 0))}
	for _, arguments := range []args{{"path": "a.txt"}, {"path": "a.txt", "limit": 1}, {"path": "a.txt", "offset": 3}} {
		result := m.call(t, "read_file", arguments)
		expect.Equal(t, "the text", result.Text, "[picture: a.txt (30x20)]")
		expect.Equal(t, "a whole picture", len(result.Images) == 1 && result.Images[0].Intact(), true)
	}
}

func TestReadFileSaysWhyItShowsNoPicture(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		string(pictures.PNG(30, 20, 0)[:50]): "Error: cannot show a.png: it is a PNG that is damaged",
		"\x00\x00\x00\x18ftypheic":           "Error: cannot show a.png: its format is HEIC",
		"<svg></svg>":                        "1|<svg></svg>",
		"GIF89a is a signature":              "1|GIF89a is a signature",
	} {
		result := (&memory{file: file}).call(t, "read_file", args{"path": "a.png"})
		expect.Contains(t, result.Text, want)
		expect.Equal(t, "pictures", len(result.Images), 0)
	}
}

func TestWhichToolsOnlyRead(t *testing.T) {
	t.Parallel()
	options := tools.Options{Toolsets: tools.Toolsets(), Skills: tools.Skills{Readable: true, Writable: true}}
	options.Web.Search = func(context.Context, string, int) ([]tools.Hit, error) { return nil, nil }
	options.Web.Extract = func(context.Context, string) (tools.Page, error) { return tools.Page{}, nil }
	set := tools.New(options)
	readers := slices.DeleteFunc(tools.Names(), func(name string) bool { return !set.OnlyReads(name) })
	expect.Equal(t, "tools", strings.Join(readers, " "), "read_file search_files skills_list skill_view web_search web_extract")
}
