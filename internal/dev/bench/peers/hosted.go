package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// hostedSteps is fewer than [manySteps], since each of Codex's steps is slow.
const hostedSteps = 100

// hostedHome returns the home of Berth's in which Codex is installed.
func hostedHome(peers string) string { return filepath.Join(peers, "..", "..", "berth") }

func installHosted(berth, peers string) error {
	cmd := exec.Command(berth, "agent", "install", "codex")
	cmd.Env = append(os.Environ(), "BERTH_HOME="+hostedHome(peers))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// hosted compares Codex in Berth's sandbox, with a checkpoint for each step, to the same Codex in its own sandbox.
func (r *race) hosted() error {
	berth, codex := r.field[0], r.field[1]
	inBerth := berth
	inBerth.name = "Codex in Berth"
	inBerth.line = slices.Concat(berth.line, []string{"--agent", "codex", "--set", "model.api_mode=codex_responses"})
	inBerth.tool, inBerth.argument = codex.tool, codex.argument
	home := filepath.Join(r.home(inBerth), ".berth")
	if err := errors.Join(os.MkdirAll(home, 0o700), os.Symlink(filepath.Join(hostedHome(r.peers), "agents"), filepath.Join(home, "agents"))); err != nil {
		return err
	}
	for _, kind := range []struct {
		name   string
		change bool
	}{{"runs a command", false}, {"also changes a file", true}} {
		laps, err := r.turns(*rounds, []program{inBerth, codex}, course{dir: r.small, steps: hostedSteps, change: kind.change})
		if err != nil {
			return err
		}
		r.table.heading(fmt.Sprintf("Codex hosted by Berth: %d steps, of which each %s, in ms", hostedSteps, kind.name))
		r.compare("the median step", laps, (*lap).medianStep, 1)
	}
	return nil
}
