package push

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
)

// A Remote is one of the repository's remotes, at one of its addresses, with the branches that it had when it was asked.
type Remote struct {
	Name string
	// URL may hold a password, and is not to be shown.
	URL string
	// Default is the remote's default branch, if the remote names one.
	Default string

	// argument names the remote to git: by its name if that leads to URL alone, and otherwise by URL.
	argument string
	// branches has the tip of each branch, by name. tagged has the objects that tags point at.
	branches map[string]string
	tagged   []string
}

// Has reports whether the remote has a branch.
func (r *Remote) Has(branch string) bool { return r.branches[branch] != "" }

// isDefault reports whether a branch is the remote's default, or may be. Some servers ignore letter case.
func (r *Remote) isDefault(branch string) bool {
	if r.Default == "" {
		return strings.EqualFold(branch, "main") || strings.EqualFold(branch, "master")
	}
	return strings.EqualFold(branch, r.Default)
}

// exclusions returns the lines that leave the remote's history out of a rev-list, apart from that of one branch.
func (r *Remote) exclusions(except string) (lines []string) {
	for branch, tip := range r.branches {
		if branch != except {
			lines = append(lines, "^"+tip)
		}
	}
	for _, id := range r.tagged {
		lines = append(lines, "^"+id)
	}
	return lines
}

// Tracked returns the remote and the branch that the user's own branch follows. The remote is empty if there is none,
// and the branch then has the name of the user's branch.
func (w *Work) Tracked() (remote, branch string) {
	config := w.repo.Config()
	remote = config["branch."+w.startBranch+".remote"]
	if !w.isRemote(remote) {
		return "", w.startBranch
	}
	return remote, strings.TrimPrefix(config["branch."+w.startBranch+".merge"], "refs/heads/")
}

func (w *Work) isRemote(name string) bool { return w.repo.Config()["remote."+name+".url"] != "" }

// pushRemote returns the remote to which `git push` would send the user's own branch.
func (w *Work) pushRemote(ctx context.Context) (string, error) {
	config := w.repo.Config()
	if chosen := cmp.Or(config["branch."+w.startBranch+".pushremote"], config["remote.pushdefault"]); chosen != "" {
		return chosen, nil
	}
	if tracked, _ := w.Tracked(); tracked != "" {
		return tracked, nil
	}
	output, err := w.git.Output(ctx, "remote")
	switch names := strings.Fields(output); {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", refusal("this repository has no remote to push to").Hint("add one with `git remote add origin URL`")
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, "origin"):
		return "origin", nil
	}
	return "", refusal("this repository has several remotes, and none is named origin").Hint("choose one with `git config remote.pushDefault NAME`")
}

// FetchURL returns the address that git fetches a remote from, or nothing if there is no such remote.
func (w *Work) FetchURL(ctx context.Context, name string) string {
	url, _ := w.git.Query(ctx, "remote", "get-url", "--", name)
	return url
}

// askPushSide lists the branches at the address that git pushes a remote to. Of several such addresses, the first counts.
func (w *Work) askPushSide(ctx context.Context, name string) (*Remote, error) {
	urls, err := w.git.Output(ctx, "remote", "get-url", "--push", "--all", "--", name)
	if err != nil {
		return nil, withoutPasswords(err, "cannot find the remote to push to").Hint("check remote.pushDefault and your branch's pushRemote in `git config --list`")
	}
	remote := &Remote{Name: name, argument: name}
	remote.URL, _, _ = strings.Cut(urls, "\n")
	if urls != w.FetchURL(ctx, name) {
		remote.argument = remote.URL
	}
	return remote, w.list(ctx, remote)
}

// Ask lists the branches at the address that git fetches a remote from.
func (w *Work) Ask(ctx context.Context, name string) (*Remote, error) {
	remote := &Remote{Name: name, URL: w.FetchURL(ctx, name), argument: name}
	if remote.URL == w.Remote.URL {
		return w.Remote, nil
	}
	return remote, w.list(ctx, remote)
}

// online returns git for a command that waits for a remote.
func (w *Work) online() git.Runner {
	if w.options.Prompts {
		return w.git
	}
	return w.git.WithStallLimit(w.options.StallLimit)
}

func (w *Work) list(ctx context.Context, remote *Remote) error {
	lines, err := w.online().Output(ctx, "ls-remote", "--symref", "--", remote.argument, "HEAD", "refs/heads/*", "refs/tags/*")
	if err != nil {
		return w.remoteError(err, "cannot reach "+remote.Name)
	}
	remote.branches = map[string]string{}
	for line := range strings.SplitSeq(lines, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		target, isSymbolic := strings.CutPrefix(value, "ref: refs/heads/")
		branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
		switch {
		case isSymbolic && ref == "HEAD":
			remote.Default = target
		case !git.IsID(value):
		case isBranch:
			remote.branches[branch] = value
		case strings.HasPrefix(ref, "refs/tags/"):
			remote.tagged = append(remote.tagged, value)
		}
	}
	return nil
}

// fetch downloads the commits of those of a remote's branches whose tips the repository lacks. It moves no ref.
func (w *Work) fetch(ctx context.Context, remote *Remote, branches ...string) error {
	var refs []string
	for _, branch := range branches {
		if remote.Has(branch) && !w.repo.HasCommit(remote.branches[branch]) {
			refs = append(refs, "refs/heads/"+branch)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	args := []string{"fetch", "--progress", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", remote.argument}
	// Git reports the progress of a download only if it keeps the pack.
	if err := w.online().WithConfig("fetch.unpackLimit=1").Run(ctx, append(args, refs...)...); err != nil {
		return w.remoteError(err, "cannot fetch from "+remote.Name)
	}
	return nil
}

// remoteError words the failure of a git that has talked to a remote.
func (w *Work) remoteError(err error, what string) error {
	if errors.Is(err, git.ErrStalled) {
		return stallError(err, what)
	}
	if w.options.Prompts {
		return withoutPasswords(err, what).Hint("Berth uses git's own credentials and settings; `git remote -v` shows the address")
	}
	return withoutPasswords(err, what).Hint("without a terminal nothing is asked, so git needs a credential helper, or an SSH agent and a known host key")
}

func stallError(err error, what string) error {
	return hint.Errorf("%s: %w", what, err).Hint("run the command again, or give a slow remote more time with --set push.timeout=SECONDS")
}

// withoutPasswords drops the user and the password from each address in an error. Git names some addresses whole.
func withoutPasswords(err error, what string) hint.Draft {
	if errors.Is(err, context.Canceled) {
		return hint.For(err)
	}
	return hint.Errorf("%s: %s", what, regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(err.Error(), "://"))
}
