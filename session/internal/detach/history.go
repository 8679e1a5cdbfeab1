package detach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/work"
)

// sendHistory sends what the host lacks of the refs, the head, and each session's base and checkpoints.
func (s *sender) sendHistory(ctx context.Context) error {
	repo := s.first.Repo
	shallow, _ := os.ReadFile(filepath.Join(repo.Common, "shallow")) // most repositories are whole
	wanted := protocol.Repository{Key: s.job.Checkout.Key, Hash: string(repo.Hash), Shallow: strings.Fields(string(shallow))}
	var theirs protocol.History
	if err := s.link.call(ctx, protocol.PathRepository, wanted, &theirs); err != nil {
		return err
	}
	s.job.Checkout.Deepened = slices.DeleteFunc(theirs.Shallow, func(id string) bool {
		return !git.IsID(id) || slices.Contains(wanted.Shallow, id) || repo.Git.Run(ctx, "rev-list", "--quiet", id, "--") != nil
	})
	revisions := s.revisions()
	if len(s.job.Checkout.Deepened) == 0 { // otherwise the host's tips lack ancestors that they have here
		for _, id := range slices.Compact(slices.Sorted(slices.Values(theirs.Tips))) {
			if git.IsID(id) && repo.Objects.Has(id) {
				revisions = append(revisions, "^"+id)
			}
		}
	}
	pack, packed := io.Pipe()
	failed := make(chan error, 1)
	go func() {
		err := repo.Git.WithInput(strings.Join(revisions, "\n")+"\n").Stream(ctx, packed, "pack-objects", "--revs", "--stdout", "--thin", "--delta-base-offset", "-q")
		failed <- errors.Join(err, packed.Close())
	}()
	counted := &progressReader{Reader: pack, report: func(done int) {
		s.hosts.book().Show("", agent.Waiting{For: fmt.Sprintf("sending the history to %s (%d MB)", s.host.Name(), done/1e6), Sandbox: true})
	}}
	err := s.link.upload(ctx, protocol.PathPack+"?repository="+url.QueryEscape(wanted.Key), counted, nil)
	_ = pack.Close() // which ends a git that still writes
	if packErr := <-failed; err != nil && !backends.Unavailable(err) && packErr != nil && !git.WasKilled(packErr) {
		return packErr
	}
	return err
}

// revisions returns the objects that the host needs, each with all that it leads to.
func (s *sender) revisions() []string {
	checkout := s.job.Checkout
	revisions := slices.Concat(slices.Collect(maps.Values(checkout.Refs)), checkout.Deepened)
	if git.IsID(checkout.Head) {
		revisions = append(revisions, checkout.Head)
	}
	for _, session := range s.Sessions {
		revisions = append(revisions, session.Record().Base, lastCommit(session))
	}
	return revisions
}

// lastCommit returns the commit of a session's last checkpoint, or else its base.
func lastCommit(session *work.Session) string {
	if checkpoints := session.Ledger.Checkpoints(); len(checkpoints) > 0 {
		return checkpoints[len(checkpoints)-1].Commit
	}
	return session.Record().Base
}

// A progressReader reports each megabyte.
type progressReader struct {
	io.Reader
	report func(done int)
	done   int
}

func (r *progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.done += n; r.done/1e6 > (r.done-n)/1e6 {
		r.report(r.done)
	}
	return n, err
}
