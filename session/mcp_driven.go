package session

import (
	"github.com/berth/berth/internal/store"
)

// Another agent can name any session of the repository. These checks keep it from
// gaining, by that, what the user has granted only to an earlier command.

func (c *Client) requireApart(r store.Session) error {
	if r.InPlace && c.config.Worktree {
		return usage("the session %s works in the user's own folder, and `berth mcp` only on copies\n"+
			"hint: start a new session, or have the user run `berth mcp --set worktree=false`", r.ID)
	}
	return nil
}

func (c *Client) requireSameSandbox(r store.Session) error {
	for _, own := range c.kept(r.Terminal) {
		if now, _ := c.config.Get(own.Key); now.Text != own.Value && own.Key != "terminal.confine" { // which lasts only as "require"
			return usage("the session %s has its own %s, which `berth mcp` was not given\n"+
				"hint: start a new session from its branch, or have the user run `berth mcp --set '%[2]s=%[3]s'`", r.ID, own.Key, own.Value)
		}
	}
	return nil
}
