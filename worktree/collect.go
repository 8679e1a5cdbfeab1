package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxPackSize = 4 << 30
	maxCommits  = 10_000
	// insideGit keeps git in the sandbox from finding another repository, or from following what the agent set up.
	insideGit = "GIT_DIR=.git GIT_NO_REPLACE_OBJECTS=1 git -c core.fsmonitor=false "
)

// Collect ends a turn's work in the sandbox: it takes in the agent's own
// commits, and makes a last checkpoint. Commits that cannot be taken are
// reported and left out. The files count either way.
func (w *Worktree) Collect(ctx context.Context, sandbox Sandbox) error {
	before := w.head
	w.received = report{} // every file is looked at
	var staged []string
	if sandbox.GitDir != nil {
		staged = stagedIgnored(ctx, sandbox)
	}
	if sandbox.GitDir != nil && !w.options.InPlace {
		if err := w.importCommits(ctx, sandbox); err != nil {
			w.notify("the agent's own commits are left out, but its files are kept: " + err.Error())
		}
	}
	tree, err := w.followSubmodules(before.tree)
	if err != nil {
		return err
	}
	if tree, err = w.followTwins(before.tree, tree); err != nil {
		return err
	}
	committed, err := w.objects.all(w.head.tree)
	if err != nil {
		return err
	}
	// Only a report shows a change inside a submodule, of which the user must hear.
	if w.filled && len(committed.where(isSubmodule)) > 0 {
		if tree, err = w.reported(ctx, sandbox.Workspace, tree); err != nil {
			return err
		}
	}
	clear(w.refused)
	if tree, err = w.inspect(ctx, sandbox.Workspace, tree, slices.AppendSeq(append(committed.paths(), staged...), maps.Keys(w.extras.Adopted))); err != nil {
		return err
	}
	refused := maps.Clone(w.refused)
	if err := w.arrive(ctx, tree, Work); err != nil {
		return err
	}
	return w.surveyLeftOut(ctx, sandbox, refused)
}

// followSubmodules returns the last checkpoint's tree, less the submodules that
// the commits since before have removed, and with those that they have moved.
func (w *Worktree) followSubmodules(before string) (string, error) {
	committed, err := w.objects.diff(before, w.head.tree)
	if err != nil {
		return "", err
	}
	changes := items{}
	for path, now := range committed {
		switch old, _ := w.objects.lookup(w.last.tree, path); {
		case old.mode != modeSubmodule:
		case now.mode == modeSubmodule:
			changes[path] = now
		default:
			changes[path] = item{}
		}
	}
	return w.objects.edit(w.last.tree, changes)
}

// ask returns the output of a line in the sandbox, as far as it got.
func ask(ctx context.Context, sandbox Sandbox, line string) string {
	output, _ := askOrFail(ctx, sandbox, line) // the agent may have deleted .git
	return output
}

func askOrFail(ctx context.Context, sandbox Sandbox, line string) (string, error) {
	var output strings.Builder
	err := sandbox.Shell(ctx, line, &boundedWriter{to: &output, room: 16 << 20})
	return output.String(), err
}

// boundedWriter fails once more than room bytes have been written to it.
type boundedWriter struct {
	to   io.Writer
	room int
}

func (b *boundedWriter) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		return 0, errors.New("too much output")
	}
	return b.to.Write(p)
}

// stagedIgnored returns what the agent has added with `git add --force`.
func stagedIgnored(ctx context.Context, sandbox Sandbox) []string {
	return splitNUL(ask(ctx, sandbox, insideGit+"ls-files -z --cached --ignored --exclude-standard"))
}

// importCommits takes the history of HEAD or, if the agent has left its
// commits behind on the session's branch, of that.
func (w *Worktree) importCommits(ctx context.Context, sandbox Sandbox) error {
	tips := ask(ctx, sandbox, fmt.Sprintf("for name in HEAD %s; do %s rev-parse -q --verify \"$name^{commit}\"; done", w.branchRef(), insideGit))
	isID := regexp.MustCompile(fmt.Sprintf("^[0-9a-f]{%d}$", len(w.head.commit)))
	var failure error
	for _, tip := range slices.Compact(strings.SplitN(tips, "\n", 3)) {
		// An older tip has nothing new. After a crash, the head may have moved on without the sandbox.
		if !isID.MatchString(tip) || w.repo.descends(ctx, w.head.commit, tip) {
			continue
		}
		err := w.importHistory(ctx, sandbox, tip)
		if err == nil {
			return nil
		}
		failure = errors.Join(failure, err)
	}
	return failure
}

func (w *Worktree) importHistory(ctx context.Context, sandbox Sandbox, tip string) error {
	// Until it has been checked, the pack is kept apart from the repository's objects.
	quarantine, err := os.MkdirTemp(w.objects.dir, tempObjects)
	if err != nil {
		return err
	}
	defer os.RemoveAll(quarantine)
	g := w.repo.git.with("GIT_OBJECT_DIRECTORY="+quarantine, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(w.objects.dir))
	if err := w.receivePack(ctx, sandbox, g, tip); err != nil {
		return err
	}
	known := slices.Concat([]string{tip}, notUsers, []string{w.head.commit, w.base.commit})
	// Listing the new objects also proves that none is missing.
	objects, err := g.run(ctx, append([]string{"rev-list", "--objects", "--no-object-names"}, known...)...)
	if err != nil {
		return err
	}
	commits, err := g.run(ctx, append([]string{"rev-list", "--reverse", "--topo-order"}, known...)...)
	if err != nil {
		return err
	}
	if strings.Count(commits, "\n") >= maxCommits {
		return fmt.Errorf("there are more than %d", maxCommits)
	}
	if err := admit(quarantine, w.objects.dir); err != nil {
		return err
	}
	vetted, err := w.vet(ctx, sandbox, tip, strings.Fields(commits), strings.Fields(objects))
	if err != nil {
		return err
	}
	return w.followCommit(ctx, vetted.commit, fastForwardsIn(ctx, sandbox)...)
}

func (w *Worktree) receivePack(ctx context.Context, sandbox Sandbox, g git, tip string) error {
	users, err := w.repo.recentBranches(ctx)
	if err != nil {
		return err
	}
	pack, sent := io.Pipe()
	failed := make(chan error, 1)
	go func() {
		// After a rebase or a merge, the user's own commits need not come back. The
		// sandbox may lack a branch's newest commit and, after a crash, the head.
		line := fmt.Sprintf("{ echo %[2]s; echo ^%[3]s; for id in $(%[1]s rev-list --no-walk --ignore-missing %[4]s); do echo ^$id; done; } | "+
			"%[1]s pack-objects --revs --stdout -q", insideGit, tip, w.base.commit, strings.Join(append(users, w.head.commit), " "))
		err := sandbox.Shell(ctx, line, sent)
		failed <- errors.Join(err, sent.Close())
	}()
	g.stdin = pack
	err = g.do(ctx, "index-pack", "--strict", "--stdin", fmt.Sprintf("--max-input-size=%d", int64(maxPackSize)))
	return errors.Join(err, pack.Close(), <-failed)
}

// admit moves packs into the repository, each before its index.
func admit(quarantine, objects string) error {
	entries, err := os.ReadDir(filepath.Join(quarantine, "pack"))
	if err == nil {
		err = os.MkdirAll(filepath.Join(objects, "pack"), 0o777)
	}
	for _, ending := range []string{".pack", ".idx"} {
		for _, entry := range entries {
			if err == nil && strings.HasSuffix(entry.Name(), ending) {
				err = os.Rename(filepath.Join(quarantine, "pack", entry.Name()), filepath.Join(objects, "pack", entry.Name()))
			}
		}
	}
	return err
}

// quotePath makes a path one item of a list that git splits at colons.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
