package chat

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// A slashCommand is a command of the chat. It has one of run, inLoop for what takes no time, and start for what may start a job of its own.
type slashCommand struct {
	name, arguments, help string
	run                   func(c *Chat, ctx context.Context, argument string) error
	inLoop                func(*Chat)
	start                 func(c *Chat, ctx context.Context, typed line)
	// anyTime says that it does not wait for the model's work to end.
	anyTime bool
	// endsOffer says that it changes what an answer to the chat's last question would mean.
	endsOffer bool
}

// slashCommands returns all commands. A variable would refer to itself, since /help lists them.
func slashCommands() []slashCommand {
	return []slashCommand{
		{name: "/diff", arguments: "[--stat]", help: "Show what the session has changed", run: (*Chat).diff, anyTime: true},
		{name: "/undo", arguments: "[N]", help: "Take back the last change, or go to checkpoint N", run: (*Chat).undo},
		{name: "/merge", arguments: "[--squash]", help: "Bring the work into your current branch", run: (*Chat).merge},
		{name: "/sync", help: "Bring your own commits and edits into the session", start: (*Chat).sync},
		{name: "/plan", arguments: "[TEXT]", help: "Plan first, and change nothing until you agree", start: (*Chat).plan, endsOffer: true},
		{name: "/resume", arguments: "[ID]", help: "Go on with another session", start: (*Chat).resume, endsOffer: true},
		{name: "/bg", arguments: "PROMPT", help: "Start another session from the current files", run: (*Chat).startBackground, anyTime: true},
		{name: "/stop", help: "Stop the model's work, as Esc does", inLoop: (*Chat).stop},
		{name: "/new", help: "Begin a fresh conversation, and read the settings again", start: (*Chat).renew, endsOffer: true},
		{name: "/reset", help: "The same as /new", start: (*Chat).renew, endsOffer: true},
		{name: "/compress", help: "Summarise the conversation now", run: (*Chat).compress},
		{name: "/model", arguments: "[NAME [PROVIDER]]", help: "Show or change the model", start: (*Chat).model},
		{name: "/usage", help: "Show tokens and cost", run: (*Chat).usage, anyTime: true},
		{name: "/status", help: "Show the session and its checkpoints", run: (*Chat).status, anyTime: true},
		{name: "/skills", help: "List the skills", run: (*Chat).skills, anyTime: true},
		{name: "/help", help: "Show this", run: (*Chat).help, anyTime: true},
		{name: "/exit", help: "Leave, with the work on the branch", inLoop: func(c *Chat) { c.leaving = true }},
	}
}

func slashNames() (names []string) {
	for _, command := range slashCommands() {
		names = append(names, command.name)
	}
	return names
}

// otherNames are the names that Hermes Agent has for some commands.
var otherNames = map[string]string{"/quit": "/exit", "/background": "/bg", "/clear": "/new"}

// parseSlash returns no command for a message, which may begin with a path.
func parseSlash(text string) (command *slashCommand, argument string, err error) {
	name := text[:strings.IndexFunc(text+" ", unicode.IsSpace)]
	if !strings.HasPrefix(name, "/") || strings.ContainsAny(name[1:], "/.*") {
		return nil, "", nil
	}
	argument, name = strings.TrimSpace(text[len(name):]), strings.ToLower(name)
	i := slices.Index(slashNames(), cmp.Or(otherNames[name], name))
	if i < 0 {
		return nil, "", hint.Errorf("there is no command %s", display.OneLine(name, 40)).Hint("/help lists them")
	}
	if command = &slashCommands()[i]; argument != "" && command.arguments == "" {
		return nil, "", hint.Errorf("%s takes no arguments", name).Hint("/help lists the commands")
	}
	return command, argument, nil
}

func (c *Chat) help(context.Context, string) error {
	var rows view.Rows
	add := func(what, help string) { rows = append(rows, view.Labelled(view.Strong.Textf("%-24s", what), help)) }
	for _, command := range slashCommands() {
		add(command.name+" "+command.arguments, command.help)
	}
	add("!COMMAND", "Run your own command in the sandbox, without input")
	add("@PATH", "In a message, attach a file, a folder or a picture")
	c.progress.Show(append(rows, view.Remark("Alt-Enter or \\ Enter: a new line. Tab: complete. Up, Ctrl-R: history."))...)
	return nil
}

func (c *Chat) stop() {
	c.stopJob()
	if c.job == nil {
		c.remark("nothing is running here; `berth stop ID` ends a session in the background")
	}
}

var errNoSession = hint.Errorf("there is no session yet").Hint("it begins with your first message")

func (c *Chat) diff(ctx context.Context, argument string) error {
	if argument != "" && argument != "--stat" {
		return hint.Errorf("/diff takes only --stat").Hint("`!git diff -- PATH` shows a part")
	} else if c.session.ID() == "" {
		return errNoSession
	}
	var patch strings.Builder
	if err := c.client.Diff(ctx, c.session.ID(), &patch, argument != ""); err != nil {
		return err
	}
	if patch.Len() == 0 {
		c.remark("no files have changed")
	}
	c.progress.Show(view.Patch(patch.String(), 0, c.width())...)
	return nil
}

func (c *Chat) undo(ctx context.Context, argument string) (err error) {
	to := session.Previous
	if argument != "" {
		if to, err = strconv.Atoi(argument); err != nil || to < 0 {
			return hint.Errorf("/undo takes the number of a checkpoint").Hint("/status lists them")
		}
	}
	info, err := c.session.Undo(ctx, to)
	if err == nil {
		c.progress.Show(view.Undone(info, c.width())...)
		c.transcript.noteFiles(info)
	}
	return err
}

func (c *Chat) merge(ctx context.Context, argument string) error {
	if argument != "" && argument != "--squash" {
		return hint.Errorf("/merge takes only --squash").Hint("/help lists the commands")
	}
	landed, err := c.session.Merge(ctx, argument != "")
	if err == nil {
		c.progress.Show(view.FailedCheckWarning(landed.Info)...)
		c.progress.Show(view.Landed(landed, "merged", "the session goes on, and /merge brings in later work too", c.width())...)
	}
	return err
}

func (c *Chat) sync(ctx context.Context, _ line) {
	if c.queue.asking { // the sync begins the session, and brings the changes in
		c.dropQuestions()
	}
	c.startJob(ctx, false, func(ctx context.Context, _ *job) error {
		c.progress.Busy("syncing")
		synced, err := c.session.Sync(ctx)
		if err == nil {
			c.progress.Show(view.Synced(synced, c.width())...)
			c.transcript.noteFiles(synced.Info)
		}
		return err
	})
}

func (c *Chat) renew(ctx context.Context, _ line) {
	c.startJob(ctx, false, func(ctx context.Context, j *job) error {
		model, err := c.reopen(ctx, j, nil, func() error { return c.session.Reset(ctx) })
		if err == nil {
			c.remark("this is a fresh conversation with %s, on the same files", model)
		}
		return err
	})
}

func (c *Chat) compress(ctx context.Context, _ string) error {
	tried, err := c.session.Compress(ctx)
	if err == nil && !tried {
		c.remark("there is nothing to summarise yet")
	}
	return err
}

func (c *Chat) model(ctx context.Context, typed line) {
	c.startJob(ctx, false, func(ctx context.Context, j *job) error {
		model := c.session.Status().Model
		set, err := modelSettings(typed.argument)
		if len(set) > 0 {
			model, err = c.reopen(ctx, j, set, func() error { return nil })
		}
		if err == nil {
			c.remark("the model is %s", model)
		}
		return err
	})
}

// modelSettings returns the overrides, as KEY=VALUE, that the argument of /model stands for.
func modelSettings(argument string) (set []string, err error) {
	words := strings.Fields(argument)
	if len(words) == 3 && words[1] == "--provider" { // as in Hermes Agent
		words = slices.Delete(words, 1, 2)
	}
	if len(words) > 2 || slices.ContainsFunc(words, func(word string) bool { return word[0] == '-' }) {
		return nil, hint.Errorf("/model takes a name, and perhaps a provider").Hint("/model claude-opus-4-6 anthropic")
	}
	keys := []string{"model.default", "model.provider"}
	for i, word := range words {
		set = append(set, keys[i]+"="+word)
	}
	return set, nil
}

func (c *Chat) usage(ctx context.Context, _ string) error {
	status := c.session.Status()
	if status.Session == "" {
		return errNoSession
	}
	info, err := c.client.Show(ctx, status.Session)
	if err == nil {
		c.progress.Show(view.Usage(info, status)...)
	}
	return err
}

func (c *Chat) status(ctx context.Context, _ string) error {
	status := c.session.Status()
	if status.Session == "" {
		c.remark("%s on %s; the session begins with your first message", status.Model, status.Backend)
		return nil
	}
	info, err := c.client.Show(ctx, status.Session)
	if err == nil {
		info.Answer = ""
		c.progress.Show(append(view.Session(info, c.width()), c.background.list()...)...)
	}
	return err
}

func (c *Chat) skills(context.Context, string) error {
	skills := c.client.Skills()
	if len(skills) == 0 {
		c.remark("there are no skills; each is a skills/NAME/SKILL.md in Berth's home")
	}
	for _, skill := range skills {
		name := display.OneLine(skill.Name, 64)
		c.progress.Show(view.Labelled(view.Strong.Text(name), display.OneLine(skill.Description, max(c.width()-len(name)-2, 20))))
	}
	return nil
}
