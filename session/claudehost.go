package session

import (
	"cmp"
	"context"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/claudehost"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/usage"
)

// claudeHostModel is the setting that names Claude Code's model, and under which a session pins it.
const claudeHostModel = "agents." + claudehost.Name + ".model"

// WantsClaudeHost reports whether a start is for [Client.RunClaudeHost]. A session keeps its agent unless the command line names another.
func (c *Client) WantsClaudeHost(ctx context.Context, start Start) bool {
	roster, err := c.roster(ctx, cmp.Or(start.Resume, start.Fork))
	return err == nil && slices.Equal(roster.Names(), []string{claudehost.Name})
}

// RunClaudeHost does as [Client.Run], with the user's own Claude Code in the place of a model. Berth is the path of the berth program.
func (c *Client) RunClaudeHost(ctx context.Context, berth, task string, start Start) (info Info, err error) {
	defer c.leave(&err)
	if task, err = c.typedTask(task, start); err != nil {
		return info, err
	}
	if err := c.refuseForClaudeHost(start); err != nil {
		return info, err
	}
	claude := &claudehost.Claude{Dir: filepath.Join(c.Home(), claudehost.Name), Relay: []string{berth, "mcp", "--socket"}}
	if claude.Program, err = exec.LookPath("claude"); err != nil {
		return info, usage.Errorf("%s needs your own Claude Code: %w", claudehost.Name, err).
			Hint("install it, so that `claude` is on your PATH, and log in there")
	}
	var record store.Session
	if id := cmp.Or(start.Resume, start.Fork); id != "" {
		if record, err = c.opener.Find(ctx, id); err != nil {
			return info, err
		}
	}
	driver := &dialogue.Driver{Kind: drive.Task, Model: c.claudeAsModel(claude, record.Pinned), Agent: claudeHostAgent{native.Agent{Servers: c.servers}, claude}, Images: start.Images}
	return c.forClaudeHost().run(ctx, task, start, driver)
}

// TellClaudeHost does as [Client.Tell], but resumes the session with [Client.RunClaudeHost].
func (c *Client) TellClaudeHost(ctx context.Context, berth, id, text string, start Start) (Info, error) {
	for {
		record, err := c.find(ctx, id)
		if err != nil || c.book.Mask.Typed(text) == "" || c.book.Listening(record.ID) {
			return c.Tell(ctx, id, text, start)
		}
		if record.Kept || !c.book.Locked(record.ID) {
			return c.RunClaudeHost(ctx, berth, text, start.Resuming(record.ID))
		}
		if err := ledger.Pause(ctx); err != nil {
			return Info{}, err
		}
	}
}

// refuseForClaudeHost returns an error for what the user has asked for, and Claude Code would not honour.
func (c *Client) refuseForClaudeHost(start Start) error {
	refuse := func(what, cure string) error {
		return usage.Errorf("%s cannot take %s", claudehost.Name, what).Hint("%s; docs/subscriptions.md lists what this agent lacks", cure)
	}
	own := c.settings.Agents[claudehost.Name]
	switch {
	case start.Attempts > 1:
		return refuse("--attempts", "leave it out")
	case c.settings.Agent.MaxCostUSD > 0:
		return refuse("agent.max_cost_usd, since Claude Code names a cost only at the end", "add --set agent.max_cost_usd=0")
	case slices.ContainsFunc(start.Toolsets, func(name string) bool { return name != "terminal" && name != "file" }):
		return refuse("other toolsets than terminal and file", "name only those")
	case own.Provider != "" || own.APIMode != "" || len(own.Command)+len(own.State)+len(own.Env)+len(own.Files) > 0:
		return refuse("any setting under agents."+claudehost.Name+" but model", "remove the others")
	}
	// In a file, these keys are meant for Berth's own model.
	for _, key := range strings.Fields(`model.provider model.base_url model.api_key model.key_env model.api_mode model.max_tokens
		model.context_length agent.reasoning_effort agent.api_max_retries agent.outage_seconds fallback_model fallback_providers compression`) {
		if value, _ := c.settings.Get(key); value.Flag {
			return refuse(key, "leave it out, since Claude Code's own settings decide that")
		}
	}
	return nil
}

// claudeAsModel chooses Claude Code's model. The settings' model.default is Berth's own, so it counts only on the command line.
func (c *Client) claudeAsModel(claude *claudehost.Claude, pinned []string) models.Choice {
	var choice models.Choice
	for _, pin := range pinned {
		if name, isOwn := strings.CutPrefix(pin, claudeHostModel+"="); isOwn {
			claude.Model = name
		} else {
			choice.Pinned = append(choice.Pinned, pin)
		}
	}
	for _, key := range []string{claudeHostModel, "model.default"} {
		if value, _ := c.settings.Get(key); value.Flag {
			claude.Model = value.Text
		}
	}
	if claude.Model != "" {
		choice.Pinned = append(choice.Pinned, claudeHostModel+"="+claude.Model)
	}
	claude.Model = cmp.Or(claude.Model, c.settings.Agents[claudehost.Name].Model)
	choice.Endpoint = provider.Endpoint{Model: cmp.Or(claude.Model, "claude")}
	choice.Routes = []loop.Route{{
		Provider: claudehost.Name, Name: "Claude Code", Model: claude, Stale: claudehost.SilenceLimit,
		Window: &compress.Window{Tokens: math.MaxInt32}, Summariser: &compress.Summariser{},
	}}
	return choice
}

// forClaudeHost returns a client whose turns offer the tools of `berth mcp`, and leave compression and prices to Claude Code.
func (c *Client) forClaudeHost() *Client {
	client, runner, settings := *c, *c.runner, *c.settings
	catalog := toolset.Catalog{Settings: c.settings}
	offered := catalog.ForAgent(nil)
	others := slices.DeleteFunc(catalog.Offered([]string{"all"}), func(name string) bool { return slices.Contains(offered, name) })
	settings.Agent.DisabledToolsets = slices.Concat(settings.Agent.DisabledToolsets, others)
	settings.Compression.Enabled = false
	settings.Model.Price = provider.Sections{}.Model.Price
	runner.Settings = &settings
	client.runner = &runner
	return &client
}

// claudeHostAgent is Berth's own loop, with the agent's name and Claude Code's conversation in the record.
type claudeHostAgent struct {
	native.Agent
	claude *claudehost.Claude
}

func (claudeHostAgent) Name() string { return claudehost.Name }

func (a claudeHostAgent) Prepare(env *drive.Env) error {
	switch r := env.Record(); {
	case r.Private && !r.InPlace: // the folder is no part of the work
	case userfile.Within(string(env.Book.Home), r.Checkout):
		return usage.Errorf("Claude Code would run in %s, which is inside %s", a.claude.Dir, r.Checkout).Hint("set BERTH_HOME to a folder outside it")
	case userfile.Within(a.claude.Program, r.Checkout):
		return usage.Errorf("the first `claude` on your PATH is the repository's own: %s", a.claude.Program).Hint("take that folder off your PATH")
	}
	return nil
}

func (a claudeHostAgent) Open(ctx context.Context, c *dialogue.Conversation) (dialogue.Worker, error) {
	a.claude.Conversation = c.Env.Record().Hosted.Session
	a.claude.Started = func(conversation, model string) error {
		return c.Env.Ledger().Update(func(r *store.Session) {
			r.Hosted.Session = conversation
			r.Model = cmp.Or(model, r.Model)
		})
	}
	worker, err := a.Agent.Open(ctx, c)
	return claudeHostWorker{worker, a.claude}, err
}

type claudeHostWorker struct {
	dialogue.Worker
	claude *claudehost.Claude
}

func (w claudeHostWorker) Close() {
	w.claude.Close()
	w.Worker.Close()
}

// Home returns Berth's home folder.
func (c *Client) Home() string { return c.settings.Home }
