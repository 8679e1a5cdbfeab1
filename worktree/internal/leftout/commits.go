package leftout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/lineage"
)

// maxSideWork bounds the branches and stashes of a sandbox that are looked at.
const maxSideWork = 200

// maxEntry bounds the bytes of the line that git in the sandbox prints for one of them, with its name.
const maxEntry = 400

// reflogEntry is a stash, or the newest entry of a branch.
var reflogEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]{40,64}) (?:refs/(stash@\{\d+\})|([^\x00-\x20\x7f]+)@\{0\})$`)
})

// leftDetached is an entry of HEAD's reflog that tells of leaving a commit which was on no branch.
var leftDetached = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^checkout: moving from ([0-9a-f]{40,64}) to `)
})

// worktreeHead is the HEAD of a further worktree.
var worktreeHead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^HEAD ([0-9a-f]{40,64})$`)
})

// tagEntry is a tag: its name, its id and, if it is annotated, its commit.
var tagEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^refs/tags/([^\x00-\x20\x7f]+) ([0-9a-f]{40,64}) ([0-9a-f]{40,64})?$`)
})

// A checkout is the workspace of a sandbox, or one of its submodules.
type checkout struct {
	// dir is empty for the workspace.
	dir string
	// repo is the user's clone of it, and base the commit that it began on.
	repo *git.Repo
	base string
}

// inFolder returns a shell line that runs in a folder of the workspace.
func inFolder(dir, line string) string {
	if dir == "" {
		return line
	}
	return "cd " + shell.Quote("./"+dir) + " || exit; " + line
}

// sideWork returns the stashes and the other commits of the workspace and of its submodules.
// One that the result does not lack has no reason. It fails only if the sandbox runs nothing.
func (t *Tracker) sideWork(ctx context.Context, sandbox inside.Sandbox) (all []omission, err error) {
	if sandbox.GitDir == nil {
		return nil, nil
	}
	clones := submoduleClones{}
	defer clones.close()
	for _, c := range append([]checkout{{repo: t.repo, base: t.line.Start.Commit}}, t.usedSubmodules(ctx, sandbox, clones)...) {
		found, err := t.sideWorkIn(ctx, sandbox, c)
		if err != nil && c.dir == "" {
			return nil, err
		}
		for _, item := range found {
			if item.Kind == sideBranch {
				item.Reason = whyApart(commitsApart(ctx, sandbox, c, item.ID))
			}
			if c.dir != "" {
				item.Path += " in " + c.dir
				item.Submodule = c.dir
				item.Base = c.base
			}
			all = append(all, item)
		}
	}
	return all, nil
}

// sideWorkIn returns a checkout's stashes, the branches and tags that the agent has made or moved,
// the detached commits that it has left, and the heads of its further worktrees.
// The user's branches have no reflog there, so they are not among them.
func (t *Tracker) sideWorkIn(ctx context.Context, sandbox inside.Sandbox, c checkout) (found []omission, err error) {
	own := t.line.Branch()
	// Berth sets the session's own branch without git, so its reflog may be stale.
	ownTip := fmt.Sprintf("%s for-each-ref --format='%%(objectname) %s@{0}' %s", inside.Git, own, t.line.BranchRef())
	reflogs := inside.Git + "log --walk-reflogs --no-show-signature --no-color --format='%H %gD' --exclude=" + own + " --branches --glob='refs/stas[h]' --"
	moves := inside.Git + "log --walk-reflogs --no-show-signature --no-color --format=%gs HEAD --"
	tags := inside.Git + "for-each-ref --format='%(refname) %(objectname) %(*objectname)' refs/tags"
	worktrees := inside.Git + "worktree list --porcelain | sed 1,2d"
	line := fmt.Sprintf("%[1]s --no-merged HEAD || %[1]s; %[2]s; %[3]s --no-merged HEAD || %[3]s; %[4]s; %[5]s; true", // the agent may have deleted .git
		ownTip, reflogs, tags, moves, worktrees)
	output, err := inside.Output(ctx, sandbox, inFolder(c.dir, line))
	if err != nil && output == "" {
		return nil, err
	}
	usersTags := sync.OnceValue(func() map[string]bool { return usersRefIDs(ctx, c.repo) })
	addCommit := func(name, id string) {
		if !slices.ContainsFunc(found, func(item omission) bool { return item.ID == id }) {
			found = append(found, omission{Kind: sideBranch, Path: name, ID: id})
		}
	}
	for entry := range strings.SplitSeq(output, "\n") {
		detached := leftDetached().FindStringSubmatch(entry)
		if detached == nil {
			detached = worktreeHead().FindStringSubmatch(entry)
		}
		switch match, tag := reflogEntry().FindStringSubmatch(entry), tagEntry().FindStringSubmatch(entry); {
		case len(found) == maxSideWork || len(entry) > maxEntry:
		case detached != nil:
			addCommit(fmt.Sprintf("commit %.12s", detached[1]), detached[1])
		case tag != nil && !usersTags()[tag[2]]:
			addCommit("tag "+tag[1], cmp.Or(tag[3], tag[2]))
		case match == nil:
		case match[2] != "":
			found = append(found, omission{Kind: stash, Path: match[2], ID: match[1], Reason: "it is a stash in the sandbox"})
		default:
			found = append(found, omission{Kind: sideBranch, Path: match[3], ID: match[1]})
		}
	}
	return found, nil
}

// usersRefIDs returns the ids that the user's branches and tags name.
func usersRefIDs(ctx context.Context, repo *git.Repo) map[string]bool {
	refs, _ := lineage.UsersRefs(ctx, repo) // commitsApart tells the user's commits apart too, though one at a time
	ids := map[string]bool{}
	for _, ref := range refs {
		ids[ref.ID] = true
	}
	return ids
}

// NoteSideWork lists the sandbox's stashes as left out, and its branches with commits whose changes its files lack.
func (t *Tracker) NoteSideWork(ctx context.Context, sandbox inside.Sandbox) error {
	found, err := t.sideWork(ctx, sandbox)
	if err != nil {
		return nil //nolint:nilerr // the list stays as it is, and the files are saved without running anything
	}
	current := map[string]bool{}
	for _, item := range found {
		if item.Reason == "" {
			continue
		}
		item.Copy = t.omissions.Items[item.key()].Copy
		current[item.key()] = true
		t.omissions.put(item)
	}
	for _, item := range t.omissions.inSandbox(sideBranch, stash) {
		if !current[item.key()] {
			t.omissions.drop(item)
		}
	}
	return t.omissions.save()
}

// whyApart returns the reason why a branch is left out, or nothing if it has no commits apart.
func whyApart(commits int) string {
	if commits == 0 {
		return ""
	}
	return fmt.Sprintf("it has commits in the sandbox that the result lacks (%d)", commits)
}

// commitsApart counts the commits behind a tip in the sandbox that are not the user's, and whose change the checkout's HEAD does not have.
func commitsApart(ctx context.Context, sandbox inside.Sandbox, c checkout, tip string) int {
	if tip == c.base {
		return 0
	}
	// Without a HEAD, as on a new orphan branch, all its commits count.
	line := fmt.Sprintf(`%[1]s rev-list --count --right-only --cherry-pick --no-merges HEAD...%[2]s ^%[3]s || %[1]s rev-list --count %[2]s ^%[3]s`,
		inside.Git, tip, c.base)
	count, _ := strconv.Atoi(strings.TrimSpace(inside.PartialOutput(ctx, sandbox, inFolder(c.dir, line))))
	if count == 0 || !c.repo.Objects.Has(tip) {
		return count
	}
	if unknown, err := c.repo.Git.Output(ctx, slices.Concat([]string{"rev-list", "--max-count=1", tip}, lineage.NotUsers)...); err == nil && unknown == "" {
		return 0
	}
	return count
}

// bundleSideWork copies each left-out branch and stash to this machine. One that cannot be copied stays listed, without a copy.
func (t *Tracker) bundleSideWork(ctx context.Context, sandbox inside.Sandbox) {
	for _, item := range t.omissions.inSandbox(sideBranch, stash) {
		if item.Copy != "" {
			continue
		}
		if name, err := t.writeBundle(ctx, sandbox, item); err == nil {
			item.Copy = name
			t.omissions.put(item)
		}
	}
}

// writeBundle returns the name of a new git bundle whose HEAD is the item's commit. Berth never reads it.
func (t *Tracker) writeBundle(ctx context.Context, sandbox inside.Sandbox, item omission) (name string, err error) {
	if err := os.MkdirAll(t.omissions.dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(t.omissions.dir, fmt.Sprintf("%.12s-*.bundle", item.ID))
	if err != nil {
		return "", err
	}
	base := cmp.Or(item.Base, t.line.Start.Commit)
	_, err = fmt.Fprintf(file, "# v3 git bundle\n@object-format=%s\n-%s\n%s HEAD\n\n", t.repo.Hash, base, item.ID)
	if err == nil {
		line := fmt.Sprintf("{ echo %s; echo ^%s; } | %s pack-objects --revs --stdout -q", item.ID, base, inside.Git)
		err = sandbox.Shell(ctx, inFolder(item.Submodule, line), &capture.Bounded{To: file, Room: change.MaxFileSize})
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return filepath.Base(file.Name()), nil
}
