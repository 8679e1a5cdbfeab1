package git

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Hooks says where the user's git finds its hooks. The host only reads them.
type Hooks struct {
	// Dir is the folder with a program for each event. It need not exist.
	Dir string
	// Commands has, by event, the shell lines that the configuration defines, in their order.
	Commands map[string][]string
}

// Hooks reads that from the user's git configuration.
func (r *Repo) Hooks(ctx context.Context) (Hooks, error) {
	// Pairs of a scope and a setting.
	output, err := r.Git.Query(ctx, "config", "--list", "--show-scope", "-z")
	if err != nil {
		return Hooks{}, err
	}
	hooks := Hooks{Dir: filepath.Join(r.Common, "hooks"), Commands: map[string][]string{}}
	names, commands, disabled := map[string][]string{}, map[string]string{}, map[string]bool{}
	for pair := range slices.Chunk(SplitNUL(output), 2) {
		key, value, hasValue := strings.Cut(pair[1], "\n")
		section, name, variable := splitKey(key)
		switch {
		case pair[0] == "command": // where Berth turns hooks off
		case key == "core.hookspath":
			hooks.Dir = absolute(cmp.Or(r.Top, r.Common), expandHome(value))
		case section != "hook":
		case variable == "command":
			commands[name] = value
		case variable == "enabled":
			disabled[name] = hasValue && slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
		case variable == "event":
			for event := range names {
				if value == "" || value == event { // the empty value clears a hook's events
					names[event] = slices.DeleteFunc(names[event], func(other string) bool { return other == name })
				}
			}
			names[value] = append(names[value], name)
		}
	}
	for event, ordered := range names {
		for _, name := range ordered {
			if commands[name] != "" && !disabled[name] && !disabled[event] {
				hooks.Commands[event] = append(hooks.Commands[event], commands[name])
			}
		}
	}
	return hooks, nil
}
