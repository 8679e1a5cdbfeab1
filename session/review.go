package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// ErrChanged is wrapped by the error of a merge or a push whose work is no longer the version that was named.
var ErrChanged = work.ErrChanged

// A Review is a session as it was at one moment, for a front end that shows its work file by file.
// It holds no lock, and changes nothing. It serves one goroutine, which closes it.
type Review struct {
	Info
	// Task is the whole of the first task.
	Task string
	// Check is the latest run of the check, if any. Hooks has the latest run of each git hook, and Steps the latest state of each step of a pipeline.
	Check *agent.Verify
	Hooks []agent.Hook
	Steps []agent.Step
	// Work is the session's diff, with any edits by hand. Its To is the version of the work. If there are no files to read, NoFiles says why.
	Work    Span
	NoFiles error
	// Target is where a merge would go. It is the zero value if the session cannot be merged anywhere.
	Target Target

	session *work.Session
}

// A Span is two states of a session's files, each the id of a tree or a commit.
type Span struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Target is a checkout, and the ref that it is on.
type Target struct{ Dir, Branch string }

// A FileChange is one file of a diff, with both of its versions.
type FileChange = git.FileChange

// A FileVersion is one side of a [FileChange].
type FileVersion = git.FileVersion

// Review opens a session for reading.
func (c *Client) Review(ctx context.Context, id string) (*Review, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return nil, err
	}
	record = c.book.Current(record)
	r := &Review{}
	if r.NoFiles = cmp.Or(ledger.RequireFiles(record), ledger.RequireCheckpoints(record), ledger.RequireOwnWork(record)); r.NoFiles == nil {
		r.session, r.NoFiles = c.opener.Peek(ctx, record)
	}
	if r.NoFiles == nil {
		record, r.NoFiles = r.readFiles(ctx, record)
	}
	d := newDescriber(c.opener)
	defer d.Close()
	r.Info = d.tree(ctx, d.WithProgress(ctx, record))
	if r.NoFiles == nil {
		r.Checkpoints = r.session.Ledger.Checkpoints()
	}
	r.Notices = c.book.LastNotices(record)
	r.Unheard = c.book.Unheard(record)
	if err := cmp.Or(ctx.Err(), r.readEvents(c.book, record)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// readFiles returns the record, with a new account of the files if the stored account may be out of date.
func (r *Review) readFiles(ctx context.Context, record store.Session) (_ store.Session, err error) {
	s := r.session
	if !record.State.Live() {
		edited, err := s.Preview(ctx)
		if err == nil && (edited || record.State == store.Crashed || record.Unpublished || s.Files.Head() != record.Head) {
			state := record.State
			err = s.Survey(ctx)
			record = s.Record()
			if state == store.Crashed {
				record.State = state
			}
		}
		if err != nil {
			return record, err
		}
	}
	r.Target.Dir, r.Target.Branch = s.Target(ctx)
	r.Work.From, r.Work.To, err = s.Files.Span(ctx)
	return record, err
}

func (r *Review) readEvents(book *ledger.Book, record store.Session) error {
	first, _, messageErr := store.Events[agent.Message](book.Store, &record, agent.Message{}.Type(), 0, 1)
	r.Task = cmp.Or(record.Pending, record.Title)
	if len(first) > 0 && first[0].Role == model.User {
		r.Task = first[0].Text
	}
	checks, checkErr := ledger.Events[agent.Verify](book, record)
	if len(checks) > 0 {
		r.Check = &checks[len(checks)-1]
	}
	hooks, hookErr := ledger.Events[agent.Hook](book, record)
	r.Hooks = latestOfEach(hooks, func(hook agent.Hook) string { return hook.Name })
	steps, stepErr := ledger.Events[agent.Step](book, record)
	r.Steps = latestOfEach(steps, func(step agent.Step) string { return step.Step })
	return errors.Join(messageErr, checkErr, hookErr, stepErr)
}

// latestOfEach returns the last event with each name, in the order in which the names first appear.
func latestOfEach[E any](events []E, name func(E) string) (latest []E) {
	for _, event := range events {
		if i := slices.IndexFunc(latest, func(other E) bool { return name(other) == name(event) }); i >= 0 {
			latest[i] = event
		} else {
			latest = append(latest, event)
		}
	}
	return latest
}

// Close ends the review's git processes.
func (r *Review) Close() error {
	if r.session == nil {
		return nil
	}
	return r.session.Close()
}

// NotesFile returns the path of a file that a front end may keep with the session, and that goes when the session's files do.
// The session must have files. The path stays good after [Review.Close].
func (r *Review) NotesFile(name string) string { return filepath.Join(r.session.Ledger.Dir(), name) }

// Step returns what the checkpoint with a number has changed.
func (r *Review) Step(number int) (Span, error) {
	if r.NoFiles != nil {
		return Span{}, r.NoFiles
	}
	from, to, err := r.session.CheckpointSpan(number)
	return Span{from, to}, publicError(err)
}

// Files lists the files that differ in a span.
func (r *Review) Files(ctx context.Context, span Span) ([]FileChange, error) {
	if err := r.require(span.From, span.To); err != nil || span.From == span.To {
		return nil, err
	}
	return r.session.Repo.FileChanges(ctx, span.From, span.To)
}

// Patch writes the patch of some files of a span, with a number of lines of context.
func (r *Review) Patch(ctx context.Context, out io.Writer, span Span, contextLines int, files []FileChange) error {
	if err := r.require(span.From, span.To); err != nil || len(files) == 0 {
		return err
	}
	var paths []string
	for _, file := range files {
		paths = append(paths, file.OldPath, file.Path)
	}
	return r.session.Repo.PatchOf(ctx, out, span.From, span.To, contextLines, slices.Compact(paths))
}

// Sizes returns the size in bytes of each of some versions of files, by id.
func (r *Review) Sizes(ctx context.Context, ids []string) (map[string]int64, error) {
	if err := r.require(ids...); err != nil {
		return nil, err
	}
	return r.session.Repo.Sizes(ctx, ids)
}

// Content returns the beginning of a version of a file, up to a number of bytes.
func (r *Review) Content(id string, limit int64) (string, error) {
	if err := r.require(id); err != nil {
		return "", err
	}
	return r.session.Repo.Objects.ReadStart(id, limit)
}

// require refuses whatever git could take for more than the id of an object.
func (r *Review) require(ids ...string) error {
	if r.NoFiles == nil && slices.ContainsFunc(ids, func(id string) bool { return !git.IsID(id) }) {
		return publicError(usage.Errorf("that is no version of the files of %s", r.Session).Hint("open the session again"))
	}
	return publicError(r.NoFiles)
}
