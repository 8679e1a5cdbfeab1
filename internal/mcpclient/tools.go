package mcpclient

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxName is the longest name of a tool or an argument that all providers take.
	maxName        = 64
	maxServerName  = 30
	maxDescription = 4096
	maxSchema      = 64 << 10
)

// Tool is one of a server's, as a model is offered it.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	// Original is the server's name for it. Renamed has those for the arguments that Schema calls something else.
	Original string
	Renamed  map[string]string
	ReadOnly bool
}

var notAlphanumeric = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9]`) })

// clean spells a name as Hermes Agent does, so that its users' skills and rules carry over.
func clean(name string) string { return notAlphanumeric().ReplaceAllString(name, "_") }

// tagged ends a cleaned name, within a length, in a sum of the original.
func tagged(cleaned, original string, length int) string {
	tag := fmt.Sprintf("_%.4x", sha256.Sum256([]byte(original)))
	return strings.TrimRight(cleaned[:min(len(cleaned), length-len(tag))], "_") + tag
}

// Prefix returns how the names of a server's tools begin. It depends only on
// the names of all servers, and not on which are up, so a rule never slips to another's tool.
func Prefix(server string, all []string) string {
	// Without a double underscore inside, no prefix begins another.
	short := func(name string) string {
		return strings.Join(strings.FieldsFunc(clean(name), func(r rune) bool { return r == '_' }), "_")
	}
	name := short(server)
	clashes := name != server && slices.ContainsFunc(all, func(other string) bool { return other != server && short(other) == name })
	if clashes || name == "" || len(name) > maxServerName {
		name = tagged(cmp.Or(name, "server"), server, maxServerName)
	}
	return "mcp__" + name + "__"
}

// offer chooses among the tools that the server has listed, and mends them.
func (o Options) offer(listed []*mcp.Tool) (tools []Tool) {
	listed = slices.DeleteFunc(slices.Clone(listed), func(t *mcp.Tool) bool { return t == nil || t.Name == "" })
	slices.SortStableFunc(listed, func(a, b *mcp.Tool) int { return cmp.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b *mcp.Tool) bool { return a.Name == b.Name })
	for _, glob := range slices.Concat(o.Include, o.Exclude) {
		if !slices.ContainsFunc(listed, func(t *mcp.Tool) bool { return matches([]string{glob}, t.Name) }) {
			o.Warn(fmt.Sprintf("it has no tool %q, which mcp_servers.%s.tools names", glob, o.Name))
		}
	}
	spelt, taken := map[string]int{}, map[string]bool{}
	for _, t := range listed {
		spelt[clean(t.Name)]++
	}
	for _, t := range listed {
		if o.Include != nil && !matches(o.Include, t.Name) || o.Include == nil && matches(o.Exclude, t.Name) {
			continue
		}
		name, room := clean(t.Name), maxName-len(o.Prefix)
		if len(name) > room || name != t.Name && spelt[name] > 1 {
			name = tagged(name, t.Name, room)
		}
		tool := Tool{
			Name: o.Prefix + name, Original: t.Name, ReadOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint,
			Description: fmt.Sprintf("%.*s", maxDescription, o.Mask(cmp.Or(t.Description, t.Title, t.Name))),
		}
		switch tool.Schema, tool.Renamed = mendSchema(t.InputSchema); {
		case len(tool.Schema) > maxSchema:
			o.Warn(fmt.Sprintf("%s is left out, since its schema has more than %d KiB", tool.Name, maxSchema>>10))
		case taken[name]:
			o.Warn(fmt.Sprintf("a second tool by the name %s is left out", tool.Name))
		default:
			tools, taken[name] = append(tools, tool), true
		}
	}
	return tools
}

// matches takes a tool's name in the server's spelling or the model's. A star stands for slashes too.
func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		original, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		cleaned, _ := path.Match(glob, clean(name))
		return original || cleaned || glob == name
	})
}
