// Package launch starts sessions that outlive the front end, by running the berth program again.
package launch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

// Flag returns a flag once for each value that is not empty.
func Flag(name string, values ...string) (flags []string) {
	for _, value := range values {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	return flags
}

// Run starts a task in the background, in the folder and with the settings of options.
func Run(ctx context.Context, options session.Options, task string, flags ...string) (session.Info, error) {
	return run(ctx, options, task, append([]string{"run", "--bg"}, flags...))
}

// Tell gives a session a message, and resumes it in the background unless it is running.
func Tell(ctx context.Context, options session.Options, id, text string) (session.Info, error) {
	return run(ctx, options, text, []string{"tell", id})
}

func run(ctx context.Context, options session.Options, input string, arguments []string) (info session.Info, err error) {
	self, err := os.Executable()
	if err != nil {
		return info, err
	}
	settings := slices.Concat(Flag("directory", options.Dir), Flag("config", options.ConfigFile), Flag("set", options.Set...))
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, slices.Concat(arguments, settings, []string{"--json", "-"})...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // which it passes on to its second process
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return info, cmp.Or(ctx.Err(), errorIn(stderr.String()), err)
	}
	return info, json.Unmarshal(stdout.Bytes(), &info)
}

// errorIn returns the error that the program has printed, with its hints, or nil.
func errorIn(stderr string) error {
	_, printed, found := strings.Cut("\n"+stderr, "\nberth: ")
	if !found {
		return nil
	}
	parts := strings.Split(strings.TrimSpace(printed), hint.Line(""))
	err := errors.New(parts[0])
	for _, cure := range parts[1:] {
		err = hint.For(err).Hint("%s", cure)
	}
	return err
}
