package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// vetter goes through the agent's commits. It takes out included files, what
// the setup has written and paths that git would refuse, runs the user's filters,
// and brings LFS content along. A commit that needs none of this keeps its id.
type vetter struct {
	inbound *Inbound
	sandbox inside.Sandbox
	// fresh are the objects that the repository's history did not have before.
	fresh  map[string]bool
	vetted map[string]git.Revision
}

// vet returns tip as it may go on the branch. Commits are in order, parents first.
func (in *Inbound) vet(ctx context.Context, sandbox inside.Sandbox, tip string, commits, objects []string) (string, error) {
	v := vetter{inbound: in, sandbox: sandbox, fresh: map[string]bool{}, vetted: map[string]git.Revision{}}
	for _, id := range objects {
		v.fresh[id] = true
	}
	for _, id := range commits {
		if err := v.commit(ctx, id); err != nil {
			return "", err
		}
	}
	// The commits are not cleaned again, so later reviews must know where a filter has failed.
	if len(in.Extras.Unfiltered) > 0 {
		if err := in.Extras.Save(); err != nil {
			return "", err
		}
	}
	return cmp.Or(v.vetted[tip].Commit, tip), nil
}

func (v vetter) commit(ctx context.Context, id string) error {
	c, err := v.inbound.Repo.Objects.ReadCommit(id)
	if err != nil {
		return err
	}
	tree, err := v.tree(ctx, c)
	if err != nil {
		return err
	}
	same := tree == c.Tree
	for i, parent := range c.Parents {
		if r, ok := v.vetted[parent]; ok && r.Commit != parent {
			c.Parents[i] = r.Commit
			same = false
		}
	}
	vetted := git.Revision{Commit: id, Tree: tree}
	if !same {
		c.Tree = tree
		vetted.Commit, err = v.inbound.Repo.Publish(c)
	}
	v.vetted[id] = vetted
	return err
}

func (v vetter) tree(ctx context.Context, c git.Commit) (string, error) {
	parent, err := v.inbound.Repo.Objects.Revision(c.FirstParent())
	if err != nil {
		return "", err
	}
	vettedParent := cmp.Or(v.vetted[parent.Commit], parent)
	changes, err := v.inbound.Repo.Objects.Diff(parent.Tree, c.Tree)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(changes, v.inbound.Extras.FromSetup)
	attrs, err := v.inbound.Repo.AttributesIn(ctx, c.Tree, changes)
	for path, i := range changes {
		if err == nil && i.Exists() {
			changes[path], err = v.file(ctx, path, i, attrs[path])
		}
	}
	if err != nil {
		return "", err
	}
	return v.inbound.Repo.Objects.EditTree(vettedParent.Tree, v.inbound.Precomposed(changes, c.Tree))
}

func (v vetter) file(ctx context.Context, path string, i git.Entry, a git.Attributes) (git.Entry, error) {
	if v.inbound.Extras.Included[path] || !git.Allowed(i.File(path)) {
		return git.Entry{}, nil
	}
	if !v.fresh[i.ID] || !v.inbound.Repo.IsFiltered(a) {
		return i, nil
	}
	if a["filter"] == "lfs" {
		if err := v.carryLFS(ctx, path, i, a); err != nil {
			return i, err
		}
	}
	return v.inbound.Clean(ctx, path, i, a) // which leaves a pointer as it is
}

// carryLFS puts the content that a pointer stands for into the user's LFS store.
func (v vetter) carryLFS(ctx context.Context, path string, pointer git.Entry, a git.Attributes) error {
	text, err := v.inbound.Repo.Objects.ReadStart(pointer.ID, lfsPointerSize)
	oid := regexp.MustCompile(`\Aversion \S+\noid sha256:((\w\w)(\w\w)\w{60})\n`).FindStringSubmatch(text)
	if err != nil || oid == nil {
		return err
	}
	object := fmt.Sprintf("lfs/objects/%s/%s/%s", oid[2], oid[3], oid[1])
	return v.sandbox.GitDir.Fetch(ctx, []string{object}, func(f change.File, content io.Reader) (err error) {
		if f.Exists() {
			_, err = v.inbound.Repo.CleanContent(ctx, path, a, content, true) // stores it under its real hash
		}
		return err
	})
}
