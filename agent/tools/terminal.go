package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

// longestTimeout limits the timeout that the model may ask for, unless the user's own timeout is longer.
const longestTimeout = time.Hour

type terminalArgs struct {
	Command    string `json:"command"`
	Timeout    int    `json:"timeout"`
	Workdir    string `json:"workdir"`
	Background bool   `json:"background"`
}

func (a terminalArgs) check() (policy.Request, error) {
	if strings.TrimSpace(a.Command) == "" {
		return policy.Request{}, errors.New(`the argument "command" is empty`)
	}
	return policy.Request{Command: a.Command, Path: a.Workdir}, refusePlaceholder(a.Command)
}

func (a terminalArgs) summary() string { return a.Command }

// refusePlaceholder refuses text for a program if the text holds a secret's placeholder. The program could
// write the placeholder over the real secret.
func refusePlaceholder(text string) error {
	if placeholder := secret.Placeholder(text); placeholder != "" {
		return fmt.Errorf("%s only stands for a secret, and a command would take it literally. "+
			"Use the environment variable or the file that holds the secret; to edit that file, use patch, which keeps the real value", placeholder)
	}
	return nil
}

func terminal(o Options) tool {
	limit := "By default there is none."
	if o.Timeout > 0 {
		limit = fmt.Sprintf("Default %.0f.", o.Timeout.Seconds())
	}
	return define(definition{
		name: "terminal", toolset: "terminal", effect: policy.RunsCommand,
		description: "Run a shell command and get its output and exit code. The directory and exported variables persist between calls. " +
			"There is no terminal and no input. Long output is cut in the middle. For files, prefer the file tools.",
		parameters: []parameter{
			{name: "command", kind: "string", required: true},
			{name: "timeout", kind: "integer", help: "Seconds until the command is killed. " + limit},
			{name: "workdir", kind: "string", help: "Directory for this command only."},
			{name: "background", kind: "boolean", help: "Return at once, for a server or a long job. Follow it with the process tool."},
		},
	}, func(ctx context.Context, a terminalArgs) (Result, error) {
		timeout := o.timeout(a.Timeout)
		if a.Background {
			timeout = 0
		}
		p, err := o.Sandbox.Run(ctx, a.Command, a.Workdir, timeout, a.Background)
		if p.TimedOut {
			p.Note = join(p.Note, fmt.Sprintf("timed out after %.0f s; give a longer timeout, or run it in the background", timeout.Seconds()))
		}
		delete(o.jobs, p.Job) // a new sandbox counts its jobs from 1 again
		result := p.result(o.Secrets.Mask)
		result.Waiting = err == nil && !a.Background && o.waits(ctx, a.Command)
		return result, err
	})
}

// waits reports whether a command is a way of waiting for a background one.
func (o Options) waits(ctx context.Context, command string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()", r) })
	if !slices.Contains(words, "sleep") {
		return false
	}
	jobs, _ := o.Sandbox.Job(ctx, "list", 0, "", 0) // the next call reports a lost sandbox
	return slices.ContainsFunc(jobs, func(p Process) bool { return p.Running })
}

// timeout returns the limit for a command for which the model has asked for so many seconds.
func (o Options) timeout(asked int) time.Duration {
	switch {
	case asked == 0:
		return o.Timeout
	case o.Timeout == 0:
		return seconds(asked)
	}
	return min(seconds(asked), max(o.Timeout, longestTimeout))
}

// Result returns the command's output as plain text, followed by a line with its status. Secrets are not
// masked.
func (p Process) Result() Result { return p.result(func(text string) string { return text }) }

func (p Process) result(mask func(string) string) Result {
	text := p.output(mask)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	status := join(p.status(), p.Note)
	if p.Dir != "" {
		status = join(status, "the directory is now "+p.Dir)
	}
	failed := !p.Running && (p.Code != 0 || p.TimedOut || p.Stopped)
	status = "[" + strings.ToValidUTF8(status, "\ufffd") + "]"
	result := Result{Text: text + status, Failed: failed}
	if failed {
		result.Cause = status
	}
	return result
}

func (p Process) status() string {
	status := fmt.Sprintf("exit code %d", p.Code)
	switch {
	case p.Running:
		status = "running"
	case p.TimedOut, p.Stopped && p.Job != 0:
		status = "killed"
	case p.Stopped:
		status = "interrupted"
	}
	if p.Job != 0 {
		return fmt.Sprintf("session_id %s%d: %s", jobPrefix, p.Job, status)
	}
	return status
}

// join puts a semicolon between two notes, either of which may be empty.
func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// LatestLines returns the last lines of a running command's output, as plain text with its secrets masked.
// It holds back what may be the beginning of a secret. Cut says that the output began before raw.
func LatestLines(raw []byte, cut bool, most int, secrets *secret.Masker) string {
	const longestLine = 1000
	for i := len(raw) - 1; i >= max(0, len(raw)-utf8.UTFMax); i-- {
		if utf8.RuneStart(raw[i]) && !utf8.FullRune(raw[i:]) {
			raw = raw[:i]
			break
		}
	}
	// Where the output was cut, the rest of a secret may no longer be recognised.
	firstBreak := bytes.IndexAny(raw, "\r\n")
	if cut && firstBreak >= 0 {
		raw = raw[firstBreak+1:]
	}
	text, from := plain(raw), 0
	if cut && firstBreak < 0 {
		from = len(text) / 2
	}
	masked := secrets.Scan(text).Masked(from, max(from, secrets.Settled(text)))
	lines := strings.Split(strings.TrimRight(strings.ToValidUTF8(masked, ""), " \t\n"), "\n")
	lines = lines[max(0, len(lines)-most):]
	for i, line := range lines {
		lines[i] = beginning(line, longestLine)
	}
	return strings.Join(lines, "\n")
}
