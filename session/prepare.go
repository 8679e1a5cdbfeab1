package session

import (
	"context"

	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/prepare"
)

// Prepared describes the environment that new sessions get.
type Prepared struct {
	// Commands install the dependencies. There are none if there is nothing to prepare.
	Commands []string `json:"commands"`
	Backend  string   `json:"backend"`
	// Kept is false where each sandbox prepares anew. Built is false if the environment was there already.
	Kept  bool `json:"kept"`
	Built bool `json:"built"`
}

// Prepare builds the environment that a session with this start would get, unless that is there.
// With rebuild, it builds the environment anew. Sessions that exist keep the one that they have.
func (c *Client) Prepare(ctx context.Context, start Start, rebuild bool) (prepared Prepared, err error) {
	defer c.leave(&err)
	driver := &command.Prepare{Rebuild: rebuild}
	start = Start{From: start.From, Dirty: start.Dirty, Prepare: start.Prepare, Setup: start.Setup, Attended: start.Attended}
	t, err := c.begin(ctx, "Prepare the environment", start, driver)
	if err != nil {
		return prepared, err
	}
	result := t.Drive()
	t.Abandon()
	prepared = Prepared{
		Commands: append([]string{}, driver.Lines...), Backend: string(t.Env.Record().Backend), Kept: driver.Choice.Tried, Built: driver.Choice.Fresh,
	}
	c.cleaner.Forget(context.WithoutCancel(ctx), t.Env.Session)
	return prepared, c.book.Mask.Error(result.Err)
}

// Template is the .berth.yaml that [Client.Init] has written.
type Template struct {
	Path string `json:"path"`
	// Verify has the check that was detected, if any.
	Verify []string `json:"verify"`
}

// Init writes a .berth.yaml with comments at the top of the repository, unless there is one.
func (c *Client) Init(ctx context.Context) (template Template, err error) {
	defer c.leave(&err)
	top, _ := c.opener.Checkout(ctx)
	path, verify, err := prepare.WriteTemplate(top)
	return Template{Path: path, Verify: append([]string{}, verify...)}, err
}
