package pipeline

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// Limits on a file.
const (
	MaxSize  = 1 << 20
	maxSteps = 1000
	maxItems = 1000
)

// Names are those that a step's settings may use.
type Names struct{ Backends, Toolsets, Tools, Agents []string }

var stepKeys = strings.Fields("id task run needs for_each agent model backend toolsets tool_limits max_turns verify on_conflict")

type parser struct {
	mistakes
	names Names
}

// Parse reads and checks a file. Its error has every mistake, each with its line.
func Parse(file string, text []byte, names Names) (*Pipeline, error) {
	if len(text) > MaxSize {
		return nil, hint.Errorf("%s is larger than %d MiB", file, MaxSize>>20).
			Hint("put long material into the repository, and name it in a task")
	}
	var document yaml.Node
	source := userfile.EscapeInvalid(userfile.Decode(text))
	decoder := yaml.NewDecoder(strings.NewReader(source))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, hint.Errorf("%s is empty", file).Hint("give it a list of steps, each with an id and a task")
	case err != nil:
		line, problem, cure := userfile.ExplainYAML(source, err)
		return nil, hint.Errorf("%s:%d: not valid YAML: %s", file, line, problem).Hint("%s", cure)
	}
	p, pipeline := &parser{names: names}, &Pipeline{name: file}
	var second yaml.Node
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		p.add(max(second.Line, 1), "a second document follows; keep all steps in one")
	}
	p.checkUTF8(&document)
	top := p.fields(document.Content[0], "the file", []string{"inputs", "steps"})
	for _, input := range p.list(top["inputs"], "inputs") {
		pipeline.inputs = append(pipeline.inputs, p.name(input, "an input"))
	}
	pipeline.Steps = p.steps(top["steps"])
	if len(p.mistakes) == 0 && len(pipeline.Steps) == 0 {
		p.add(document.Content[0].Line, "there are no steps")
	}
	pipeline.check(&p.mistakes)
	if err := p.err(file); err != nil {
		return nil, err
	}
	return pipeline, nil
}

// checkUTF8 finds the values that have an invalid byte. One in a comment does no harm.
func (p *parser) checkUTF8(n *yaml.Node) {
	if userfile.HasEscaped(n.Value) {
		p.add(n.Line, "%v; save the file as UTF-8", userfile.ErrNotUTF8)
	}
	for _, child := range n.Content {
		p.checkUTF8(child)
	}
}

func (p *parser) steps(n *yaml.Node) (steps []*Step) {
	switch {
	case n == nil:
	case n.Kind != yaml.SequenceNode:
		p.add(n.Line, "steps must be a list; begin each step with a dash")
	case len(n.Content) > maxSteps:
		p.add(n.Line, "there are more than %d steps", maxSteps)
	default:
		for _, item := range n.Content {
			if f := p.fields(item, "a step", stepKeys); f != nil {
				steps = append(steps, p.step(f, item.Line))
			}
		}
	}
	return steps
}

func (p *parser) step(f map[string]*yaml.Node, line int) *Step {
	s := &Step{Line: line, task: p.template(f["task"], "task"), run: p.command(f["run"], "run"), Settings: p.settings(f)}
	if f["id"] == nil {
		p.add(line, "a step needs an id")
	} else {
		s.ID = p.name(f["id"], "an id")
	}
	if (f["task"] == nil) == (f["run"] == nil) {
		p.add(line, "the step %s needs either a task, for a subagent, or run, for a command", s.ID)
	}
	for _, need := range p.list(f["needs"], "needs") {
		s.Needs, s.needLines = append(s.Needs, p.text(need, "needs")), append(s.needLines, need.Line)
	}
	for _, check := range p.list(f["verify"], "verify") {
		s.verify = append(s.verify, p.command(check, "verify"))
	}
	switch choice := p.text(f["on_conflict"], "on_conflict"); choice {
	case "", "resolve":
	case "fail":
		s.failsOnConflict = true
	default:
		p.add(f["on_conflict"].Line, "on_conflict must be resolve or fail, unlike %q", choice)
	}
	switch n := f["for_each"]; {
	case n == nil:
	case n.Kind == yaml.ScalarNode && !strings.Contains(n.Value, "{{"):
		p.add(n.Line, "for_each must be a list, as in [a, b], or a value with an item on each line, as in \"{{steps.list.answer}}\"")
	case n.Kind == yaml.ScalarNode:
		s.lines = p.template(n, "for_each")
	case len(n.Content) == 0 || len(n.Content) > maxItems:
		p.add(n.Line, "for_each must have from 1 to %d items", maxItems)
	default:
		for _, item := range p.list(n, "for_each") {
			s.items = append(s.items, p.template(item, "an item of for_each"))
		}
	}
	return s
}

func (p *parser) settings(f map[string]*yaml.Node) Settings {
	s := Settings{
		Agent: p.among(f["agent"], "agent", p.names.Agents), Model: p.text(f["model"], "model"),
		Backend: p.among(f["backend"], "backend", p.names.Backends), MaxTurns: p.count(f["max_turns"], "max_turns", 1),
	}
	if n := f["toolsets"]; n != nil {
		s.Toolsets = []string{}
		for _, name := range p.list(n, "toolsets") {
			s.Toolsets = append(s.Toolsets, p.among(name, "toolset", p.names.Toolsets))
		}
	}
	if n := f["tool_limits"]; n != nil {
		s.ToolLimits = map[string]int{}
		limits := p.fields(n, "tool_limits", p.names.Tools)
		for _, tool := range slices.Sorted(maps.Keys(limits)) {
			s.ToolLimits[tool] = p.count(limits[tool], tool, 0)
		}
	}
	return s
}

// fields returns a mapping's values that are not null, with anchors followed. It is nil for any other node.
func (p *parser) fields(n *yaml.Node, what string, keys []string) map[string]*yaml.Node {
	if n = resolve(n); n.Kind != yaml.MappingNode {
		p.add(n.Line, "%s must be a mapping, of %s", what, strings.Join(keys, ", "))
		return nil
	}
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if first, seen := lines[key.Value]; seen {
			p.add(key.Line, "the key %q is there twice, first on line %d", key.Value, first)
			return nil
		}
		lines[key.Value] = key.Line
	}
	var values map[string]yaml.Node
	if err := n.Decode(&values); err != nil {
		p.add(n.Line, "%s cannot be read: %s", what, strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	found := map[string]*yaml.Node{}
	for key, value := range values {
		if _, own := lines[key]; !own {
			lines[key] = value.Line
		}
		switch {
		case !slices.Contains(keys, key):
			p.add(lines[key], "unknown key %q; %s", key, choices("keys of "+what, keys))
		case !isNull(resolve(&value)):
			found[key] = resolve(&value)
		case key == "verify":
			p.add(lines[key], "verify is empty, and would pass anything; give it a command, or leave it out")
		}
	}
	return found
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// list takes one value alone for a list of one.
func (p *parser) list(n *yaml.Node, key string) []*yaml.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	case len(n.Content) > maxItems:
		p.add(n.Line, "%s has more than %d items", key, maxItems)
		return nil
	}
	return n.Content
}

// text returns nothing for a key that is not there, and after a mistake.
func (p *parser) text(n *yaml.Node, key string) string {
	if n == nil {
		return ""
	}
	switch value := resolve(n); {
	case value.Kind != yaml.ScalarNode:
		p.add(n.Line, "%s must be text; quote a value that begins with {{ or has \": \" in it", key)
	case strings.TrimSpace(value.Value) == "" || isNull(value):
		p.add(n.Line, "%s is empty", key)
	default:
		return value.Value
	}
	return ""
}

func (p *parser) name(n *yaml.Node, what string) string {
	name := p.text(n, what)
	if name != "" && !isName(name) {
		p.add(n.Line, "%s may have only letters, digits, - and _, unlike %q", what, name)
	}
	return name
}

func (p *parser) among(n *yaml.Node, what string, names []string) string {
	name := p.text(n, what)
	if name != "" && !slices.Contains(names, name) {
		p.add(n.Line, "there is no %s %q; %s", what, name, choices(what+"s", names))
	}
	return name
}

func (p *parser) count(n *yaml.Node, key string, least int) int {
	text := p.text(n, key)
	count, err := strconv.Atoi(text)
	if text != "" && (err != nil || count < least) {
		p.add(n.Line, "%s must be a whole number, at least %d", key, least)
	}
	return count
}
