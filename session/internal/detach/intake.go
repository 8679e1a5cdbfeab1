package detach

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
)

// An intake writes one report to the replicas of a session and of those below it. It can be cut short at any point, and goes on from there the next time.
type intake struct {
	hosts *Hosts
	link  *link
	look  protocol.Look
	// top has the files of the session that the report is about.
	top *work.Session
	// stored counts the events that it has taken.
	stored int
}

func (in *intake) book() *ledger.Book { return in.hosts.book() }

func (in *intake) take(ctx context.Context, report protocol.Report) error {
	if report.Unchanged {
		return nil
	}
	record, err := in.book().Lookup(in.look.ID)
	switch {
	case err != nil:
		return err
	case report.Unknown && time.Since(record.Detached.Sent) < arrivalLimit:
		return nil
	case report.Unknown && in.book().Locked(record.ID): // the job is still being sent
		return ledger.ErrBusy
	case report.Unknown:
		in.book().Show(record.ID, agent.Notice(in.link.host+" has no trace of this turn: it has never arrived, or Berth's folder there was deleted"))
		return in.hosts.GiveUp(record)
	}
	err = in.update(ctx, record, report)
	if invalid, ok := errors.AsType[invalidError](err); ok {
		in.book().Show(record.ID, agent.Notice(fmt.Sprintf("nothing more is taken from %s, whose report is not valid: %s", in.link.host, invalid)))
		return in.hosts.GiveUp(record)
	}
	return err
}

// update brings a replica up to date. The session's children come before its end, so that a session which has ended is whole.
func (in *intake) update(ctx context.Context, record store.Session, report protocol.Report) error {
	r, err := in.open(ctx, record, report)
	if err != nil {
		return err
	}
	defer r.close()
	if r.record().Detached.Fetched != in.look.Fetched[record.ID] || report.Record.ID != record.ID {
		return ledger.ErrBusy
	}
	if err := r.takeEvents(ctx, report.Events); err != nil {
		return err
	}
	in.stored += len(report.Events)
	for _, child := range report.Children {
		if err := in.updateChild(ctx, r, child); err != nil {
			return err
		}
	}
	if err := r.takeState(report); err != nil {
		return err
	}
	if report.More || report.Record.State.Live() {
		return r.ledger.Save()
	}
	return r.conclude(ctx, report)
}

func (in *intake) open(ctx context.Context, record store.Session, report protocol.Report) (r *replica, err error) {
	r = &replica{intake: in}
	if !record.Removed {
		if r.files, err = in.hosts.Opener.TakeReplica(ctx, record); err != nil {
			return nil, err
		}
		r.ledger = r.files.Ledger
		if in.top == nil {
			in.top = r.files
		}
		if !report.Record.Removed || r.files == in.top {
			return r, nil
		}
		// A child's files go once its parent has its work.
		if err := errors.Join(in.hosts.Cleaner.RemoveFiles(ctx, r.files), r.files.Close()); err != nil {
			return nil, err
		}
		r.files = nil
	}
	r.ledger, err = in.book().TakeReplica(record)
	return r, err
}

func (in *intake) updateChild(ctx context.Context, parent *replica, report protocol.Report) error {
	theirs := report.Record
	if !idPattern().MatchString(theirs.ID) {
		return invalidf("%.40q is no id of a session", theirs.ID)
	}
	known, err := in.book().Knows(theirs.ID)
	if err != nil {
		return err
	}
	if !known {
		if err := parent.addChild(ctx, theirs); err != nil {
			return err
		}
	}
	record, err := in.book().Lookup(theirs.ID)
	switch {
	case err != nil:
		return err
	case record.Parent != parent.ledger.ID():
		return invalidf("%s is no child of %s", record.ID, parent.ledger.ID())
	case record.Detached == nil || record.Detached.Turn != "" || record.Removed && !record.IsAway(): // it began here, or the user has dealt with it
		return nil
	case !record.IsAway() && len(report.Events) == 0 && !theirs.Removed:
		return nil
	case !record.IsAway(): // the parent's new turn has taken up what a crash had left
		record.State = store.Running
		record.EditDetached(func(d *store.Detached) { d.Away = true })
		if err := in.book().Store.Save(&record); err != nil {
			return err
		}
	}
	return in.update(ctx, record, report)
}

// addChild stores the replica of a child that has begun on the host.
func (r *replica) addChild(ctx context.Context, theirs store.Session) (err error) {
	parent := r.record()
	child, err := childOf(parent, theirs, toolset.Catalog{Settings: r.hosts.Opener.Settings})
	if err != nil {
		return err
	}
	// An attempt may take its parent's place, so it must begin where that has.
	if child.Role != store.Attempt && theirs.Base != parent.Base && !theirs.Removed {
		if child.Base, err = r.top.Files.Replica(r.link.shell(theirs.ID)).AdmitCommit(ctx, theirs.Base); err != nil {
			return err
		}
		child.Head = child.Base
		child.Snapshot = theirs.Snapshot
	}
	return r.book().Store.Create(&child)
}
