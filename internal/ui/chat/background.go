package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/launch"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// backgroundRuns are the sessions of /bg. Each has its own process, and so outlives the chat.
type backgroundRuns struct {
	// The chat waits for the sessions until giveUp ends watching.
	watching context.Context
	giveUp   context.CancelFunc
	waiting  sync.WaitGroup

	mu sync.Mutex
	// ids are those of the sessions that still run.
	ids []string
}

func (c *Chat) startBackground(ctx context.Context, prompt string) error {
	if prompt == "" {
		return hint.Errorf("/bg needs a task").Hint("/bg write tests for the parser")
	}
	// Only the session knows how to read a folder that it works in.
	if c.session.Status().InPlace && !c.job.steerable {
		if _, err := c.session.Refresh(ctx); err != nil {
			return err
		}
	}
	info, err := launch.Run(ctx, c.settings, prompt, c.backgroundFlags()...)
	if err != nil {
		return fmt.Errorf("cannot start it in the background: %w", err)
	}
	c.remark("%s works on it in the background", info.Session)
	return c.announceEnd(info.Session)
}

func (c *Chat) backgroundFlags() []string {
	start := c.Start
	flags := slices.Concat(
		launch.Flag("prepare", start.Prepare...), launch.Flag("setup", start.Setup...), launch.Flag("verify", start.Verify...),
		launch.Flag("toolsets", start.Toolsets...), launch.Flag("fork", cmp.Or(c.session.ID(), start.Fork)))
	if c.session.ID() != "" {
		return append(flags, "--aside")
	}
	return slices.Concat(flags, launch.Flag("from", start.From), launch.Flag("dirty", strconv.FormatBool(start.Dirty)))
}

// announceEnd shows how a session has ended, once it has. It has a client of its own, since the chat's may be replaced meanwhile.
func (c *Chat) announceEnd(id string) error {
	client, err := session.Open(session.Options{Dir: c.settings.Dir, ConfigFile: c.settings.ConfigFile, Set: c.settings.Set})
	if err != nil {
		return err
	}
	b := &c.background
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ids = append(b.ids, id)
	b.waiting.Go(func() {
		defer client.Close()
		if info, err := client.Wait(b.watching, id); err == nil {
			b.mu.Lock()
			b.ids = slices.DeleteFunc(b.ids, func(other string) bool { return other == id })
			b.mu.Unlock()
			showBackgroundEnd(c.progress, info)
		}
	})
	return nil
}

func showBackgroundEnd(p *terminal.Progress, info session.Info) {
	width := p.Screen().Columns()
	heading := view.Rows{{}, view.Labelled(view.Accent.Text("from the background:"), display.OneLine(info.Title, width-22))}
	if info.StopReason == nil {
		p.Show(append(heading, view.Rowf("%s has crashed; `%s` goes on", info.Session, view.ResumeCommand(info)))...)
		return
	}
	p.Show(append(heading, view.Notices(info)...)...)
	p.ShowMarkdown(info.Answer)
	if info.Error != "" {
		p.Show(view.Error(errors.New(info.Error))...)
	}
	p.Show(view.BackgroundSummary(info, width)...)
}

func (b *backgroundRuns) running() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(slices.Values(b.ids))
}

func (b *backgroundRuns) list() view.Rows {
	ids := b.running()
	if len(ids) == 0 {
		return nil
	}
	return view.Rows{{}, view.Labelled(view.Faint.Text("in the background:"), strings.Join(ids, ", "))}
}

// wait returns when the end of every session has been announced, or ctx has ended.
func (b *backgroundRuns) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, b.giveUp)()
	b.waiting.Wait()
}

func (b *backgroundRuns) leave(p *terminal.Progress) {
	b.giveUp()
	b.waiting.Wait()
	for _, id := range b.running() {
		p.Note(id + " goes on in the background; `berth wait " + id + "` waits for it")
	}
}
