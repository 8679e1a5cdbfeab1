package mcpclient

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/pictures"
)

func quiet(o Options) Options {
	o.Name, o.Prefix, o.Mask, o.Warn = "s", "mcp__s__", func(text string) string { return text }, func(string) {}
	return o
}

func offered(o Options, originals ...string) (names []string) {
	var listed []*mcp.Tool
	for _, name := range originals {
		listed = append(listed, &mcp.Tool{Name: name})
	}
	for _, tool := range o.offer(listed) {
		names = append(names, tool.Name)
	}
	return names
}

func TestNamesAreValidDistinctAndStable(t *testing.T) {
	valid, name := regexp.MustCompile(`^[a-zA-Z0-9_]{1,64}$`), rapid.StringMatching(`(x{60})?[ab_./é-]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		servers := rapid.SliceOfNDistinct(name, 1, 4, rapid.ID).Draw(t, "servers")
		tools := rapid.SliceOfNDistinct(name, 1, 8, rapid.ID).Draw(t, "tools")
		seen := map[string]bool{}
		for _, server := range servers {
			o := quiet(Options{})
			o.Prefix = Prefix(server, servers)
			names := offered(o, tools...)
			if slices.Reverse(tools); len(names) != len(tools) || !slices.Equal(names, offered(o, tools...)) {
				t.Fatalf("%q has lost a tool, or depends on the order", names)
			}
			for _, name := range names {
				if seen[name] || !valid.MatchString(name) {
					t.Fatalf("%q is taken or not valid", name)
				}
				seen[name] = true
			}
		}
	})
	expect.Equal(t, "a prefix", Prefix("my-api", []string{"my-api"}), "mcp__my_api__")
}

func TestToolsAreChosen(t *testing.T) {
	for want, o := range map[string]Options{
		"del_all get_a get_b": {},
		"get_a get_b":         {Exclude: []string{"del*"}},
		"del_all get_b":       {Exclude: []string{"get_a"}},
		"get_a":               {Include: []string{"get-a"}, Exclude: []string{"get-a"}},
		"":                    {Include: []string{}},
	} {
		got := strings.Join(offered(quiet(o), "get.b", "get-a", "del/all", "get-a", ""), " ")
		expect.Equal(t, fmt.Sprint(o.Include, o.Exclude), strings.ReplaceAll(got, "mcp__s__", ""), want)
	}
}

func TestSchemasAreMended(t *testing.T) {
	const empty = `{"properties":{},"type":"object"}`
	for given, want := range map[string]string{
		`null`: empty, `"text"`: empty, `{"type":"string","$schema":"x","not":{},"enum":[1]}`: empty, `{"$ref":"#"}`: empty, `{"required":["gone"]}`: empty,

		`{"properties":{"a":{"type":"array"},"b":{"type":"int","required":true,"exclusiveMinimum":true},"c":"string"}}`: `{"properties":{"a":{"items":{},"type":"array"},"b":{"type":"integer"},"c":{}},"required":["b"],"type":"object"}`,

		`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}],"allOf":[{"properties":{"a":{}},"required":["a"]}]}`: `{"properties":{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}},"required":["a"],"type":"object"}`,

		`{"$ref":"#/definitions/T","definitions":{"T":{"properties":{"next":{"$ref":"#/definitions/T"}}}}}`: `{"$defs":{"T":{"properties":{"next":{"$ref":"#/$defs/T"}},"type":"object"}},"properties":{"next":{"$ref":"#/$defs/T"}},"type":"object"}`,

		`{"properties":{"definitions":{"$ref":"other.json"},"p":{"pattern":"(?=a)"},"t":{"items":[{"type":["string","null"]}]}}}`: `{"properties":{"definitions":{},"p":{},"t":{"items":{"anyOf":[{"type":["string","null"]}]}}},"type":"object"}`,

		`{"properties":{"$top":{"default":false},"a-b.c":{}},"required":["$top"],"additionalProperties":false}`: `{"additionalProperties":false,"properties":{"_top":{"default":false},"a-b.c":{}},"required":["_top"],"type":"object"}`,
	} {
		var input any
		expect.NoError(t, json.Unmarshal([]byte(given), &input))
		schema, _ := mendSchema(input)
		expect.Equal(t, given, string(schema), want)
	}
}

func TestResultsBecomeText(t *testing.T) {
	for given, want := range map[string]string{
		`{"content":[]}`: "(no output)",
		`{"content":[{"type":"audio","data":"AAAA","mimeType":"audio/wav"},{"type":"resource"}]}`: "[audio: 3 bytes of audio/wav, not shown]\n[content that cannot be shown]",
		`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"AAAA"}}]}`:                "[resource a:b: 3 bytes of binary data, not shown]",
		`{"content":[{"type":"resource","resource":{"uri":"a:b","text":"words"}}]}`:               "[resource a:b]\nwords",
		`{"structuredContent":{"n":1}}`: `{"n":1}`,
		`{"content":[{"type":"text","text":"{\"n\": 1}"}],"structuredContent":{"n":1}}`:            `{"n": 1}`,
		`{"content":[{"type":"text","text":"Found one."}],"structuredContent":{"n":1}}`:            "Found one.\n" + `{"n":1}`,
		`{"content":[{"type":"text","text":"a <b>\n"}],"structuredContent":{"content":"a <b>\n"}}`: "a <b>\n",
	} {
		var result mcp.CallToolResult
		expect.NoError(t, json.Unmarshal([]byte(given), &result))
		text, _ := render(t.Context(), &result)
		expect.Equal(t, given, text, want)
	}
}

func TestAResultKeepsItsFirstPictures(t *testing.T) {
	file := pictures.PNG(8, 4, 0)
	result := &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.ImageContent{Data: file[:40], MIMEType: "image/png"},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "a:b", Blob: file}},
	}}
	for range 9 {
		result.Content = append(result.Content, &mcp.ImageContent{Data: file, MIMEType: "image/jpeg"})
	}
	text, images := render(t.Context(), result)
	expect.Contains(t, text, "[image 1 is not shown: it is a PNG that is damaged", "[resource a:b]\n[picture: image 2 (8x4)]", "[image 11 is not shown: a result has at most 10")
	expect.Equal(t, "pictures", len(images), 9)
	expect.Equal(t, "the type, by content", images[8].Type, "image/png")
}
