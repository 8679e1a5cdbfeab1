package backends

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/capture"
)

// The requests that a guest serves, and their results.
type (
	// Command is a shell line to run.
	Command = wire.Command
	// Result is what is known of a command.
	Result = wire.Result
	// JobCall acts on a background command.
	JobCall = wire.JobCall
	// Read asks for lines of a file.
	Read = wire.Read
	// Excerpt is a part of a file.
	Excerpt = wire.Excerpt
	// Search looks for files or text.
	Search = wire.Search
	// Matches is what a search found.
	Matches = wire.Matches
	// Latest is the end of a running command's output so far.
	Latest = wire.Latest
	// Found is what the workspace has at a path.
	Found = wire.Found
)

// ErrLost is wrapped by the errors of a sandbox whose stream has ended.
// The outcome of what it was doing is unknown.
var ErrLost = wire.ErrBroken

// ErrAway is wrapped, beside [ErrLost], by the errors of a sandbox whose connection has not come back in time. The sandbox may still be there.
var ErrAway = wire.ErrAway

var errUnconfirmed = errors.New("the command was interrupted, and the sandbox has not confirmed that it has ended")

// How long a guest may take before it counts as stuck.
const (
	stopLimit = 15 * time.Second
	toolLimit = 2 * time.Minute
	syncLimit = 30 * time.Minute
)

// Options are what a guest needs to know of the repository, and where the host keeps its changes.
type Options = wire.Options

// Sandbox is a running guest. Its methods may be called at the same time.
type Sandbox struct {
	layout  Layout
	stream  io.ReadWriteCloser
	conn    *wire.Conn
	link    *wire.HostLink
	jobs    runningJobs
	closer  io.Closer
	reports reports
	disks   *disks
}

// Open connects to the backend's sandbox, which has the layout that Plan gave.
func Open(ctx context.Context, backend Backend, layout Layout, options Options) (*Sandbox, error) {
	stream, err := backend.Connect(ctx)
	if err != nil {
		return nil, err
	}
	once := wire.Releasing(stream, func() {}) // the connection closes it too
	s := &Sandbox{layout: layout, stream: stream, link: wire.LinkOf(stream), closer: once, disks: newDisks(options.Stores)}
	s.conn = wire.NewConn(once, nil)
	s.conn.SetFar(layout.Far)
	if err := s.start(ctx, wire.Start{Layout: layout, Options: options}); err != nil {
		if cause := s.Close(); cause != nil && errors.Is(err, ErrLost) {
			err = cause
		}
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	s.link.Resume(options.Resumption, Unavailable)
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, start wire.Start) error {
	var started wire.Started
	if err := s.ask(ctx, toolLimit, wire.Request{Start: &start}, &started); err != nil || !started.LacksRoots {
		return err
	}
	if roots := wire.SystemRoots(); len(roots) > 0 {
		return s.ask(ctx, toolLimit, wire.Request{Roots: roots}, nil)
	}
	return nil
}

// Close ends the guest and all its commands. The sandbox's files stay.
func (s *Sandbox) Close() error {
	s.conn.Break(errors.New("it was closed"))
	return s.closer.Close()
}

// Lost reports whether the stream has ended.
func (s *Sandbox) Lost() bool { return s.conn.Err() != nil }

// call makes one request, with a limit on time unless that is zero.
func (s *Sandbox) call(ctx context.Context, limit time.Duration, req wire.Request, exchange func(*wire.Call) error) error {
	defer s.link.Expect()()
	call := s.conn.Open()
	req.Report = s.reports.begin()
	err := call.Put(req)
	if err == nil {
		err = s.within(ctx, limit, call, exchange)
	}
	if !s.reports.end(call, req.Report, err) {
		call.Close()
	}
	return err
}

func (s *Sandbox) within(ctx context.Context, limit time.Duration, call *wire.Call, exchange func(*wire.Call) error) error {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = s.WithLimit(ctx, limit)
		defer cancel()
	}
	defer call.Within(ctx)()
	return exchange(call)
}

func (s *Sandbox) ask(ctx context.Context, limit time.Duration, req wire.Request, result any) error {
	return s.call(ctx, limit, req, func(call *wire.Call) error { return call.Ask(result, nil, nil) })
}

// Run runs a command. With writers, all its output goes to them; without, the
// result holds an excerpt. When ctx is done the command is killed, with all
// that it started, and the result says so.
func (s *Sandbox) Run(ctx context.Context, cmd Command, stdout, stderr io.Writer) (Result, error) {
	var result Result
	if err := ctx.Err(); err != nil {
		return result, err
	}
	s.disks.begin()
	cmd.Stream = stdout != nil
	if stderr == nil {
		stderr = stdout
	}
	limit := time.Duration(0)
	if cmd.Timeout > 0 && !cmd.Stream { // a stream's reader may be slow, such as a pager
		limit = cmd.Timeout + 2*stopLimit
	}
	defer s.Hurry(ctx)()
	// The call outlives ctx, to bring back the output so far.
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	err := s.call(waiting, limit, wire.Request{Run: &cmd}, func(call *wire.Call) error {
		if err := call.Send(); err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() {
			awake.AfterFunc(stopLimit, func() { giveUp(errUnconfirmed) })
			if call.Put(struct{}{}) == nil {
				_ = call.Send() // Get reports a broken call
			}
		})()
		return call.Get(&result, stdout, stderr)
	})
	s.disks.hear(result)
	if cmd.Background && err == nil {
		s.jobs.add(result.Job, s.link)
	}
	return result, err
}

// Export gives all later commands some variables, of which there must be at least one. [wire.Request] says how they are written.
func (s *Sandbox) Export(ctx context.Context, variables []string) error {
	return s.ask(ctx, stopLimit, wire.Request{Export: variables}, nil)
}

// Job acts on a background command.
func (s *Sandbox) Job(ctx context.Context, job JobCall) ([]Result, error) {
	var results [wire.MaxJobs]*Result // a longer list is not decoded
	limit := job.Timeout + toolLimit
	if job.Action == "wait" && job.Timeout == 0 {
		limit = 0
	}
	err := s.ask(ctx, limit, wire.Request{Job: &job}, &results)
	var jobs []Result
	for _, result := range results {
		if result != nil {
			s.disks.hear(*result)
			if !result.Running && job.Action != "list" {
				s.jobs.remove(result.Job)
			}
			jobs = append(jobs, *result)
		}
	}
	return jobs, err
}

// Silence returns how long no command has printed anything, streamed ones aside.
func (s *Sandbox) Silence(ctx context.Context) (silence time.Duration, err error) {
	err = s.ask(ctx, stopLimit, wire.Request{Silence: true}, &silence)
	return max(silence, 0), err
}

// Latest returns the end of the output of the command that a call is waiting for, unless that output is streamed.
func (s *Sandbox) Latest(ctx context.Context) (latest Latest, err error) {
	err = s.ask(ctx, stopLimit, wire.Request{Latest: true}, &latest)
	if len(latest.Data) > wire.MaxLatest {
		return Latest{}, capture.ErrTooMuch
	}
	return latest, err
}

// Look returns what the workspace has at each path, by that path. It follows no link out of the workspace.
func (s *Sandbox) Look(ctx context.Context, paths []string) (map[string]Found, error) {
	byPath := map[string]Found{}
	for some := range slices.Chunk(paths, wire.MaxLooks) {
		var found [wire.MaxLooks]Found // a longer list is not decoded
		if err := s.ask(ctx, toolLimit, wire.Request{Look: some}, &found); err != nil {
			return nil, err
		}
		for i, path := range some {
			byPath[path] = found[i]
		}
	}
	return byPath, nil
}

// Ceilings returns a line for each ceiling, with what holds it.
func (s *Sandbox) Ceilings(ctx context.Context) (string, error) {
	var text string
	err := s.ask(ctx, stopLimit, wire.Request{Ceilings: true}, &text)
	return fmt.Sprintf("%.2000s", text), err
}

// Quiet ends every process that commands have left running.
func (s *Sandbox) Quiet(ctx context.Context) error {
	return s.ask(ctx, stopLimit, wire.Request{Quiet: true}, nil)
}

// Read returns lines of a file, and at most read.Bytes of them.
func (s *Sandbox) Read(ctx context.Context, read Read) (Excerpt, error) {
	var excerpt Excerpt
	var data bytes.Buffer
	err := s.call(ctx, toolLimit, wire.Request{Read: &read}, func(call *wire.Call) error {
		return call.Ask(&excerpt, &capture.Bounded{To: &data, Room: min(read.Bytes, wire.MaxExcerpt)}, nil)
	})
	excerpt.Data = data.Bytes()
	return excerpt, err
}

// Write replaces a file's content, or makes the file and its folders.
func (s *Sandbox) Write(ctx context.Context, path string, content []byte) error {
	return s.call(ctx, toolLimit, wire.Request{Write: &path}, func(call *wire.Call) error {
		err := call.PutFiles(func(visit change.Visit) error { return visit(change.File{}, bytes.NewReader(content)) })
		if err != nil {
			return err
		}
		return call.Ask(nil, nil, nil)
	})
}

// Search looks for files or text.
func (s *Sandbox) Search(ctx context.Context, search Search) (Matches, error) {
	var matches Matches
	err := s.ask(ctx, toolLimit, wire.Request{Search: &search}, &matches)
	if len(matches.Lines) > wire.MaxMatches {
		return Matches{}, capture.ErrTooMuch
	}
	return matches, err
}

// Mark leaves a short value that lasts as long as the sandbox's files.
func (s *Sandbox) Mark(ctx context.Context, name, value string) error {
	return s.Write(ctx, path.Join(s.layout.State, name), []byte(value))
}

// Marked returns what Mark left, or nothing. Commands can change it.
func (s *Sandbox) Marked(ctx context.Context, name string) string {
	excerpt, _ := s.Read(ctx, Read{Path: path.Join(s.layout.State, name), Bytes: 1 << 10})
	return string(excerpt.Data)
}
