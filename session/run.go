package session

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/hosted"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
)

// Run has the model work on a task to its end. In a resumed session, the empty
// task means the task before. When ctx is done it stops, and keeps the work so
// far. Once a session has started, Info describes it also when there is an
// error, which is then the provider's or the sandbox's.
func (c *Client) Run(ctx context.Context, task string, start Start) (info Info, err error) {
	defer c.leave(&err)
	if task, err = c.typedTask(task, start); err != nil {
		return info, err
	}
	if c.goesToHost(ctx, start) {
		return c.runOnHost(ctx, start, protocol.Work{Tasks: []string{task}, Attempts: start.Attempts})
	}
	roster, err := c.roster(ctx, cmp.Or(start.Resume, start.Fork))
	if err != nil {
		return info, err
	}
	agents, err := roster.All()
	if err != nil {
		return info, err
	}
	if each := max(start.Attempts, 1); each*len(agents) > 1 {
		start.Attempts = each * len(agents)
		return c.run(ctx, task, start, children.Contest{Agents: agents, Attempts: each, Images: start.Images})
	}
	driver := agents[0].Driver(drive.Task)
	driver.Images = start.Images
	return c.run(ctx, task, start, driver)
}

// typedTask returns the user's task with its secrets masked. Only a resumed session may do without a task.
func (c *Client) typedTask(task string, start Start) (string, error) {
	task = c.book.Mask.Typed(task)
	if task == "" && start.Resume == "" {
		return "", usage.Errorf("the task is empty").Hint("say what to do: berth run \"fix the failing test\"")
	}
	return task, nil
}

// run has a driver do a whole turn.
func (c *Client) run(ctx context.Context, task string, start Start, driver drive.Driver) (Info, error) {
	t, err := c.begin(ctx, task, start, driver)
	if err != nil {
		return Info{}, err
	}
	return t.finish(t.Drive())
}

// roster returns the agents for a new session or, given an id, for the session that is resumed or forked.
func (c *Client) roster(ctx context.Context, id string) (_ *children.Roster, err error) {
	var record store.Session
	if id != "" {
		record, err = c.opener.Find(ctx, id)
	}
	return children.NewRoster(c.settings, c.servers, record), err
}

// chooseAgent returns the one agent, with its model, for a session as [Client.roster] takes it.
func (c *Client) chooseAgent(ctx context.Context, id string) (children.Agent, error) {
	roster, err := c.roster(ctx, id)
	if err != nil {
		return children.Agent{}, err
	}
	return roster.Only()
}

// Pipeline validates a pipeline file and runs it. The work of its steps comes back
// as one branch. With [Start.Resume], steps that have finished are not done
// again, and the file and the inputs are the earlier ones unless they are given.
// Its results are as those of [Client.Run].
func (c *Client) Pipeline(ctx context.Context, file string, inputs map[string]string, start Start) (info Info, err error) {
	defer c.leave(&err)
	if start.Attempts > 1 || len(start.Publish) > 0 {
		return info, usage.Errorf("a pipeline takes neither --attempts nor --publish").Hint("leave it out")
	}
	if len(start.Images) > 0 {
		return info, errNoModelForImages()
	}
	given, err := c.findPipeline(ctx, file, inputs, start.Resume)
	if err != nil {
		return info, err
	}
	task := "Run the pipeline " + filepath.Base(given.File)
	if c.goesToHost(ctx, start) {
		return c.runOnHost(ctx, start, protocol.Work{Tasks: []string{task}, Pipeline: &given})
	}
	roster, err := c.roster(ctx, start.Resume)
	if err != nil {
		return info, err
	}
	if there := roster.Earlier().Detached; there != nil && there.Host != "" {
		return info, usage.Errorf("the steps of that pipeline are on %s", there.Host).Hint("resume it there: add --backend ssh --detach")
	}
	driver, err := children.LoadPipeline(roster, given)
	if err != nil {
		return info, err
	}
	start.Attended = false
	return c.run(ctx, task, start, driver)
}

// findPipeline returns the file and the inputs that are given, over those of a session that is resumed.
func (c *Client) findPipeline(ctx context.Context, file string, inputs map[string]string, resume string) (store.Pipeline, error) {
	given := store.Pipeline{Inputs: map[string]string{}}
	if resume != "" {
		record, err := c.opener.Find(ctx, resume)
		if err != nil {
			return given, err
		}
		if record.Pipeline == nil {
			return given, usage.Errorf("the session %s has run no pipeline", record.ID).
				Hint("`berth run -r %s` goes on with it", record.ID)
		}
		given.File = record.Pipeline.File
		maps.Copy(given.Inputs, record.Pipeline.Inputs)
	}
	if filepath.IsAbs(file) {
		given.File = file
	} else if file != "" {
		given.File = filepath.Join(c.opener.Dir, file)
	}
	maps.Copy(given.Inputs, inputs)
	if given.File == "" {
		return given, usage.Errorf("no pipeline file is given").Hint("berth pipeline FILE")
	}
	return given, nil
}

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
	if start.Detach {
		e.Info, err = c.runOnHost(ctx, start, protocol.Work{Tasks: []string{"Run " + c.Mask(line)}, Line: line})
		return e, err
	}
	driver := command.Exec(backends.Command{Line: []byte(line)}, stdout, stderr)
	driver.Verify = len(start.Verify) > 0
	e, err = c.execute(ctx, "Run "+c.Mask(line), start, driver)
	e.Output = driver.Output
	return e, err
}

// A Seat is the terminal at which a person uses a shell.
type Seat interface {
	// Attach is called once the session's sandbox is up and has no more
	// questions. If terminals is false, the sandbox cannot make a terminal, and the console must not ask for one.
	Attach(session string, terminals bool) (backends.Console, error)
	// Detach follows a successful Attach, before the work is saved.
	Detach()
}

// Shell runs the user's own shell in a sandbox, as Exec runs a line, but without a limit on time. Neither its input nor
// its output is stored. If [Options.Set] names a hosted agent in agent.default, that agent's own interface takes the shell's place.
func (c *Client) Shell(ctx context.Context, seat Seat, start Start) (e Execution, err error) {
	defer c.leave(&err)
	interact := func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, line string) (backends.Result, error) {
		console, err := seat.Attach(env.Session.ID(), !env.Site.Layout.Wall.NoTerminals)
		if err != nil {
			return backends.Result{}, err
		}
		defer seat.Detach()
		return sandbox.Interact(ctx, line, console)
	}
	verify := len(start.Verify) > 0
	if named, _ := c.settings.Get("agent.default"); !named.Flag {
		run := func(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox) (backends.Result, error) {
			return interact(ctx, env, sandbox, "")
		}
		return c.execute(ctx, "Work in a shell", start, &command.User{Line: "berth shell", Run: run, Streams: true, Verify: verify})
	}
	if slices.Contains(c.settings.Agent.Default, store.OwnAgent) {
		return e, usage.Errorf("the interface of Berth's own agent is the chat").Hint("run `berth` alone, or `berth -r ID`")
	}
	chosen, err := c.chooseAgent(ctx, cmp.Or(start.Resume, start.Fork))
	if err != nil {
		return e, err
	}
	driver := &hosted.Terminal{Agent: &hosted.Agent{Profile: *chosen.Profile}, Model: chosen.Model, Verify: verify, Interact: interact}
	return c.execute(ctx, "Work with "+chosen.Name, start, driver)
}

// execute has a turn run the user's own command or shell.
func (c *Client) execute(ctx context.Context, task string, start Start, driver drive.Driver) (Execution, error) {
	if start.Attempts > 1 {
		return Execution{}, usage.Errorf("--attempts is for a model's task").Hint("use `berth run`, or leave it out")
	}
	if len(start.Images) > 0 {
		return Execution{}, errNoModelForImages()
	}
	t, err := c.begin(ctx, task, start, driver)
	if err != nil {
		return Execution{}, err
	}
	result := t.Drive()
	e := Execution{ExitCode: *result.ExitCode}
	if e.Info, err = t.finish(result); err != nil {
		e.ExitCode = turn.ExitBerthFailed
	}
	return e, err
}
