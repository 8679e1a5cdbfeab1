package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect"
)

// subject is a request, taken apart into its commands.
type subject struct {
	line     string
	commands []effect.Command
	// tools are set for one that runs no shell line. Only rules that begin with one of these names are about it.
	tools []string
	// external is set for a tool of an MCP server.
	external *External
}

// pathEffects has the tools that act on a path.
var pathEffects = map[string]func(string, effect.Place) []effect.Finding{
	"read_file": effect.Read, "search_files": effect.Read, "write_file": effect.Write, "patch": effect.Write,
}

// alike has, for a tool, another whose rules must hold for it too.
var alike = map[string]string{"search_files": "read_file", "patch": "write_file", "write_file": "patch"}

func read(request Request, place Place) subject {
	if request.External != nil {
		return readExternal(request)
	}
	at := effect.Place{
		Workspace: place.Workspace, Home: place.Home, Dir: place.Dir, Temp: place.Temp, Skills: place.Skills,
		Private: place.Private, OtherHomes: place.OtherHomes, Guarded: place.Guarded, Resolve: place.Resolve,
	}
	if request.Tool == "terminal" || request.Tool == "process" {
		if request.Path != "" {
			at.Dir = place.locate(request.Path)
		}
		return subject{line: strings.TrimSpace(request.Command), commands: effect.Line(request.Command, at)}
	}
	command, tools := effect.Command{Text: request.Tool, Fixed: true}, []string{request.Tool}
	if effects := pathEffects[request.Tool]; effects != nil {
		target := place.locate(request.Path)
		command.Text, command.Findings = request.Tool+" "+strings.TrimPrefix(target, place.Workspace+"/"), effects(target, at)
		if other := alike[request.Tool]; other != "" {
			tools, command.Spellings = append(tools, other), []string{other + strings.TrimPrefix(command.Text, request.Tool)}
		}
	}
	return subject{line: request.String(), commands: []effect.Command{command}, tools: tools}
}

// concerns reports whether a rule can be about the subject.
func (s subject) concerns(rule string) bool {
	return s.tools == nil || slices.ContainsFunc(s.tools, func(tool string) bool { return strings.HasPrefix(rule, tool) })
}

// String returns a request as a person is shown it, and as it is stored.
func (r Request) String() string {
	if r.Tool == "terminal" || r.Tool == "process" {
		return r.Command
	}
	if r.External != nil {
		return r.Tool + " " + r.External.Arguments
	}
	return strings.TrimSpace(r.Tool + " " + r.Path + r.Saves)
}

// locate makes a tool's path absolute, as the sandbox does.
func (p Place) locate(name string) string {
	if rest, ok := strings.CutPrefix(name+"/", "~/"); ok {
		return path.Join(p.Home, rest)
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.Workspace, name)
}

// with returns the commands that have findings of some kinds, each with only those.
func (s subject) with(wanted func(effect.Kind) bool) (commands []effect.Command) {
	for _, c := range s.commands {
		c.Findings = slices.DeleteFunc(slices.Clone(c.Findings), func(f effect.Finding) bool { return !wanted(f.Kind) })
		if len(c.Findings) > 0 {
			commands = append(commands, c)
		}
	}
	return commands
}

// forbiddenBy returns the first rule that matches the line or a command, in any spelling and letter case.
func (s subject) forbiddenBy(rules []string) (rule string, found bool) {
	if len(rules) == 0 {
		return "", false
	}
	if s.external != nil {
		return s.externalForbiddenBy(rules)
	}
	texts := []string{s.line}
	for _, c := range s.commands {
		texts = append(append(texts, c.Text), c.Spellings...)
	}
	for i, text := range texts {
		texts[i] = strings.ToLower(text)
	}
	for _, rule := range rules {
		glob := strings.ToLower(strings.TrimSpace(rule))
		if s.concerns(glob) && slices.ContainsFunc(texts, func(text string) bool { return matchGlob(glob, text) }) {
			return rule, true
		}
	}
	return "", false
}

func (s subject) allowedBy(rules []string, c effect.Command) bool {
	return slices.ContainsFunc(rules, func(rule string) bool {
		rule = strings.TrimSpace(rule)
		// A rule for a server's tools excuses no command, and no other rule excuses them.
		if forServer := strings.HasPrefix(rule, externalPrefix); forServer || s.external != nil {
			return forServer && s.external != nil && (matchGlob(rule, c.Text) || matchGlob(rule, s.external.Alias))
		}
		// A rule for exact words was made in the workspace. Elsewhere they would push another repository.
		return s.concerns(rule) && matchGlob(rule, c.Text) && (!c.Away || rule != literalGlob(c.Text))
	})
}

// explain says what some of the commands would do.
func (s subject) explain(commands []effect.Command) string {
	const most, longest = 4, 80
	var reasons []string
	for _, c := range commands {
		name := "it"
		if len(s.commands) > 1 && c.Text != s.line {
			name = "`" + shorten(c.Text, longest) + "`"
		}
		for _, f := range c.Findings {
			if reason := name + " " + shorten(f.Reason, 4*longest); !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
			if len(reasons) > most {
				return strings.Join(reasons[:most], "; ") + "; and more"
			}
		}
	}
	return strings.Join(reasons, "; ")
}

func shorten(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}
