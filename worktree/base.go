package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/worktree/internal/notice"
	"github.com/berth/berth/worktree/internal/twins"
)

const fetchLimit = 5 * time.Second

// Origin says where a session starts. The zero value is the checkout's HEAD.
type Origin struct {
	// Ref names a commit.
	Ref string
	// Dirty adds the checkout's uncommitted changes to HEAD.
	Dirty bool
	// Secret folders stay out of those changes.
	Secret []string
	// Sync prefers the remote's tip to HEAD.
	Sync bool
}

// ErrUnknownRef is returned by Base for a Ref that names no commit.
var ErrUnknownRef = errors.New("no such commit")

// Base is the commit that a session starts from.
type Base struct {
	Commit string
	// Snapshot says that Berth made the commit from the user's uncommitted changes.
	Snapshot bool
	// Branch is the ref that the checkout was on, if any.
	Branch string
}

// FindBase finds or makes the commit for an origin. It changes nothing in the checkout.
func FindBase(ctx context.Context, repo *git.Repo, origin Origin, notify func(string)) (Base, error) {
	head, branch := headAndBranch(ctx, repo)
	base, err := baseFrom(ctx, repo, head, origin, notify)
	base.Branch = branch
	return base, err
}

// IsSessionsWork reports whether a commit is on a session's branch, and on no branch or tag of the user's.
func IsSessionsWork(ctx context.Context, repo *git.Repo, commit string) bool {
	isOn := func(refs ...string) bool {
		beyond, err := repo.Git.Query(ctx, append([]string{"rev-list", "--max-count=1", commit, "--not"}, refs...)...)
		return err == nil && beyond == ""
	}
	return !isOn("--exclude=berth/*", "--branches", "--exclude=*/berth/*", "--remotes", "--tags") && isOn("--branches=berth/*", "--remotes=*/berth/*")
}

// headAndBranch returns the checkout's commit and its branch. Both are empty before the first commit.
func headAndBranch(ctx context.Context, repo *git.Repo) (head, branch string) {
	output, err := repo.Git.Query(ctx, "rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--")
	if lines := strings.Split(output, "\n"); err == nil && len(lines) > 1 {
		head, branch = lines[0], lines[1]
	}
	if !strings.HasPrefix(branch, "refs/heads/") {
		return head, ""
	}
	return head, branch
}

func baseFrom(ctx context.Context, repo *git.Repo, head string, origin Origin, notify func(string)) (Base, error) {
	if origin.Ref != "" {
		if commit := repo.Resolve(origin.Ref); commit != "" {
			return Base{Commit: commit}, nil
		}
		return Base{}, hint.Errorf("%w: %q", ErrUnknownRef, origin.Ref).Hint("give a branch, a tag or a commit of this repository")
	}
	if origin.Dirty && repo.Top != "" {
		if base, err := snapshotCheckout(ctx, repo, head, origin.Secret, notify); err != nil || base.Snapshot {
			return base, err
		}
	} else if origin.Sync {
		head = remoteTip(ctx, repo, head, notify)
	}
	if head != "" {
		return Base{Commit: head}, nil
	}
	empty, err := repo.Objects.EditTree("", nil)
	if err != nil {
		return Base{}, err
	}
	root, err := repo.CommitAsUser(empty, "Start the history")
	return Base{Commit: root}, err
}

func snapshotCheckout(ctx context.Context, repo *git.Repo, head string, secret []string, notify func(string)) (Base, error) {
	index, err := repo.CopyIndex()
	if err != nil {
		return Base{}, err
	}
	defer index.Remove()
	add := []string{"add", "--all", "--sparse", "--ignore-errors", "--", "."}
	for _, path := range append(pathsInCheckout(ctx, repo, secret), tooLarge(ctx, repo, notify)...) {
		add = append(add, ":(exclude,literal)"+path)
	}
	// git fails on a nested repository without a commit, but adds the rest.
	if err := index.WithConfig("core.safecrlf=false").Run(ctx, add...); err != nil && !strings.Contains(err.Error(), "does not have a commit") {
		return Base{}, fmt.Errorf("cannot take a snapshot of the checkout: %w", err)
	}
	for _, path := range editedSubmodules(ctx, repo, index) {
		notify(fmt.Sprintf("your uncommitted changes inside the submodule %s are left out; commit them there to include them", notice.Path(path)))
	}
	tree, err := index.Output(ctx, "write-tree")
	if err != nil {
		return Base{}, err
	}
	if head != "" {
		clean, err := repo.Objects.TreeOf(head)
		if err != nil {
			return Base{}, err
		}
		if tree, err = twins.WithoutFalseChanges(repo, clean, tree); err != nil || clean == tree {
			return Base{}, err
		}
	}
	commit, err := repo.CommitAsUser(tree, "Keep uncommitted changes", head)
	return Base{Commit: commit, Snapshot: true}, err
}

// editedSubmodules returns the submodules with uncommitted changes, which an index cannot hold.
func editedSubmodules(ctx context.Context, repo *git.Repo, index git.Index) []string {
	if _, err := os.Stat(filepath.Join(repo.Top, ".gitmodules")); err != nil {
		return nil
	}
	changed, _ := index.List(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=none") // it is only for a notice
	return slices.DeleteFunc(changed, func(path string) bool {
		info, err := os.Lstat(filepath.Join(repo.Top, path))
		return err != nil || !info.IsDir()
	})
}

// pathsInCheckout returns the paths in the checkout of those folders that git would look at.
func pathsInCheckout(ctx context.Context, repo *git.Repo, dirs []string) []string {
	// git refuses to be told of a path that it ignores anyway.
	isIgnored := func(path string) bool { return repo.Git.Run(ctx, "check-ignore", "--quiet", "./"+path) == nil }
	return slices.DeleteFunc(pathsBelow(repo.Top, dirs), isIgnored)
}

// pathsBelow returns those of the paths that lead to a place below top, relative to top.
func pathsBelow(top string, paths []string) (below []string) {
	for _, path := range paths {
		resolved, _ := filepath.EvalSymlinks(path) // a path that does not exist has no files
		if rest, inside := strings.CutPrefix(resolved, top+"/"); inside {
			below = append(below, rest)
		}
	}
	return below
}

// tooLarge returns the changed and untracked files that are over the limit.
func tooLarge(ctx context.Context, repo *git.Repo, notify func(string)) (paths []string) {
	changed, _ := repo.Git.List(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--deduplicate") // `git add` would fail too
	for _, path := range changed {
		if info, err := os.Lstat(filepath.Join(repo.Top, path)); err == nil && info.Size() > change.MaxFileSize {
			notify(fmt.Sprintf("%s is left out of your uncommitted changes: larger than %d MiB", notice.Path(path), change.MaxFileSize>>20))
			paths = append(paths, path)
		}
	}
	return paths
}

// remoteTip returns the tip of the upstream, else of origin/HEAD, else head.
func remoteTip(ctx context.Context, repo *git.Repo, head string, notify func(string)) string {
	remote, theirs, ours := upstreamOf(ctx, repo)
	if remote == "" {
		return head
	}
	name := strings.TrimPrefix(ours, "refs/remotes/")
	limited, cancel := awake.WithTimeoutCause(ctx, fetchLimit, fmt.Errorf("no answer in %s", fetchLimit))
	defer cancel()
	err := repo.Git.WithEnv("SSH_ASKPASS_REQUIRE=never").Run(limited, "fetch", "--quiet", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--no-recurse-submodules", "--", remote, "+"+theirs+":"+ours)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		notify(fmt.Sprintf("could not fetch %s (%s); going on from its last known tip", name, cause))
	}
	tip := repo.Resolve(ours)
	if tip == "" {
		return head
	}
	if count, err := repo.Git.Output(ctx, "rev-list", "--count", head, "^"+tip); err == nil && count != "0" {
		notify(fmt.Sprintf("worktree_sync starts from %s, which leaves out %s of your local commits; --from HEAD includes them", name, count))
	}
	return tip
}

// upstreamOf returns a remote, a ref there, and the ref here that tracks it.
func upstreamOf(ctx context.Context, repo *git.Repo) (remote, theirs, ours string) {
	if branch, err := repo.Git.Output(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		line, _ := repo.Git.Output(ctx, "for-each-ref", "--format=%(upstream:remotename) %(upstream:remoteref) %(upstream)", branch)
		if f := strings.Fields(line); len(f) == 3 && strings.HasPrefix(f[2], "refs/remotes/") {
			return f[0], f[1], f[2]
		}
	}
	ours, _ = repo.Git.Output(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	if name, ok := strings.CutPrefix(ours, "refs/remotes/origin/"); ok {
		return "origin", "refs/heads/" + name, ours
	}
	return "", "", ""
}
