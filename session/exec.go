package session

import (
	"context"
	"io"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
)

// Execution is a session after the user's own command.
type Execution struct {
	Info
	// Output is both streams, cut in the middle if long, unless Exec had writers for them.
	Output string `json:"output"`
	// ExitCode is the command's own, or 4 if [Start.Verify] failed, 124 after a timeout, 125 if Berth
	// failed, and 130 if it was interrupted.
	ExitCode int `json:"exit_code"`
}

// Exec runs the user's own shell line in a sandbox. It needs no model and
// passes no policy. Its files come back as a model's would. With nil writers,
// the output is returned.
func (c *Client) Exec(ctx context.Context, line string, stdout, stderr io.Writer, start Start) (e Execution, err error) {
	defer c.leave(&err)
	if strings.TrimSpace(line) == "" {
		return e, usage.Errorf("the command is empty").Hint("berth exec -- make test")
	}
	return c.execute(ctx, "Run "+c.Mask(line), start, command.Exec(backends.Command{Line: []byte(line)}, stdout, stderr))
}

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
func (c *Client) Shell(ctx context.Context, seat Seat, start Start) (e Execution, err error) {
	defer c.leave(&err)
	run := func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox) (backends.Result, error) {
		console, err := seat.Attach(env.Session.ID(), env.Site.Layout.Wall != "landlock")
		if err != nil {
			return backends.Result{}, err
		}
		defer seat.Detach()
		return sandbox.Shell(ctx, console)
	}
	return c.execute(ctx, "Work in a shell", start, &command.User{Line: "berth shell", Run: run})
}

func (c *Client) execute(ctx context.Context, task string, start Start, driver *command.User) (Execution, error) {
	if start.Attempts > 1 {
		return Execution{}, usage.Errorf("--attempts is for a model's task").Hint("use `berth run`, or leave it out")
	}
	driver.Verify = len(start.Verify) > 0
	t, err := c.begin(ctx, task, start, driver)
	if err != nil {
		return Execution{}, err
	}
	result := t.Drive()
	e := Execution{Output: driver.Output, ExitCode: *result.ExitCode}
	if e.Info, err = t.finish(result); err != nil {
		e.ExitCode = turn.ExitBerthFailed
	}
	return e, err
}
