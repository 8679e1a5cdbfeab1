package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect"
)

// A subject is a request that has been taken apart into commands, each with what it would do.
type subject struct {
	effect   Effect
	line     string
	commands []effect.Command
	// tools is set for a request that runs no shell line. A rule applies to such a request only if the rule
	// begins with one of these names.
	tools []string
	// external is set for a tool of an MCP server.
	external *External
}

// analyse finds out what a request would do in a place.
func analyse(request Request, place Place) subject {
	if request.External != nil {
		return analyseExternal(request)
	}
	at := place.Paths
	target := place.locate(request.Path)
	shownPath := " " + strings.TrimPrefix(target, place.Workspace+"/")
	command := effect.Command{Text: request.Tool, Fixed: true}
	switch request.Effect {
	case RunsCommand, SendsInput:
		if request.Path != "" {
			at.Dir = target
		}
		return subject{effect: request.Effect, line: strings.TrimSpace(request.Command), commands: effect.Line(request.Command, at)}
	case ReadsPath:
		command.Text += shownPath
		command.Findings = effect.Read(target, at)
	case WritesPath:
		command.Text += shownPath
		command.Findings = effect.Write(target, at)
	case SavesMemory, SavesSkill, Indirect:
	default:
		command.Findings = []effect.Finding{{Kind: effect.Ruin, Reason: "declares no effect that the policy can judge"}}
	}
	tools := []string{request.Tool}
	if request.Alike != "" {
		tools = append(tools, request.Alike)
		command.Spellings = []string{request.Alike + strings.TrimPrefix(command.Text, request.Tool)}
	}
	return subject{effect: request.Effect, line: request.String(), commands: []effect.Command{command}, tools: tools}
}

// concerns reports whether a rule can be about the subject.
func (s subject) concerns(rule string) bool {
	return s.tools == nil || slices.ContainsFunc(s.tools, func(tool string) bool { return strings.HasPrefix(rule, tool) })
}

// String returns a request as a person is shown it, and as it is stored.
func (r Request) String() string {
	if r.Effect == RunsCommand || r.Effect == SendsInput {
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

// with returns the commands that have a finding of a wanted kind. Their other findings are left out.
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
	for _, rule := range rules {
		glob := strings.ToLower(strings.TrimSpace(rule))
		if slices.ContainsFunc(s.textsFor(glob), func(text string) bool { return matchGlob(glob, strings.ToLower(text)) }) {
			return rule, true
		}
	}
	return "", false
}

// textsFor returns what a rule that forbids is matched against. For a server's tool those are its names. Only a
// rule that begins with "mcp" is also matched against the arguments, because a shell's words there are only text.
func (s subject) textsFor(glob string) []string {
	switch {
	case s.external != nil && strings.HasPrefix(glob, "mcp"):
		return []string{s.commands[0].Text, s.external.Alias, s.line, s.external.Alias + " " + s.external.Arguments}
	case s.external != nil:
		return []string{s.commands[0].Text, s.external.Alias}
	case !s.concerns(glob):
		return nil
	}
	texts := []string{s.line}
	for _, c := range s.commands {
		texts = append(append(texts, c.Text), c.Spellings...)
	}
	return texts
}

// allowedBy reports whether one of the rules of command_allowlist excuses the command.
func (s subject) allowedBy(rules []string, c effect.Command) bool {
	return slices.ContainsFunc(rules, func(rule string) bool {
		rule = strings.TrimSpace(rule)
		// Only a rule for an MCP server's tools can excuse such a tool, and it excuses nothing else.
		if forServer := strings.HasPrefix(rule, externalPrefix); forServer || s.external != nil {
			return forServer && s.external != nil && (matchGlob(rule, c.Text) || matchGlob(rule, s.external.Alias))
		}
		// A rule of exact words was granted for the workspace. In another folder the same words could push another
		// repository.
		return s.concerns(rule) && matchGlob(rule, c.Text) && (!c.Away || rule != literalGlob(c.Text))
	})
}

// explain says in one sentence what the given commands would do.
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
