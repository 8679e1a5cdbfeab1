package native

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/worktree"
)

// planNote goes with each message that asks for a plan. The system prompt and the tools stay as they are, and so stay cached.
const planNote = attach.Preface + "For this message the user wants a plan, and no changes yet. Read what you need, and answer with the plan: " +
	"what you would change and where, how you would check it, and any question. Tools that write are refused. " +
	"Commands run in a new copy of the sandbox, without your earlier shell state or background processes, and that copy is thrown away when you answer. " +
	"A later message without this note lifts all that."

// A scratch is the sandbox in which a model runs commands while it makes a plan. It belongs to a child that starts from the
// session's files and is thrown away, so no command can leave anything behind: no file, ignored or not, no commit and no process.
// The first command of a message starts it.
type scratch struct {
	// child is nil while there is no such sandbox.
	child *drive.Env
	tools *box.Tools
	// workspaces matches the paths of the child's workspace and of the session's. It is nil if they are the same.
	workspaces *regexp.Regexp
	end        func()
}

// open starts the sandbox, unless it has been started.
func (s *scratch) open(ctx context.Context, env *drive.Env) error {
	if s.child != nil {
		return nil
	}
	fork, err := forkForScratch(ctx, env)
	if err != nil {
		return err
	}
	waiting := idler{begun: make(chan *drive.Env), released: make(chan struct{})}
	ended := make(chan error)
	go func() {
		spec := drive.ChildSpec{Role: store.Scratch, Task: "Plan " + env.Session.ID(), Base: fork.Base, Exact: fork.Checkpoint.Tree}
		child, err := env.Children.Spawn(ctx, spec, waiting)
		if err == nil {
			env.Cleaner.Forget(context.WithoutCancel(ctx), child.Session)
		}
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case s.child = <-waiting.begun:
	}
	s.tools = s.child.Box.Tools()
	s.end = func() {
		close(waiting.released)
		<-ended
	}
	if own, copied := env.Site.Layout.Workspace, s.child.Site.Layout.Workspace; own != copied {
		s.workspaces = regexp.MustCompile("(?:" + regexp.QuoteMeta(copied) + "|" + regexp.QuoteMeta(own) + `)([^\w.-]|$)`)
	}
	return nil
}

func forkForScratch(ctx context.Context, env *drive.Env) (worktree.Fork, error) {
	if !env.Record().Location().HasCheckpoints() {
		return worktree.Fork{}, errors.New("this folder cannot be copied, so only the file tools can read it")
	}
	sandbox, err := env.Box.Ready(ctx)
	if err == nil && len(env.Environment.Services) > 0 && env.Site.Place().SharedLoopback { // the copy's services need the ports
		err = env.Box.Quiet(ctx, sandbox)
	}
	if err != nil {
		return worktree.Fork{}, err
	}
	if err := errors.Join(env.Journal.Settle(), env.Box.Checkpoint(worktree.Work)); err != nil {
		return worktree.Fork{}, err
	}
	return env.Session.Files.Fork(ctx)
}

func (s *scratch) close() {
	if s.child != nil {
		s.end()
		s.child = nil
		s.workspaces = nil
	}
}

// translate has a path or a command mean the copy where it names the session's workspace.
func (s *scratch) translate(text string) string {
	if s.workspaces == nil {
		return text
	}
	return s.workspaces.ReplaceAllStringFunc(text, func(match string) string {
		return s.child.Site.Layout.Workspace + s.workspaces.FindStringSubmatch(match)[1]
	})
}

// place returns where a request of the session's would run, and the request as it would run there.
func (s *scratch) place(ctx context.Context, env *drive.Env, request policy.Request) (*drive.Env, policy.Request, error) {
	runs := request.Effect == policy.RunsCommand || request.Effect == policy.SendsInput
	if runs && env.Gate.Planning() && !env.IsChild() { // a subagent's own sandbox is thrown away
		if err := s.open(ctx, env); err != nil {
			return nil, request, err
		}
	}
	if s.child == nil {
		return env, request, nil
	}
	request.Command = s.translate(request.Command)
	request.Path = s.translate(request.Path)
	return s.child, request, nil
}

// An idler is the driver of a child whose sandbox its parent uses.
type idler struct {
	begun    chan *drive.Env
	released chan struct{}
}

func (idler) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

func (i idler) Drive(_ context.Context, env *drive.Env, _ string) drive.Result {
	i.begun <- env
	<-i.released
	return drive.Ended(agent.Completed)
}

// A switchedSandbox is the [tools.Sandbox] of a conversation. It is the scratch sandbox while there is one, and otherwise the session's own.
type switchedSandbox struct {
	own     *box.Tools
	scratch *scratch
}

// current returns the sandbox of the moment.
func (s switchedSandbox) current() *box.Tools {
	if s.scratch.child != nil {
		return s.scratch.tools
	}
	return s.own
}

func (s switchedSandbox) Run(ctx context.Context, line, dir string, timeout time.Duration, background bool) (tools.Process, error) {
	if s.scratch.child == nil {
		return s.own.Run(ctx, line, dir, timeout, background)
	}
	copied := s.scratch.tools
	before := copied.Version(false)
	process, err := copied.Run(ctx, s.scratch.translate(line), s.scratch.translate(dir), timeout, background)
	if copied.Version(true) != before {
		process.Note = box.JoinNotes(process.Note, "The files that this has changed are only in the copy, which is thrown away.")
	}
	return process, err
}

func (s switchedSandbox) Job(ctx context.Context, action string, job int, data string, timeout time.Duration) ([]tools.Process, error) {
	return s.current().Job(ctx, action, job, s.scratch.translate(data), timeout)
}

func (s switchedSandbox) Read(ctx context.Context, path string, line, lines, size int) (tools.Excerpt, error) {
	return s.current().Read(ctx, s.scratch.translate(path), line, lines, size)
}

func (s switchedSandbox) Write(ctx context.Context, path string, content []byte) error {
	return s.current().Write(ctx, s.scratch.translate(path), content)
}

func (s switchedSandbox) Search(ctx context.Context, search tools.Search) (lines []string, more bool, err error) {
	search.Path = s.scratch.translate(search.Path)
	return s.current().Search(ctx, search)
}
