package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/detach"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/work"
)

// goesToHost reports whether a model's turn is to run on a host: because the user says so, or because the session's last such turn has.
func (c *Client) goesToHost(ctx context.Context, start Start) bool {
	if start.Detach || start.Here || start.Resume == "" || c.settings.IsCarried() {
		return start.Detach
	}
	record, err := c.opener.Find(ctx, start.Resume)
	if err != nil || record.Detached == nil || record.Detached.ModelRanHere { // the turn reports the error
		return false
	}
	settings, err := c.planner.SettingsFor(record)
	return err == nil && settings.Backend.HostKey != ""
}

// runOnHost hands one session over. Unless it is to go on in the background, it then shows the session until that ends.
func (c *Client) runOnHost(ctx context.Context, start Start, work protocol.Work) (Info, error) {
	follows := !start.Detach && !start.Background
	checked := start
	checked.Detach = true
	if err := checked.validate(c.settings); err != nil {
		return Info{}, err
	}
	records, err := c.sendToHost(ctx, start, work)
	if err != nil {
		return Info{}, err
	}
	info := c.describeSent(ctx, records, !follows)[0]
	if start.Started != nil {
		c.book.AwaitObserver(ctx)
		start.Started(info)
	}
	if !follows {
		return info, nil
	}
	return c.follow(ctx, records[0])
}

func (c *Client) eachOnHost(ctx context.Context, tasks []string, start Start, each Each) ([]Info, error) {
	records, err := c.sendToHost(ctx, start, protocol.Work{Tasks: describeEach(tasks, c.book.Mask.Typed), Jobs: each.Jobs})
	if err != nil {
		return nil, err
	}
	infos := c.describeSent(ctx, records, true)
	if each.Started != nil {
		c.book.AwaitObserver(ctx)
		each.Started(infos)
	}
	return infos, nil
}

// sendToHost opens a session for each task, and returns their records as they were sent.
func (c *Client) sendToHost(ctx context.Context, start Start, todo protocol.Work) (records []store.Session, err error) {
	if len(start.Images) > 0 && todo.Line != "" {
		return nil, errNoModelForImages()
	}
	todo.Prepare = start.Prepare
	todo.Setup = start.Setup
	todo.Verify = start.Verify
	for _, image := range start.Images {
		todo.Pictures = append(todo.Pictures, protocol.Picture{Image: image, Data: image.Data})
	}
	roster, err := c.roster(ctx, cmp.Or(start.Resume, start.Fork))
	if err != nil {
		return nil, err
	}
	d := detach.Departure{Resumed: start.Resume != "", Work: todo}
	d.IsContest = todo.Line == "" && todo.Pipeline == nil && todo.Jobs == 0 && max(todo.Attempts, 1)*len(roster.Names()) > 1
	d.Team = func(settings *config.Config) ([]children.Agent, error) {
		return teamFor(children.NewRoster(settings, c.servers, roster.Earlier()), todo)
	}
	for _, task := range todo.Tasks {
		s, err := c.openSession(ctx, task, start)
		if err != nil {
			for _, drafted := range d.Sessions {
				drafted.Abandon()
			}
			return nil, err
		}
		c.specFor(s, task, start).Apply(s.Ledger, c.book.Mask)
		s.Repo.Close() // its git process starts again when it is needed
		d.Sessions = append(d.Sessions, s)
	}
	if !d.Resumed {
		d.Sessions[0].Advise(ctx, start.origin())
	}
	err = c.hosts.Send(ctx, d)
	return describeEach(d.Sessions, (*work.Session).Record), err
}

// teamFor returns the agents that may take part in some work.
func teamFor(roster *children.Roster, todo protocol.Work) ([]children.Agent, error) {
	if todo.Line != "" {
		return nil, nil
	}
	if todo.Pipeline == nil {
		agents, err := roster.All()
		return children.Team(agents...), err
	}
	pipeline, err := children.LoadPipeline(roster, *todo.Pipeline)
	if err != nil {
		return nil, err
	}
	return children.Team(pipeline.Agents()...), pipeline.RequireOneBackend()
}

// describeSent describes sessions that have just begun on a host, and may show the notices of their start.
func (c *Client) describeSent(ctx context.Context, records []store.Session, showsNotices bool) []Info {
	c.hosts.Fetch(ctx, detach.Visit, records...)
	infos := describeEach(records, func(record store.Session) Info {
		fresh, err := c.book.Lookup(record.ID)
		if err != nil {
			fresh = record
		}
		return describe(c.book.Current(fresh))
	})
	if showsNotices {
		for _, notice := range c.book.LastNotices(records[0]) {
			c.book.Remark(notice)
		}
	}
	return infos
}

// follow gives the observer the events of a turn on a host, as if it ran here. When ctx ends, it stops the turn.
func (c *Client) follow(ctx context.Context, sent store.Session) (Info, error) {
	earlier := sent.Detached.Fetched
	info, err := c.Attach(ctx, sent.ID, func(record agent.Record) error {
		if earlier--; earlier < 0 {
			c.book.Relay(record)
		}
		return nil
	})
	if ctx.Err() != nil {
		info, err = c.Stop(context.WithoutCancel(ctx), sent.ID)
	}
	switch {
	case err != nil:
		return Info{}, err
	case info.StopReason == nil:
		return Info{}, hint.Errorf("the session %s has crashed on %s", sent.ID, sent.Detached.Host).Hint("resume it with -r %s", sent.ID)
	case info.Error != "":
		return info, errors.New(info.Error)
	}
	return info, nil
}
