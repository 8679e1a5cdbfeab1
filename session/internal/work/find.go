package work

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/session/internal/knowledge"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/usage"
)

// RepoKey returns what the sessions that begin in the user's folder are filed under.
func (o *Opener) RepoKey(ctx context.Context) (string, error) {
	repo, err := git.Find(ctx, o.Dir)
	if errors.Is(err, git.ErrNoRepository) {
		return o.Dir, nil
	}
	if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.Common, o.followIfMoved(ctx, repo)
}

// Checkout returns the top of the user's repository and the user's folder relative to that. Outside a repository, the folder is the top.
func (o *Opener) Checkout(ctx context.Context) (top, dir string) {
	repo, err := git.Find(ctx, o.Dir)
	if err != nil {
		return o.Dir, ""
	}
	defer repo.Close()
	return cmp.Or(repo.Top, repo.Common), repo.Prefix
}

// Knowledge returns the scope for reading the memories and skills of the user's folder.
func (o *Opener) Knowledge(ctx context.Context) knowledge.Scope {
	repo, err := o.RepoKey(ctx)
	if err != nil { // which any session would report
		repo = o.Dir
	}
	return knowledge.NewScope(o.Settings, repo, true)
}

// Newest returns the top sessions of the user's repository, or of all repositories, newest first. A negative limit is none.
func (o *Opener) Newest(ctx context.Context, all bool, limit int) ([]store.Session, error) {
	if all {
		return o.Book.Store.Newest("", limit)
	}
	key, err := o.RepoKey(ctx)
	if err != nil {
		return nil, err
	}
	return o.Book.Store.Newest(key, limit)
}

// Find returns the session that the user means by an id, a prefix or "last". For a contest, that is its winner.
func (o *Opener) Find(ctx context.Context, id string) (store.Session, error) {
	records, err := o.FindAll(ctx, []string{id})
	if err != nil {
		return store.Session{}, err
	}
	return records[0], nil
}

func (o *Opener) findStored(ctx context.Context, id string) (record store.Session, err error) {
	if id == "last" {
		record, err = o.last(ctx)
	} else {
		record, err = o.Book.Lookup(id)
	}
	if record.Winner != "" {
		return o.Book.Lookup(record.Winner)
	}
	return record, err
}

// FindAll is [Opener.Find] for one or more ids. It returns each session once, and none if an id is unknown.
func (o *Opener) FindAll(ctx context.Context, ids []string) (records []store.Session, err error) {
	if len(ids) == 0 {
		return nil, usage.Errorf("no session is named").Hint("`berth ls` lists them")
	}
	records, err = o.findAllStored(ctx, ids)
	// An unknown id may be that of a child which has begun on another machine.
	if o.Fetch != nil && o.Fetch(ctx, records...) {
		return o.findAllStored(ctx, ids)
	}
	return records, err
}

func (o *Opener) findAllStored(ctx context.Context, ids []string) (records []store.Session, err error) {
	for _, id := range ids {
		record, err := o.findStored(ctx, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(records, func(r store.Session) bool { return r.ID == record.ID }) {
			records = append(records, record)
		}
	}
	return records, nil
}

// last returns the newest session of the repository that the user has begun
// with a task, a chat or a pipeline. Any other is the last only if there is none of those.
func (o *Opener) last(ctx context.Context) (store.Session, error) {
	const recent = 16 // among which it nearly always is
	sessions, err := o.Newest(ctx, false, recent)
	if err == nil && len(sessions) == recent && !slices.ContainsFunc(sessions, countsAsLast) {
		sessions, err = o.Newest(ctx, false, -1)
	}
	if err == nil && len(sessions) == 0 { // the folder may have become a repository since
		sessions, err = o.Book.Store.Newest(o.Dir, -1)
	}
	if err != nil {
		return store.Session{}, err
	}
	if len(sessions) == 0 {
		return store.Session{}, usage.Errorf("there is no session in this repository yet").
			Hint("start one with `berth run TASK`, or see `berth ls --all`")
	}
	return sessions[max(0, slices.IndexFunc(sessions, countsAsLast))], nil
}

// countsAsLast is true of a session without a model, such as an exec's, once that has changed files.
// Review flags count too: one commit may add a secret that a later commit removes.
func countsAsLast(r store.Session) bool {
	if r.Aside {
		return false
	}
	return r.Model != "" || r.IsAway() || r.Pipeline != nil || r.Worked || len(r.Changed) > 0 || len(r.Flags) > 0 || len(r.LeftOut) > 0
}
