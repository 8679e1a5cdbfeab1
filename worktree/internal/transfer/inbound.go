package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/convert"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/notice"
)

const (
	maxPackSize = 4 << 30
	maxCommits  = 10_000
)

// Inbound brings an agent's commits from its sandbox into the repository.
type Inbound struct {
	*convert.Converter
	Line    *lineage.Line
	Notices *notice.Notices
	// Restore returns those of the changes to a tree that have placeholders in place of their files' secrets, with the secrets.
	Restore func(ctx context.Context, changes git.Files, tree string) (git.Files, error)
}

// StagedIgnored returns what the agent has added with `git add --force`.
func StagedIgnored(ctx context.Context, sandbox inside.Sandbox) []string {
	return git.SplitNUL(inside.PartialOutput(ctx, sandbox, inside.Git+"ls-files -z --cached --ignored --exclude-standard"))
}

// StagedSubmodules returns the changes to submodules that the agent has staged and not committed, if a tree has any submodules.
// A submodule counts as removed only once its folder has gone, since an index can lose its entries by accident.
func (in *Inbound) StagedSubmodules(ctx context.Context, sandbox inside.Sandbox, tree string) git.Files {
	if modules, _ := in.Repo.Objects.Lookup(tree, ".gitmodules"); !modules.Exists() { // the next checkpoint reports a failure
		return nil
	}
	const link = "160000"
	staged := git.Files{}
	line := "test -f .git/index && " + inside.Git + "diff-index --cached --no-renames --ignore-submodules=dirty -z HEAD --"
	for items := git.SplitNUL(inside.PartialOutput(ctx, sandbox, line)); len(items) >= 2; items = items[2:] {
		fields, path := strings.Fields(items[0]), items[1] // :oldMode newMode oldID newID status
		if len(fields) != 5 || !git.IsID(fields[3]) || len(fields[3]) != len(in.Line.Head.Commit) || !git.Allowed(change.File{Path: path}) {
			continue
		}
		now := git.Entry{Mode: git.ModeSubmodule, ID: fields[3]}
		switch {
		case fields[1] == link && !(vetter{inbound: in, sandbox: sandbox}).movesToOwnCommit(ctx, tree, path, now):
			staged[path] = now
		case fields[0] == ":"+link && fields[4] == "D" && sandbox.Shell(ctx, "test ! -e "+shell.Quote("./"+path), io.Discard) == nil:
			staged[path] = git.Entry{}
		}
	}
	return staged
}

// ImportCommits takes the history of HEAD or, if the agent has left its
// commits behind on the session's branch, of that.
func (in *Inbound) ImportCommits(ctx context.Context, sandbox inside.Sandbox) error {
	tips := inside.PartialOutput(ctx, sandbox, fmt.Sprintf("for name in HEAD %s; do %s rev-parse -q --verify \"$name^{commit}\"; done", in.Line.BranchRef(), inside.Git))
	isID := regexp.MustCompile(fmt.Sprintf("^[0-9a-f]{%d}$", len(in.Line.Head.Commit)))
	var failure error
	for _, tip := range slices.Compact(strings.SplitN(tips, "\n", 3)) {
		// An older tip has nothing new. After a crash, the head may have moved on without the sandbox.
		if !isID.MatchString(tip) || in.Repo.Descends(ctx, in.Line.Head.Commit, tip) {
			continue
		}
		err := in.importHistory(ctx, sandbox, tip)
		if err == nil {
			return nil
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

func (in *Inbound) importHistory(ctx context.Context, sandbox inside.Sandbox, tip string) error {
	vetted, err := in.Admit(ctx, sandbox, tip)
	if err != nil {
		return err
	}
	return in.Line.FollowAgent(ctx, vetted, fastForwardsIn(ctx, sandbox)...)
}

// Admit brings a commit of the sandbox's into the repository, with its history, and returns it as it may go on a branch.
func (in *Inbound) Admit(ctx context.Context, sandbox inside.Sandbox, tip string) (string, error) {
	// Until it has been checked, the pack is kept apart from the repository's objects.
	quarantine, err := in.Repo.Objects.Quarantine()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(quarantine)
	g := in.Repo.Objects.WritingTo(quarantine)
	if err := in.receivePack(ctx, sandbox, g, tip); err != nil {
		return "", err
	}
	known := slices.Concat([]string{tip}, lineage.NotUsers, []string{in.Line.Head.Commit, in.Line.Start.Commit})
	// Listing the new objects also proves that none is missing.
	objects, err := g.Output(ctx, append([]string{"rev-list", "--objects", "--no-object-names"}, known...)...)
	if err != nil {
		return "", err
	}
	commits, err := g.Output(ctx, append([]string{"rev-list", "--reverse", "--topo-order"}, known...)...)
	if err != nil {
		return "", err
	}
	if strings.Count(commits, "\n") >= maxCommits {
		return "", fmt.Errorf("there are more than %d", maxCommits)
	}
	if err := in.Repo.Objects.Admit(quarantine); err != nil {
		return "", err
	}
	return in.vet(ctx, sandbox, tip, strings.Fields(commits), strings.Fields(objects))
}

func (in *Inbound) receivePack(ctx context.Context, sandbox inside.Sandbox, g git.Runner, tip string) error {
	users, err := recentBranches(ctx, in.Repo)
	if err != nil {
		return err
	}
	pack, sent := io.Pipe()
	failed := make(chan error, 1)
	go func() {
		// After a rebase or a merge, the user's own commits need not come back. The
		// sandbox may lack a branch's newest commit and, after a crash, the head.
		line := fmt.Sprintf("{ echo %[2]s; echo ^%[3]s; for id in $(%[1]s rev-list --no-walk --ignore-missing %[4]s); do echo ^$id; done; } | "+
			"%[1]s pack-objects --revs --stdout -q", inside.Git, tip, in.Line.Start.Commit, strings.Join(append(users, in.Line.Head.Commit), " "))
		err := sandbox.Shell(ctx, line, sent)
		failed <- errors.Join(err, sent.Close())
	}()
	g.Stdin = pack
	check := "--strict"
	if in.Repo.IsPartial() { // where a new tree may name files that have never been downloaded
		check = "--fsck-objects"
	}
	err = g.Run(ctx, "index-pack", check, "--stdin", fmt.Sprintf("--max-input-size=%d", int64(maxPackSize)))
	return errors.Join(err, pack.Close(), <-failed)
}

// fastForwardEntry is a line of a reflog's file that tells of a fastForward.
var fastForwardEntry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) .*\t(?:merge|pull).*: Fast-forward`)
})

// fastForwardsIn returns the newest merges in a sandbox that were fast-forwards.
func fastForwardsIn(ctx context.Context, sandbox inside.Sandbox) (forwards []lineage.FastForward) {
	const most = 100
	entries := fastForwardEntry().FindAllStringSubmatch(inside.PartialOutput(ctx, sandbox, "cat .git/logs/HEAD"), -1)
	for _, entry := range entries[max(0, len(entries)-most):] {
		forwards = append(forwards, lineage.FastForward{From: entry[1], To: entry[2]})
	}
	return forwards
}
