package chat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/internal/wire"
)

// A callJoiner puts tool calls together from their fragments. The index alone
// should tell calls apart, but servers give them all the same one or none, and
// leave ids out or repeat them.
type callJoiner struct {
	tools []model.Tool
	whole bool // each fragment is a call
	calls []*call
}

type call struct {
	*wire.Part
	index string
	// A call's later fragments either repeat its name or leave it out, which
	// says what the name means when it comes again.
	repeatsName, omitsName bool
}

type fragment struct {
	index, id, name, args string
}

func (j *callJoiner) add(d *wire.Draft, values []gjson.Result) {
	before := len(j.calls)
	for _, v := range values {
		f := fragment{index: v.Get("index").String(), id: v.Get("id").String(),
			name: v.Get("function.name").Str, args: wire.Arguments(v.Get("function.arguments"))}
		i := j.find(f)
		if i < 0 && f.id+f.name+f.args == "" {
			continue
		}
		if i >= 0 && i < before && j.calls[i].is(f) {
			continue // sent once more, whole
		}
		// Within one chunk, a second name is a second call.
		if i < 0 || j.whole || i >= before && f.name != "" || j.startsAnother(j.calls[i], f) {
			i = len(j.calls)
			j.calls = append(j.calls, &call{Part: d.Add(wire.Call), index: f.index})
		}
		j.calls[i].extend(d, f)
		if signature := wire.Pick(v, "extra_content"); len(signature) > 0 {
			j.calls[i].Extra = signature // Gemini's
		}
	}
}

func (c *call) is(f fragment) bool {
	return f.id != "" && f.id == c.ID && f.name == c.Name && f.args == c.Body() && isComplete(f.args)
}

func (c *call) extend(d *wire.Draft, f fragment) {
	switch f.name {
	case "":
		c.omitsName = c.Name != ""
	case c.Name:
		c.repeatsName = true
	default:
		c.Name += f.name
		d.Count(f.name)
	}
	c.ID = cmp.Or(c.ID, f.id)
	d.Write(c.Part, f.args)
}

// find returns the last call at f's index, preferring one with its id, or -1.
func (j *callJoiner) find(f fragment) int {
	found := -1
	for i, c := range slices.Backward(j.calls) {
		if f.index != "" && f.index != c.index {
			continue
		}
		if f.id == "" || f.id == c.ID {
			return i
		}
		found = max(found, i)
	}
	return found
}

// startsAnother reports whether f begins a call of its own at c's index.
func (j *callJoiner) startsAnother(c *call, f fragment) bool {
	otherID := f.id != "" && c.ID != "" && f.id != c.ID
	switch {
	case f.name == "":
		return otherID && f.args != "" && isComplete(c.Body())
	case otherID:
		return true
	case c.Name == "":
		return false
	case f.name != c.Name:
		return c.Body() != "" || !j.beginsName(c.Name+f.name)
	default:
		return c.omitsName || isComplete(c.Body()) && (f.args != "" || !c.repeatsName)
	}
}

// beginsName tells a name that arrives in pieces from two names.
func (j *callJoiner) beginsName(prefix string) bool {
	return slices.ContainsFunc(j.tools, func(t model.Tool) bool { return strings.HasPrefix(t.Name, prefix) })
}

func isComplete(args string) bool {
	return strings.HasSuffix(strings.TrimSpace(args), "}") && json.Valid([]byte(args))
}
