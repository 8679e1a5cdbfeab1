package session

import (
	"context"

	"github.com/berth/berth/backends"
)

// Seat is where a person uses a shell.
type Seat interface {
	// Attach is called once the session's sandbox is up and has no more
	// questions. Unless it has terminals, the console must ask for none.
	Attach(session string, terminals bool) (backends.Console, error)
	// Detach follows a successful Attach, before the work is saved.
	Detach()
}

// Shell runs the user's own shell in a sandbox, as Exec runs a line, but
// without a limit on time. Neither its input nor its output is stored.
func (c *Client) Shell(ctx context.Context, seat Seat, start Start) (Execution, error) {
	return c.runOwn(ctx, "Work in a shell", start, func(t *turn) (backends.Result, error) {
		return t.logged(t.ctx, "berth shell", func(box *backends.Sandbox) (backends.Result, error) {
			console, err := seat.Attach(t.id, t.layout.Wall != "landlock")
			if err != nil {
				return backends.Result{}, err
			}
			defer seat.Detach()
			return box.Shell(t.ctx, console)
		})
	})
}
