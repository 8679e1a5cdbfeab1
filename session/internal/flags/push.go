package flags

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/push"
)

// aboutSecrets begin the reasons of the flags that say that a secret is, or may be, in the open.
var aboutSecrets = []string{"adds a secret", "has a secret", "was not searched for secrets", "is stored unfiltered"}

// AgainstPush returns the flags that stand in the way of a push: the session's own on secrets and CI files,
// those on the work of a session that it is a fork of, and one for each secret in anybody's outgoing commit. It does not use [Work.Review].
func AgainstPush(ctx context.Context, w Work, plan *push.Plan) ([]store.Flag, error) {
	reasons, err := w.secretsInVersions(ctx, plan.Versions)
	if err != nil {
		return nil, err
	}
	for _, commit := range plan.Outgoing {
		c, err := w.Repo.Objects.ReadCommit(commit.ID)
		if err != nil {
			return nil, err
		}
		if kind := w.addedSecret("", c.Message); kind != "" {
			reasons[fmt.Sprintf("commit %.12s", commit.ID)] = fmt.Sprintf("has a secret (%s) in its message", kind)
		} else if kind := w.addedSecret("", c.People()); kind != "" {
			reasons[fmt.Sprintf("commit %.12s", commit.ID)] = fmt.Sprintf("has a secret (%s) in its author or committer", kind)
		}
	}
	// The session's flags judge names only in its own result.
	for _, v := range slices.Concat(plan.Versions, plan.Removed) {
		path := w.Secrets.Mask(v.Path)
		reason := review.Repo{}.Judge(review.Change{Path: v.Path, Deleted: v.Blob == "", Link: v.Link}).Reason
		counts := v.Commit.Own && reason == review.NamedAsSecret || v.Commit.Inherited && review.MattersOnPush(v.Path, reason)
		if counts && reasons[path] == "" {
			reasons[path] = fmt.Sprintf("%s, in commit %.12s", reason, v.Commit.ID)
		}
	}
	var found []store.Flag
	for _, flag := range w.Record.Flags {
		isSecret := slices.ContainsFunc(aboutSecrets, func(start string) bool { return strings.HasPrefix(flag.Reason, start) })
		if !isSecret && !review.MattersOnPush(flag.Path, flag.Reason) {
			continue
		}
		if isSecret || strings.HasPrefix(reasons[flag.Path], flag.Reason) {
			delete(reasons, flag.Path)
		}
		flag.Reason = strings.TrimSuffix(flag.Reason, "; merge --squash leaves it out")
		found = append(found, flag)
	}
	return append(found, sortedFlags(reasons)...), nil
}

// secretsInVersions returns a reason for each masked path at which a commit adds a secret.
func (w Work) secretsInVersions(ctx context.Context, outgoing []push.Version) (map[string]string, error) {
	reasons := map[string]string{}
	note := func(path, commit, kind string) {
		if path = w.Secrets.Mask(path); kind != "" && reasons[path] == "" {
			reasons[path] = fmt.Sprintf("has a secret (%s) in commit %.12s", kind, commit)
		}
	}
	var versions []worktree.Version
	for _, v := range outgoing {
		if v.Before == "" {
			note(v.Path, v.Commit.ID, w.addedSecret("", v.Path))
		}
		if v.Moved {
			continue
		}
		versions = append(versions, worktree.Version{Path: v.Path, Blob: v.Blob, Before: v.Before, Commit: v.Commit.ID})
		if content := lfsContent(v.LFS); content != "" {
			note(v.Path, v.Commit.ID, w.addedSecret(lfsContent(v.LFSBefore), content))
		}
	}
	files, err := newContents(ctx, w.Repo, versions)
	if err != nil {
		return nil, err
	}
	suspect, err := w.suspectBlobs(versions, files)
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		if !files.readable[v.Blob] {
			reasons[w.Secrets.Mask(v.Path)] = "was not searched for secrets, because of its size"
		} else if suspect[v.Blob] {
			before, after, err := files.read(v)
			if err != nil {
				return nil, err
			}
			note(v.Path, v.Commit, w.addedSecret(before, after))
		}
	}
	return reasons, nil
}

// lfsContent returns the content of a file in the LFS store, or nothing if the file is missing or over largestReviewed.
func lfsContent(file string) string {
	if info, err := os.Stat(file); err != nil || info.Size() > largestReviewed {
		return ""
	}
	content, _ := os.ReadFile(file) // what cannot be read cannot be uploaded either
	return string(content)
}
