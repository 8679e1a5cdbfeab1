package hosted

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// A Profile is all that Berth knows of one agent. Its texts may have variables, such as {{gateway}}.
type Profile struct {
	Name    string `yaml:"-"`
	APIMode string `yaml:"api_mode"`
	// Command speaks the Agent Client Protocol, and TerminalCommand opens the agent's own interface.
	Command         []string
	TerminalCommand []string `yaml:"terminal_command"`
	Env             map[string]string
	// Path, if set, is a folder to put last on PATH.
	Path string
	// Files has contents by their path below the home. State and Personal have such paths too.
	Files           map[string]string
	State, Personal []string
	// HomeVariable names a variable of the user's that moves one folder of their home elsewhere.
	HomeVariable struct{ Name, Replaces string } `yaml:"home_variable"`
}

//go:embed profiles.yaml
var profilesText []byte

var knownProfiles = sync.OnceValue(func() (profiles map[string]Profile) {
	if err := yaml.Unmarshal(profilesText, &profiles); err != nil {
		panic(err) // the text is part of the program
	}
	return profiles
})

// Names returns the names of all agents, with Berth's own first.
func Names(settings *config.Config) []string {
	names := slices.Collect(maps.Keys(knownProfiles()))
	for name, own := range settings.Agents {
		if len(own.Command) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return append([]string{store.OwnAgent}, slices.Compact(names)...)
}

// FindProfile returns what Berth knows of an agent, with the user's settings for it on top.
func FindProfile(settings *config.Config, name string) (Profile, error) {
	if err := settings.AgentError(name); err != nil {
		return Profile{}, usage.Wrap(err)
	}
	p, own := knownProfiles()[name], settings.Agents[name]
	p.Name = name
	p.APIMode = cmp.Or(own.APIMode, p.APIMode)
	if len(own.Command) > 0 {
		p.Command = own.Command
	}
	if len(own.TerminalCommand) > 0 {
		p.TerminalCommand = own.TerminalCommand
	}
	switch {
	case len(p.Command) == 0:
		return p, usage.Errorf("there is no agent %.100q", name).
			Hint("choose among %s, or give your own a command under agents.NAME", strings.Join(Names(settings), ", "))
	case p.APIMode == "":
		return p, usage.Errorf("agents.%s does not say in which format the agent calls its model", name).
			Hint("set agents.%s.api_mode to chat_completions, anthropic_messages or codex_responses", name)
	}
	return p, p.add(own)
}

// add takes in the user's variables, files and folders.
func (p *Profile) add(own config.HostedAgent) error {
	env, files := map[string]string{}, map[string]string{}
	maps.Copy(env, p.Env)
	maps.Copy(files, p.Files)
	p.Env, p.Files = env, files
	for name, value := range own.Env {
		if !file.IsVariableName(name) {
			return usage.Errorf("agents.%s.env has %.100q, which is no variable's name", p.Name, name).Hint("use letters, digits and _")
		}
		env[name] = value
	}
	for name, content := range own.Files {
		below, err := p.belowHome("files", name)
		if err != nil {
			return err
		}
		files[below] = content
	}
	for _, name := range own.State {
		below, err := p.belowHome("state", name)
		if err != nil {
			return err
		}
		p.State = append(slices.Clip(p.State), below)
	}
	return nil
}

// belowHome returns a path from the settings as relative to the home.
func (p *Profile) belowHome(key, name string) (string, error) {
	below := path.Clean(strings.TrimPrefix(name, "~/"))
	if !filepath.IsLocal(below) || below == "." || strings.ContainsAny(below[:1], "~${") { // as in $HOME, which nothing would replace
		return "", usage.Errorf("agents.%s.%s has %.200q, which is not below the sandbox's home", p.Name, key, name).Hint("write a path such as ~/.config/NAME")
	}
	return below, nil
}

// texts returns all of the profile that reaches the sandbox.
func (p *Profile) texts() []string {
	return slices.Concat(p.Command, p.TerminalCommand, slices.Collect(maps.Values(p.Env)), slices.Collect(maps.Values(p.Files)))
}

// mentions reports whether any text of the profile has a part.
func (p *Profile) mentions(part string) bool {
	return slices.ContainsFunc(p.texts(), func(text string) bool { return strings.Contains(text, part) })
}

// newExpander returns what replaces {{NAME}} with a variable's value, and {{NAME|json}} with that value as a quoted string.
// It also takes the spaces that other templates have.
func newExpander(variables map[string]string) *strings.Replacer {
	var pairs []string
	for name, value := range variables {
		quoted, _ := json.Marshal(value) // a string always encodes
		pairs = append(pairs, "{{"+name+"}}", value, "{{"+name+"|json}}", string(quoted))
		pairs = append(pairs, "{{ "+name+" }}", value, "{{ "+name+"|json }}", string(quoted), "{{ "+name+" | json }}", string(quoted))
	}
	return strings.NewReplacer(pairs...)
}
