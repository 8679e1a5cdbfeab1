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
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/notice"
)

// vetter goes through the agent's commits. It takes out included files, what
// the setup has written, paths that git would refuse and moves of submodules to the sandbox's own commits,
// puts secrets back in place of their placeholders, runs the user's filters,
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
	maps.DeleteFunc(changes, func(path string, i git.Entry) bool { return v.movesToOwnCommit(ctx, vettedParent.Tree, path, i) })
	restored, err := v.inbound.Restore(ctx, changes.Filter(func(_ string, i git.Entry) bool { return v.fresh[i.ID] }), vettedParent.Tree)
	if err != nil {
		return "", err
	}
	for path, i := range restored {
		changes[path] = i
		v.fresh[i.ID] = true
	}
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

// movesToOwnCommit reports whether a change moves a submodule of a tree to a commit that was made in the sandbox.
// That commit does not come back, so no clone could check the submodule out.
func (v vetter) movesToOwnCommit(ctx context.Context, tree, path string, now git.Entry) bool {
	if now.Mode != git.ModeSubmodule {
		return false
	}
	if before, _ := v.inbound.Repo.Objects.Lookup(tree, path); before.Mode != git.ModeSubmodule { // the edit that follows reports a failure
		return false
	}
	if clone := v.inbound.Repo.Submodule(ctx, path, now.ID); clone != nil {
		clone.Close()
		return false
	}
	line := fmt.Sprintf("cd ./%s && %s rev-list --max-count=1 %s --not --remotes", shell.Quote(path), inside.Git, now.ID)
	if inside.PartialOutput(ctx, v.sandbox, line) == "" {
		return false
	}
	v.inbound.Notices.Say(fmt.Sprintf("the submodule %s stays at its commit on the branch, since the commit that it was moved to exists only in the sandbox", notice.Path(path)))
	return true
}

func (v vetter) file(ctx context.Context, path string, i git.Entry, a git.Attributes) (git.Entry, error) {
	if v.inbound.Extras.Included[path] || !git.Allowed(i.File(path)) {
		return git.Entry{}, nil
	}
	if !v.fresh[i.ID] || !v.inbound.Repo.IsFiltered(a) {
		return i, nil
	}
	if a["filter"] == "lfs" && v.sandbox.GitDir != nil {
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
