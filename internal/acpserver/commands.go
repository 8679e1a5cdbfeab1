package acpserver

import (
	"context"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// longestDiff is the most bytes of a patch that /diff shows.
const longestDiff = 256 << 10

// A command is what the user can type after a slash. Only its flag, or with "N" a number, may follow its name.
type command struct {
	name, argument, help string
	run                  func(c *chat, ctx context.Context, argument string) (view.Rows, error)
}

func commands() []command {
	return []command{
		{"diff", "--stat", "Show what the session has changed", (*chat).diff},
		{"merge", "--squash", "Bring the work into your checkout", (*chat).merge},
		{"undo", "N", "Take back the last change, or go back to checkpoint N", (*chat).undo},
		{"sync", "", "Give the session your own commits and saved edits", (*chat).sync},
		{"status", "", "Show the session, with its checkpoints", (*chat).status},
	}
}

// findCommand returns nil for a text that is a message, which may begin with a path.
func findCommand(text string) (_ *command, argument string) {
	words := strings.Fields(text)
	for _, c := range commands() {
		if len(words) > 0 && words[0] == "/"+c.name {
			return &c, strings.Join(words[1:], " ")
		}
	}
	return nil, ""
}

func (c *chat) announceCommands() {
	var offered []acp.AvailableCommand
	for _, command := range commands() {
		next := acp.AvailableCommand{Name: command.name, Description: command.help}
		if command.argument != "" {
			next.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: "[" + command.argument + "]"}}
		}
		offered = append(offered, next)
	}
	c.thread.send(acp.SessionUpdate{AvailableCommandsUpdate: &acp.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}

// runCommand shows a command's failure in the thread, as it does the result.
func (c *chat) runCommand(ctx context.Context, command *command, argument string) {
	var rows view.Rows
	var err error
	switch {
	case argument != "" && argument != command.argument && command.argument != "N":
		err = hint.Errorf("/%s does not take that", command.name).Hint("/%s %s", command.name, command.argument)
	case c.session.ID() == "" && command.name != "sync":
		err = hint.Errorf("there is no session yet").Hint("it begins with your first message")
	default:
		rows, err = command.run(c, ctx, argument)
	}
	if err != nil {
		rows = view.Error(err)
	}
	c.thread.report(rows)
}

func (c *chat) diff(ctx context.Context, argument string) (rows view.Rows, err error) {
	patch := &capture.Head{Limit: longestDiff}
	switch err := c.client.Diff(ctx, c.session.ID(), patch, argument != ""); {
	case err != nil:
		return nil, err
	case len(patch.Data) == 0:
		return view.Rows{view.Remark("no files have changed")}, nil
	case patch.Cut:
		rows = view.Rows{view.Remark("that is only the beginning; `berth diff " + c.session.ID() + "` has all")}
	}
	c.thread.say(fenced("diff", display.Inert(string(patch.Data))))
	return rows, nil
}

func (c *chat) merge(ctx context.Context, argument string) (view.Rows, error) {
	landed, err := c.session.Merge(ctx, argument != "")
	if err != nil {
		return nil, err
	}
	return append(view.FailedCheckWarning(landed.Info), view.Landed(landed, "merged", "", width)...), nil
}

func (c *chat) undo(ctx context.Context, argument string) (_ view.Rows, err error) {
	to := session.Previous
	if argument != "" {
		if to, err = strconv.Atoi(argument); err != nil || to < 0 {
			return nil, hint.Errorf("/undo takes the number of a checkpoint").Hint("/status lists them")
		}
	}
	info, err := c.session.Undo(ctx, to)
	if err != nil {
		return nil, err
	}
	return view.Undone(info, width), nil
}

func (c *chat) sync(ctx context.Context, _ string) (view.Rows, error) {
	synced, err := c.session.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return view.Synced(synced, width), nil
}

func (c *chat) status(ctx context.Context, _ string) (view.Rows, error) {
	info, err := c.client.Show(ctx, c.session.ID())
	if err != nil {
		return nil, err
	}
	info.Answer = ""
	return view.Session(info, width), nil
}
