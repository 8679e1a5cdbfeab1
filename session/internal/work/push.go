package work

import (
	"cmp"
	"context"
	"strings"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/flags"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/worktree/push"
)

// BeginPush brings the session's branch and flags up to date, and chooses where its work goes.
// If a version is given, BeginPush refuses any other version of the work.
func (s *Session) BeginPush(ctx context.Context, branch, version string, prompts bool) (*push.Work, error) {
	r := s.Record()
	if err := cmp.Or(ledger.RequireCheckpoints(r), ledger.RequireOwnWork(r)); err != nil {
		return nil, err
	}
	switch {
	case r.Location() == store.InCheckout:
		return nil, usage.Errorf("the session %s worked in %s itself, so it has no branch to push", r.ID, r.Checkout).
			Hint("commit its changes there, and push them with git")
	case r.Private:
		return nil, usage.Errorf("the session %s began outside a git repository, so it has no remote", r.ID).
			Hint("copy its files from %s", cmp.Or(r.Worktree, "its worktree, once it has any"))
	case s.opener.isWorktree(s.Repo.Top): // where git-lfs would obey the agent's settings
		return nil, usage.Errorf("this is a session's worktree, and Berth does not push from there").Hint("run the command in your own checkout")
	}
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	if err := s.requireVersion(ctx, version); err != nil {
		return nil, err
	}
	if err := s.takeAccount(ctx); err != nil {
		return nil, err
	}
	return push.Open(ctx, s.Files.Landing().Line, push.Options{
		Branch: branch, Prompts: prompts, StallLimit: s.opener.Settings.Push.Timeout, Message: s.squashedMessage(ctx),
		StateDir: s.Ledger.Dir(), IsSnapshot: s.opener.isSnapshot, Notify: s.Ledger.Notify,
	})
}

// isSnapshot reports whether a subject is that of a commit which Berth has made of the user's uncommitted changes:
// for --dirty or a sync, or for the fork of a session that works in the user's folder.
func (o *Opener) isSnapshot(subject string) bool {
	if id, isFork := strings.CutPrefix(subject, "Keep the uncommitted changes of "); isFork {
		source, err := o.Book.Lookup(id)
		return err != nil || source.Location() != store.InWorktree
	}
	return subject == "Keep uncommitted changes"
}

// FlagsAgainstPush returns the flags on secrets and CI files that a push would publish.
func (s *Session) FlagsAgainstPush(ctx context.Context, plan *push.Plan) ([]store.Flag, error) {
	copied, err := s.loadIncluded()
	if err != nil {
		return nil, err
	}
	return flags.AgainstPush(ctx, flags.Work{Record: s.Record(), Repo: s.Repo, Secrets: s.opener.Book.Mask.Secrets(), Included: copied}, plan)
}
