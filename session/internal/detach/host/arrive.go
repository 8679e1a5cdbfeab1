package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
)

// probeLimit is how long a model's address gets to answer.
const probeLimit = 15 * time.Second

// Probe refuses a job if nothing answers at any of its addresses. Any answer will do, so no key is sent.
func Probe(ctx context.Context, addresses []string) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	failures := make(chan error, len(addresses))
	for _, address := range addresses {
		go func() { failures <- probe(ctx, address) }()
	}
	var failure error
	for range addresses {
		err := <-failures
		if err == nil {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil {
		return nil
	}
	return usage.Errorf("the model's address does not answer: %w", failure).
		Hint("choose a model that the host can reach, or leave out --detach; localhost is the host itself there")
}

func probe(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return response.Body.Close()
}

// Localize returns the record of a job's session as the host has it.
func Localize(book *ledger.Book, job *protocol.Job, sent protocol.Record) store.Session {
	r := sent.Session
	r.Parent = sent.ParentID
	r.Repo = repositoryIn(book.Home, job.Checkout.Key).gitDir()
	r.Checkout = CheckoutOf(book.Home, job)
	r.FirstRepo = ""
	r.Worktree = ""
	r.Terminal = nil
	r.Sandboxes = nil
	r.Unsaved = false
	r.Hosted = store.Hosted{}
	r.Detached = &store.Detached{Turn: job.Turn}
	return r
}

// Restore stores a session that is resumed, as the user's machine has it. What only the host knows of the session stays.
func Restore(book *ledger.Book, job *protocol.Job, sent protocol.Session) error {
	r := Localize(book, job, sent.Record)
	r.Detached.Fetched = len(sent.Events)
	dir := book.Home.Session(r.ID)
	lock, err := ledger.LockFolder(dir, 5*time.Second)
	if errors.Is(err, ledger.ErrBusy) {
		return book.InUse(r.ID)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err := keepOwn(book, &r, sent); err != nil {
		return err
	}
	if err := change.RemoveAll(book.Home.Worktree(r.ID)); err != nil { // whose files would pass for the user's edits
		return err
	}
	if err := WriteFiles(dir, sent.Files); err != nil {
		return err
	}
	if err := book.Store.Replace(&r, sent.Events); err != nil {
		return err
	}
	if r.Heard, err = book.HeardPosition(r, sent.Heard); err != nil {
		return err
	}
	return errors.Join(book.Store.Save(&r), addUnknown(book, job, sent.Below))
}

// keepOwn copies to a record what the host's earlier turns have left: the sandbox, approvals, and the state of an agent or a pipeline.
func keepOwn(book *ledger.Book, r *store.Session, sent protocol.Session) error {
	if known, err := book.Knows(r.ID); !known {
		return err
	}
	own, err := book.Lookup(r.ID)
	if err != nil {
		return err
	}
	r.Sandboxes = own.Sandboxes
	r.Granted = slices.Concat(r.Granted, own.Granted)
	r.Pipeline = own.Pipeline
	r.Unprepared = own.Unprepared
	if own.Step != "" && len(r.Check.Lines) == 0 { // the user's machine takes no command from the host
		r.Check = own.Check
	}
	r.MovedAt = 0
	for _, event := range sent.Events {
		if event.Type == (agent.Checkpoint{}).Type() {
			r.MovedAt++
		}
	}
	since := sent.Record.Detached
	if since != nil && !since.RanHere {
		r.Unsaved = own.Unsaved
		r.MovedAt = own.MovedAt
	}
	if since != nil && !since.ModelRanHere {
		r.Hosted = own.Hosted
	}
	return nil
}

// addUnknown stores the children that have run elsewhere, without their files.
func addUnknown(book *ledger.Book, job *protocol.Job, below []protocol.Record) error {
	for _, sent := range below {
		known, err := book.Knows(sent.ID)
		if err != nil {
			return err
		}
		if known {
			continue
		}
		r := Localize(book, job, sent)
		r.Removed = true
		r.State = store.Discarded
		if err := book.Store.Create(&r); err != nil {
			return err
		}
	}
	return nil
}

// WriteFiles writes the files of a job's session into its folder.
func WriteFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		if err := userfile.Replace(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
