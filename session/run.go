package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/retry"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/store"
)

const maxInstructions = 64 << 10

// Run has the model work on a task to its end. In a resumed session, the empty
// task means the one before. When ctx is done it stops, and keeps the work so
// far. Once a session has started, Info describes it also when there is an
// error, which is then the provider's or the sandbox's.
func (c *Client) Run(ctx context.Context, task string, start Start) (Info, error) {
	task = strings.TrimSpace(strings.ToValidUTF8(task, "\ufffd"))
	if task == "" && start.Resume == "" {
		return Info{}, usage("the task is empty\nhint: say what to do: berth run \"fix the failing test\"")
	}
	chosen, err := c.chooseModel(ctx, start.Resume)
	if err != nil {
		return Info{}, err
	}
	t, err := c.begin(ctx, task, chosen, start)
	if err != nil {
		return Info{}, err
	}
	history, news, err := t.recall()
	if err != nil {
		return t.finish(agent.Outcome{Reason: agent.SandboxError, Err: err})
	}
	journal := newJournal(t)
	loop := agent.Agent{
		Model: retry.Wrap(formats[chosen.APIMode].open(toEndpoint(chosen.Endpoint)), c.config.Agent.APIMaxRetries),
		Tools: tools.New(tools.Options{
			Sandbox: &toolSandbox{turn: t}, Toolsets: c.toolsets(t.snapshot().Toolsets), Timeout: c.config.Terminal.Timeout, History: history,
		}),
		Gate: t.gate, Journal: journal,
		System: t.place().Prompt(), CacheKey: t.id, MaxTurns: c.config.Agent.MaxTurns, History: history,
	}
	outcome := loop.Turn(t.ctx, cmp.Or(task, "Go on with the task.")+news)
	if err := journal.Settle(); err != nil {
		outcome.Reason, outcome.Err = agent.SandboxError, err
	}
	t.modelKnows = true
	return t.finish(outcome)
}

// recall returns the conversation so far, and what has happened since that the model must know.
func (t *turn) recall() (history []model.Message, news string, err error) {
	if !t.resumed {
		return nil, "", nil
	}
	<-t.started
	history, err = store.Messages[model.Message](t.client.store, &t.record)
	if len(history) == 0 {
		return nil, "", err
	}
	var paths []string
	more := ""
	for _, c := range t.checkpoints[min(t.record.Known, len(t.checkpoints)):] {
		paths = append(paths, c.Paths...)
		if c.Files > len(c.Paths) {
			more = " and more"
		}
	}
	news = "\n\n[Berth] This session was resumed. " + t.lost()
	slices.Sort(paths)
	if len(paths) > 0 {
		news += fmt.Sprintf(" These files may have changed since you saw them, by the user's edit, command or undo: %q%s.", slices.Compact(paths), more)
	}
	return history, news, err
}

func (t *turn) place() agent.Place {
	r := t.snapshot()
	place := agent.Place{
		Workspace: t.layout.Workspace, Dir: path.Join(t.layout.Workspace, r.Dir), System: t.layout.System,
		Container: t.layout.Container, Remote: t.layout.Remote,
		Date: r.Created.Format(time.DateOnly), Confined: r.Confined, Offline: r.Network == "none", InPlace: r.InPlace, Empty: r.Private,
	}
	if r.Private && !r.InPlace || r.Project != "" {
		return place
	}
	for _, dir := range slices.Compact([]string{"", r.Dir}) {
		if file, ok := t.instructions(r, dir); ok {
			place.Instructions = append(place.Instructions, file)
		}
	}
	return place
}

// instructions returns a folder's AGENTS.md, else its CLAUDE.md: from the
// session's base or, since many users keep them uncommitted, from the checkout.
func (t *turn) instructions(r store.Session, dir string) (agent.Instructions, bool) {
	sources := []func(name string) (string, bool){
		func(name string) (string, bool) { return t.repo.ReadFile(r.Base, name, maxInstructions+1) },
		func(name string) (string, bool) { return readRegular(r.Checkout, name, maxInstructions+1) },
	}
	if r.InPlace {
		slices.Reverse(sources)
	}
	for _, name := range []string{path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md")} {
		for _, read := range sources {
			if text, ok := read(name); ok {
				if len(text) > maxInstructions {
					text = text[:maxInstructions] + "\n[cut here; read the file for the rest]"
				}
				return agent.Instructions{Path: name, Text: strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), "\ufffd")}, true
			}
		}
	}
	return agent.Instructions{}, false
}

// readRegular follows no link, with which a repository could have any file of the user's sent to the model.
func readRegular(dir, name string, limit int64) (string, bool) {
	file := filepath.Join(dir, name)
	target, err := filepath.EvalSymlinks(file)
	info, statErr := os.Lstat(file)
	if errors.Join(err, statErr) != nil || target != file || !info.Mode().IsRegular() {
		return "", false
	}
	content, err := os.Open(file)
	if err != nil {
		return "", false
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, limit))
	return string(text), err == nil
}
