package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
)

// script returns commands as they are stored. Only this process knows the secrets in them.
func (m *masker) script(lines []string, typed bool) (script store.Script) {
	script.Typed = typed
	for _, line := range lines {
		masked := m.text(line)
		if masked != line {
			script.Masked = true
			m.originals.Store(masked, line)
		}
		script.Lines = append(script.Lines, masked)
	}
	return script
}

// original returns a script's line as it is to be run.
func (m *masker) original(line string) string {
	original, _ := m.originals.Load(line)
	text, _ := original.(string)
	return cmp.Or(text, line)
}

func (m *masker) canRun(script store.Script) bool {
	for _, line := range script.Lines {
		if m.original(line) != line {
			return true
		}
	}
	return !script.Masked
}

func atTop(script store.Script) store.Script {
	script.AtTop = len(script.Lines) > 0
	return script
}

// takeScripts puts the commands that the user has typed in place of the session's.
func (t *turn) takeScripts() error {
	r, mask := &t.record, t.client.mask
	if len(t.start.Setup) > 0 {
		r.Setup = atTop(mask.script(t.start.Setup, true))
	}
	if len(t.start.Verify) > 0 {
		r.Check = mask.script(t.start.Verify, true)
	}
	switch checks := !t.byUser || len(t.start.Verify) > 0; {
	case !mask.canRun(r.Setup):
		return usage("the setup of the session %s held a secret, which was not stored\nhint: give it again with --setup", t.id)
	case checks && !mask.canRun(r.Check):
		return usage("the check of the session %s held a secret, which was not stored\nhint: give it again with --verify", t.id)
	case len(r.Check.Lines) > 0 && r.Project != "":
		return usage("a check needs a copy of the files, and with worktree: false on ssh there is none\nhint: add --worktree, or drop --verify")
	}
	return nil
}

// deniedError is the policy's reason.
type deniedError string

func (e deniedError) Error() string { return "denied: " + string(e) }

// runLine runs a script's line in a shell of its own, in a sandbox that is up.
// Unless the user has typed it, it passes the gate first.
func (t *turn) runLine(ctx context.Context, script store.Script, line string, timeout time.Duration, stdout, stderr io.Writer) (backends.Result, error) {
	command := backends.Command{Line: []byte(t.client.mask.original(line)), Isolated: true, Timeout: timeout}
	if script.AtTop {
		command.Dir = "."
	}
	if !script.Typed {
		if d := t.gate.admitOwn(ctx, string(command.Line), cmp.Or(command.Dir, t.record.Dir, ".")); d.Verdict != policy.Allow {
			return backends.Result{}, deniedError(d.Reason)
		}
	}
	if strings.Contains(strings.TrimSpace(line), "\n") { // or only the last line could fail
		command.Line = append([]byte("set -e; "), command.Line...)
	}
	defer t.activity.waitOn(t.box)()
	result, err := t.box.Run(ctx, command, stdout, stderr)
	if err != nil {
		return result, err
	}
	return result, t.checkDisks(t.box)
}

func explainTimeout(result backends.Result, limit time.Duration) backends.Result {
	if result.TimedOut {
		result.Note = strings.TrimSuffix(fmt.Sprintf("it timed out after %s (terminal.timeout); %s", limit, result.Note), "; ")
	}
	return result
}

// saveCall stores a command that is no model's.
func (t *turn) saveCall(line string) error {
	arguments, err := json.Marshal(map[string]string{"command": line})
	return errors.Join(err, t.save(agent.ToolCall{Tool: "terminal", Arguments: arguments}))
}
