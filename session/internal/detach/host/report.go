package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
)

// roomForEvents bounds the bytes of events in one answer.
const roomForEvents = 8 << 20

// A reporter makes the reports for one answer.
type reporter struct {
	book     *ledger.Book
	requests []gate.Request
	room     int
}

func (s *Server) look(ctx context.Context, looks []protocol.Look) (reports []protocol.Report, err error) {
	r := &reporter{book: s.book(), room: roomForEvents}
	if r.requests, err = s.Queue.Waiting(); err != nil {
		return nil, err
	}
	reports = make([]protocol.Report, len(looks))
	for i, look := range looks {
		if reports[i], err = r.answer(ctx, look); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func (r *reporter) answer(ctx context.Context, look protocol.Look) (protocol.Report, error) {
	hasWorker := ledger.FolderLocked(WorkerDir(r.book.Home, look.Turn)) // asked first, since the worker may begin the turn and end
	record, begun, err := r.begun(look)
	if err != nil || !begun {
		return protocol.Report{Unknown: !hasWorker, Unchanged: hasWorker}, err
	}
	report, err := r.report(ctx, record, look.Fetched)
	if report.Digest == look.Digest && !report.More {
		report = protocol.Report{Unchanged: true}
	}
	return report, err
}

// begun returns the session's record once the turn has begun. Until it has an event of its own, a session that is resumed shows how its last turn has ended.
func (r *reporter) begun(look protocol.Look) (record store.Session, begun bool, err error) {
	if known, err := r.book.Knows(look.ID); !known {
		return record, false, err
	}
	if record, err = r.book.Lookup(look.ID); err != nil || record.Detached == nil || record.Detached.Turn != look.Turn {
		return record, false, err
	}
	if record.Detached.Fetched == 0 {
		return record, true, nil
	}
	_, hasOwnEvents, err := r.book.Store.Rows(&record, record.Detached.Fetched, new(0))
	if err != nil || !hasOwnEvents {
		return record, false, err
	}
	record, err = r.book.Lookup(look.ID) // the turn may have begun only now
	return record, err == nil, err
}

func (r *reporter) report(ctx context.Context, record store.Session, fetched map[string]int) (report protocol.Report, err error) {
	record = r.book.Current(record)
	report = protocol.Report{Record: record, Listening: r.book.Listening(record.ID)}
	if report.Events, report.More, err = r.book.Store.Rows(&record, fetched[record.ID], &r.room); err != nil {
		return report, err
	}
	if report.Heard, err = r.book.HeardCount(record); err != nil {
		return report, err
	}
	report.Requests = slices.DeleteFunc(slices.Clone(r.requests), func(request gate.Request) bool { return request.Session != record.ID })
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode([]any{record, fetched[record.ID] + len(report.Events), report.Listening, report.Requests}); err != nil {
		return report, err
	}
	if !record.State.Live() && !record.Removed {
		r.addFiles(ctx, &report)
	}
	children, err := r.children(record)
	if err != nil {
		return report, err
	}
	for _, child := range children {
		below, err := r.report(ctx, child, fetched)
		if err != nil {
			return report, err
		}
		report.More = report.More || below.More
		report.Children = append(report.Children, below)
		digest.Write([]byte(below.Digest))
	}
	report.Digest = fmt.Sprintf("%.16x", digest.Sum(nil))
	return report, nil
}

// addFiles leaves out what cannot be read. Without the tree, the user's machine takes no check as passed.
func (r *reporter) addFiles(ctx context.Context, report *protocol.Report) {
	record := report.Record
	if record.Passed() {
		report.Tree, _ = git.Runner{Dir: record.Repo}.Output(ctx, "rev-parse", "--verify", record.Head+"^{tree}")
	}
	dir := filepath.Join(r.book.Home.Session(record.ID), ledger.ImagesFolder)
	pictures, _ := os.ReadDir(dir)
	for _, picture := range pictures {
		report.Pictures = append(report.Pictures, filepath.Join(dir, picture.Name()))
	}
}

// children returns a session's children as they were before any attempt took its contest's place, which the user's machine does for itself.
func (r *reporter) children(record store.Session) ([]store.Session, error) {
	children, err := r.book.Store.Children(record.ID)
	if err != nil {
		return nil, err
	}
	if record.Role != store.Contest {
		return slices.DeleteFunc(children, func(child store.Session) bool {
			return child.Role.Throwaway() || child.Role == store.Attempt || child.Role == store.Contest
		}), nil
	}
	if record, err = r.book.Lookup(record.ID); err != nil || record.Parent == "" {
		return children, err
	}
	winner, err := r.book.Lookup(record.Parent)
	if err != nil {
		return nil, err
	}
	others, err := r.book.Store.Children(winner.ID)
	return append(slices.DeleteFunc(others, func(other store.Session) bool { return other.Role != store.Attempt }), winner), err
}
