package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/dev/scripted"
)

var packages = []string{"@openai/codex@0.177.3", "@mariozechner/pi-coding-agent@0.73.1"}

// install returns the folder with the peers' programs.
func install() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix, wanted := filepath.Join(cache, "berth-lab", "peers"), strings.Join(packages, " ")
	programs, note := filepath.Join(prefix, "node_modules", ".bin"), filepath.Join(prefix, "installed")
	if installed, _ := os.ReadFile(note); string(installed) == wanted {
		return programs, nil
	}
	args := []string{"install", "--prefix", prefix, "--ignore-scripts", "--no-save", "--no-package-lock", "--no-audit", "--no-fund"}
	if output, err := exec.Command("npm", append(args, packages...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("npm: %w\n%s", err, output)
	}
	return programs, os.WriteFile(note, []byte(wanted), 0o644)
}

// program is an agent, and how to run it against a model.
type program struct {
	name string
	// line starts it. The task comes last.
	line []string
	// settings is a file below the home. Its text takes the model's address.
	settings, text string
	// tool runs the command that it is given as argument.
	tool, argument string
	// check says what a run has left out that its time should include.
	check func(home string, c course) error
	// tidy removes what a run has left, if that is large.
	tidy []string
}

const task = "Fix the failing test."

// Each is told of a window so large that none compresses its conversation.
func programs(berth, peers string) []program {
	return []program{{
		name: "Berth", line: []string{berth, "run", "--prepare", "none"}, tool: "terminal", argument: "command", tidy: []string{berth, "discard", "last"},
		check:    func(home string, c course) error { return checkSession(berth, home, c) },
		settings: ".berth/config.yaml", text: `
model: {provider: custom, default: scripted, base_url: %q, context_length: 10000000}
agent: {max_turns: 0}
terminal: {confine: require}
`}, {
		name: "Codex", line: []string{peers + "/codex", "exec", "--sandbox", "workspace-write"}, tool: "exec_command", argument: "cmd",
		settings: ".codex/config.toml", text: `
model = "scripted"
model_provider = "lab"
model_context_window = 10000000
analytics.enabled = false
[model_providers.lab]
name = "lab"
base_url = %q
`}, {
		name: "pi", line: []string{peers + "/pi", "--offline", "--provider", "lab", "--model", scripted.Model, "-p"}, tool: "bash", argument: "command",
		settings: ".pi/agent/models.json", text: `
{"providers": {"lab": {"baseUrl": %q, "api": "openai-completions", "apiKey": "none", "models": [{"id": "scripted", "contextWindow": 10000000}]}}}
`}}
}

// checkSession requires that the last session was confined, and has a checkpoint for each change.
func checkSession(berth, home string, c course) error {
	var session struct {
		Confined    bool
		Checkpoints []struct{}
	}
	output, err := command(home, c.dir, berth, "show", "--json", "last").Output()
	if err = errors.Join(err, json.Unmarshal(output, &session)); err != nil {
		return fmt.Errorf("berth show: %w", err)
	}
	if !session.Confined || c.change && len(session.Checkpoints) != c.steps+1 {
		return fmt.Errorf("the session of %d steps has %d checkpoints, and confined is %t", c.steps, len(session.Checkpoints), session.Confined)
	}
	return nil
}

func (p program) configure(home, address string) error {
	path := filepath.Join(home, p.settings)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, p.text, address), 0o600)
}
