package worktree

import (
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/berth/berth/backends/change"
)

const lfsPointerSize = 1024

// vetter goes through the agent's commits. It takes out included files, what
// the setup has written and paths that git would refuse, runs the user's filters,
// and brings LFS content along. A commit that needs none of this keeps its id.
type vetter struct {
	w       *Worktree
	sandbox Sandbox
	// fresh are the objects that the repository's history did not have before.
	fresh  map[string]bool
	vetted map[string]revision
}

// vet returns tip as it may go on the branch. Commits are in order, parents first.
func (w *Worktree) vet(ctx context.Context, sandbox Sandbox, tip string, commits, objects []string) (revision, error) {
	v := vetter{w: w, sandbox: sandbox, fresh: map[string]bool{}, vetted: map[string]revision{}}
	for _, id := range objects {
		v.fresh[id] = true
	}
	for _, id := range commits {
		if err := v.commit(ctx, id); err != nil {
			return revision{}, err
		}
	}
	// The commits are not cleaned again, so later reviews must know where a filter has failed.
	if len(w.extras.Unfiltered) > 0 {
		if err := w.extras.save(w.options.StateDir); err != nil {
			return revision{}, err
		}
	}
	return v.result(tip)
}

func (v vetter) result(commit string) (revision, error) {
	if r, ok := v.vetted[commit]; ok {
		return r, nil
	}
	return v.w.objects.revision(commit)
}

func (v vetter) commit(ctx context.Context, id string) error {
	c, err := v.w.objects.readCommit(id)
	if err != nil {
		return err
	}
	tree, same, err := v.tree(ctx, c)
	if err != nil {
		return err
	}
	for i, parent := range c.parents {
		if r, ok := v.vetted[parent]; ok && r.commit != parent {
			c.parents[i], same = r.commit, false
		}
	}
	vetted := revision{id, tree}
	if !same {
		c.tree = tree
		vetted.commit, err = v.w.objects.write("commit", c.encode())
	}
	v.vetted[id] = vetted
	return err
}

func (v vetter) tree(ctx context.Context, c commit) (tree string, same bool, err error) {
	var parent, vettedParent revision
	if len(c.parents) > 0 {
		if parent, err = v.w.objects.revision(c.parents[0]); err != nil {
			return "", false, err
		}
		if vettedParent, err = v.result(c.parents[0]); err != nil {
			return "", false, err
		}
	}
	changes, err := v.w.objects.diff(parent.tree, c.tree)
	if err != nil {
		return "", false, err
	}
	maps.DeleteFunc(changes, v.w.fromSetup)
	attrs, err := v.w.repo.attributesIn(ctx, c.tree, changes)
	for path, i := range changes {
		if err == nil && i.exists() {
			changes[path], err = v.file(ctx, path, i, attrs[path])
		}
	}
	if err == nil {
		tree, err = v.w.objects.edit(vettedParent.tree, v.w.precomposed(changes, c.tree))
	}
	return tree, tree == c.tree, err
}

func (v vetter) file(ctx context.Context, path string, i item, a attributes) (item, error) {
	if v.w.extras.Included[path] || !allowed(i.file(path)) {
		return item{}, nil
	}
	if !v.fresh[i.id] || !v.w.repo.filtered(a) {
		return i, nil
	}
	if a["filter"] == "lfs" {
		if err := v.carryLFS(ctx, path, i, a); err != nil {
			return i, err
		}
	}
	return v.w.clean(ctx, path, i, a) // which leaves a pointer as it is
}

// carryLFS puts the content that a pointer stands for into the user's LFS store.
func (v vetter) carryLFS(ctx context.Context, path string, pointer item, a attributes) error {
	text, err := v.w.objects.readStart(pointer.id, lfsPointerSize)
	oid := regexp.MustCompile(`\Aversion \S+\noid sha256:((\w\w)(\w\w)\w{60})\n`).FindSubmatch(text)
	if err != nil || oid == nil {
		return err
	}
	object := fmt.Sprintf("lfs/objects/%s/%s/%s", oid[2], oid[3], oid[1])
	return v.sandbox.GitDir.Fetch(ctx, []string{object}, func(f change.File, content io.Reader) (err error) {
		if f.Exists() {
			_, err = v.w.repo.cleanContent(ctx, path, a, content, true) // stores it under its real hash
		}
		return err
	})
}
