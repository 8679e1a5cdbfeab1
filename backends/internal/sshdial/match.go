package sshdial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// enter reports whether the lines after a Host or Match line apply.
func (c *config) enter(l line) (applies bool, err error) {
	if err := l.split(); err != nil {
		return false, err
	}
	if l.keyword == "host" {
		return matchList(l.words, cmp.Or(c.finalName, c.alias)), nil
	}
	applies = true
	for words := l.words; len(words) > 0; {
		name, argument, rest, err := cutCriterion(words)
		if err != nil {
			return false, l.blame(err)
		}
		words = rest
		name, negated := strings.CutPrefix(name, "!")
		c.wantsFinal = c.wantsFinal || name == "final"
		if !applies {
			continue
		}
		met, err := c.meets(name, argument)
		if err != nil {
			return false, l.blame(err)
		}
		applies = met != negated
	}
	return applies, nil
}

func cutCriterion(words []string) (name, argument string, rest []string, err error) {
	name, argument, joined := strings.Cut(words[0], "=")
	name = strings.ToLower(name)
	if joined || slices.Contains([]string{"all", "canonical", "final"}, strings.TrimPrefix(name, "!")) {
		return name, argument, words[1:], nil
	}
	if len(words) == 1 {
		return "", "", nil, fmt.Errorf("%s needs an argument", name)
	}
	return name, words[1], words[2:], nil
}

func (c *config) meets(criterion, argument string) (bool, error) {
	patterns := strings.Split(argument, ",")
	switch criterion {
	case "all":
		return true, nil
	case "canonical", "final":
		return c.finalName != "", nil
	case "host":
		return matchHost(argument, c.hostName()), nil
	case "originalhost":
		return matchHost(argument, c.alias), nil
	case "user":
		return matchList(patterns, c.remoteUser()), nil
	case "localuser":
		return matchList(patterns, c.local.user), nil
	case "tagged":
		return matchList(patterns, c.word("tag")), nil
	case "localnetwork":
		return onNetwork(patterns)
	case "exec":
		command, err := c.expand(argument, forShell)
		if err != nil {
			return false, err
		}
		return c.succeeds(command)
	}
	return false, unsupported{"Match " + criterion}
}

// run reports whether the command of a Match exec succeeds.
func (l *local) run(ctx context.Context, command string) (bool, error) {
	cmd := exec.CommandContext(ctx, l.shell, "-c", command)
	cmd.Env, cmd.Dir = l.environ, commandDir
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return false, nil
	}
	return err == nil, err
}

// onNetwork reports whether this machine has an address in one of the networks.
func onNetwork(networks []string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, text := range networks {
		contains := net.ParseIP(text).Equal
		if _, network, err := net.ParseCIDR(text); err == nil {
			contains = network.Contains
		} else if !isAddress(text) {
			return false, err
		}
		for _, address := range addresses {
			if own, ok := address.(*net.IPNet); ok && contains(own.IP) {
				return true, nil
			}
		}
	}
	return false, nil
}

// matchHost compares a name with patterns between commas, in any case.
func matchHost(patterns, name string) bool {
	return matchList(strings.Split(strings.ToLower(patterns), ","), strings.ToLower(name))
}

// matchList reports whether some pattern matches, and none that begins with a !.
// Brackets are themselves, as in [host]:port.
func matchList(patterns []string, text string) (found bool) {
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); change.MatchText(pattern, text) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}
