package detach

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// A replica is this machine's copy of one session, while an intake has it.
type replica struct {
	*intake
	ledger *ledger.Ledger
	// files is nil for a child whose files the host no longer has.
	files *work.Session
}

func (r *replica) record() store.Session { return r.ledger.Record() }

func (r *replica) edit(edit func(*store.Detached)) {
	r.ledger.Edit(func(record *store.Session) { record.EditDetached(edit) })
}

func (r *replica) there() worktree.Replica { return r.files.Files.Replica(r.link.shell(r.ledger.ID())) }

func (r *replica) close() {
	if r.files != nil {
		_ = r.files.Close() // all is stored
		return
	}
	_ = os.RemoveAll(r.ledger.Dir()) // which has only the lock
	_ = r.ledger.Close()
}

// takeEvents stores the host's events. In place of each checkpoint it makes one of this machine's own.
func (r *replica) takeEvents(ctx context.Context, rows []store.Event) error {
	events, last, err := decodeEvents(rows, r.record())
	if err != nil {
		return err
	}
	if last != "" && r.files != nil {
		err := r.there().FetchCheckpoints(ctx, r.record().Detached.Checkpoint, last)
		if errors.Is(err, worktree.ErrMalformed) {
			return invalidf("%.300s", err)
		} else if err != nil {
			return err
		}
	}
	var waiting []ledger.Copied
	for _, event := range events {
		checkpoint, isCheckpoint := event.Event.(agent.Checkpoint)
		if !isCheckpoint || r.files == nil {
			waiting = append(waiting, event)
			continue
		}
		if err := r.store(waiting); err != nil {
			return err
		}
		waiting = nil
		if err := r.addCheckpoint(ctx, checkpoint, event.Time); err != nil {
			return err
		}
	}
	return r.store(waiting)
}

func (r *replica) store(events []ledger.Copied) error {
	r.edit(func(d *store.Detached) { d.Fetched += len(events) })
	return r.ledger.SaveCopies(events)
}

// addCheckpoint has the checkpoint's own transaction store that the event has been taken.
func (r *replica) addCheckpoint(ctx context.Context, theirs agent.Checkpoint, at time.Time) error {
	previous := r.record().Detached.Checkpoint
	r.ledger.ExpectCopy(theirs.Reason, at, func(record *store.Session) {
		record.EditDetached(func(d *store.Detached) {
			d.Fetched++
			d.Checkpoint = theirs.Commit
		})
	})
	return r.there().AddCheckpoint(ctx, previous, theirs.Commit, worktree.Reason(theirs.Reason))
}

// takeState notes what the session has used, and what it waits for. The next save stores that.
func (r *replica) takeState(report protocol.Report) error {
	heard, err := r.book().HeardPosition(r.record(), report.Heard)
	if err != nil {
		return err
	}
	requests, err := r.mirrorRequests(report.Requests)
	if err != nil {
		return err
	}
	r.ledger.Edit(func(record *store.Session) {
		copyProgress(record, report.Record, r.book().Mask.Text)
		record.Heard = heard
		record.EditDetached(func(d *store.Detached) {
			d.Requests = requests
			d.Listening = report.Listening
			if d.Digest = report.Digest; report.More {
				d.Digest = ""
			}
		})
	})
	return nil
}

// mirrorRequests has the host's requests wait on this machine too, withdraws those that no longer do there, and returns their numbers here.
func (r *replica) mirrorRequests(theirs []gate.Request) (map[string]int64, error) {
	db, record := r.book().Store, r.record()
	numbers := map[string]int64{}
	for _, request := range theirs[:min(len(theirs), maxRequests)] {
		number, known := record.Detached.Requests[request.ID]
		if !known {
			var err error
			if number, err = db.Enqueue(&record, r.localRequest(request)); err != nil {
				return nil, err
			}
		}
		numbers[request.ID] = number
	}
	for id, number := range record.Detached.Requests {
		if _, waits := numbers[id]; !waits {
			if _, err := db.Answer(number, gate.Answer{}); err != nil {
				return nil, err
			}
		}
	}
	return numbers, nil
}

// conclude takes the commits of a session that has ended or crashed, and puts its work on this machine's branch.
func (r *replica) conclude(ctx context.Context, report protocol.Report) error {
	theirs, tree := report.Record, report.Tree
	if r.files != nil {
		if err := errors.Join(r.takeWork(ctx, theirs), r.takeFiles(ctx, report)); err != nil {
			return err
		}
		r.files.NoteLeftOut()
		tree, _ = r.files.Repo.Objects.TreeOf(r.record().Head) // without it, no check counts
	}
	if err := r.promote(theirs.Winner); err != nil {
		return err
	}
	sameFiles := tree == report.Tree
	if theirs.Passed() && !sameFiles {
		r.ledger.Notify("the check has passed on " + r.link.host + ", but the files that are taken here differ from those, so it does not count")
	}
	record, known := r.record(), len(r.ledger.Checkpoints())
	if err := r.book().Store.Dequeue(&record); err != nil {
		return err
	}
	if err := copyOutcome(&record, theirs, known, r.book().Mask.Text); err != nil {
		return err
	}
	if !sameFiles {
		ledger.ForgetPass(&record)
	}
	comeBack(&record)
	if err := r.ledger.Update(func(stored *store.Session) { *stored = record }); err != nil {
		return err
	}
	return r.book().Store.Sync()
}

func (r *replica) takeWork(ctx context.Context, theirs store.Session) error {
	if !git.IsID(theirs.Head) {
		return invalidf("%.80q is no commit", theirs.Head)
	}
	if len(r.ledger.Checkpoints()) == 0 {
		return nil
	}
	if err := r.there().FollowHead(ctx, theirs.Head); backends.Unavailable(err) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	} else if err != nil {
		r.ledger.Notify("the commits from " + r.link.host + " are left out, but their files are kept: " + hint.Cause(err))
	}
	commit := summary.Commit{Answer: r.book().Mask.Text(theirs.Answer)}
	if theirs.State == store.Crashed {
		commit = work.CutShort
	}
	return r.files.Publish(ctx, commit)
}

// takeFiles gets the conversation's pictures, and the copies of left-out work.
func (r *replica) takeFiles(ctx context.Context, report protocol.Report) error {
	for _, name := range report.Pictures[:min(len(report.Pictures), maxFiles)] {
		to := filepath.Join(r.ledger.Dir(), ledger.ImagesFolder, path.Base(name))
		if _, err := os.Stat(to); err == nil {
			continue
		}
		if err := r.download(ctx, name, to, picture.MaxFile); backends.Unavailable(err) {
			return err // a picture that is missing for another reason is reported where it is needed
		}
	}
	items, mask := slices.Clone(report.Record.LeftOut[:min(len(report.Record.LeftOut), maxFiles)]), r.book().Mask
	for i, item := range items {
		items[i] = store.LeftOut{Path: mask.Text(item.Path), Reason: mask.Text(item.Reason)}
		if item.Copy == "" {
			continue
		}
		to := filepath.Join(r.ledger.Dir(), worktree.LeftOutFolder, "host", fmt.Sprintf("%.4x", sha256.Sum256([]byte(item.Copy))), path.Base(item.Copy))
		if err := r.download(ctx, item.Copy, to, change.MaxFileSize); err == nil {
			items[i].Copy = to
		} else if backends.Unavailable(err) {
			return err
		}
	}
	r.edit(func(d *store.Detached) { d.LeftOut = items })
	return nil
}

func (r *replica) download(ctx context.Context, from, to string, limit int64) error {
	if !filepath.IsLocal(path.Base(from)) || path.Base(from) == "." {
		return fmt.Errorf("%q names no file", from)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(to+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	err = r.link.shell(r.ledger.ID())(ctx, shell.Quote("cat", "--", from), &capture.Bounded{To: file, Room: int(limit)})
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), to)
}

// promote puts the attempt that has won in its contest's place.
func (r *replica) promote(winner string) error {
	if winner == "" {
		return nil
	}
	attempt, err := r.book().Lookup(winner)
	if err != nil || attempt.Role != store.Attempt || attempt.Parent != r.ledger.ID() && r.record().Parent != winner {
		return invalidf("%.40q is none of the attempts", winner)
	}
	r.ledger.Edit(func(record *store.Session) { record.Winner = winner })
	return r.book().Store.Promote(winner, r.ledger.ID())
}
