package worktree

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/sparse"
	"github.com/berth/berth/worktree/internal/transfer"
)

// Lend says that the sandbox's workspace is the session's folder itself: the
// user's own, in place, or else the worktree, which it brings up to date.
func (w *Worktree) Lend(ctx context.Context) error {
	if w.mirror != nil && !w.timeline.lent {
		if err := w.branch.completeMirror(ctx); err != nil {
			return err
		}
		w.mirror.Lend()
	}
	w.timeline.lent = true
	return nil
}

// Fill gives a sandbox the last checkpoint's files, and a git directory at the
// session's head. A fresh one also gets the submodules and the included files.
// The worktree is then filled in the background.
func (w *Worktree) Fill(ctx context.Context, sandbox inside.Sandbox, fresh bool, progress inside.Progress) error {
	w.timeline.sandboxIndex = sparse.IndexOf(sandbox)
	if !w.timeline.lent {
		w.view.ForgetPutAway()
	}
	visible, err := w.timeline.showOwnWork()
	if err != nil {
		return err
	}
	outbound := w.outbound(visible)
	history := sync.OnceValues(func() (transfer.History, error) {
		h, err := outbound.HistoryFor(ctx, sandbox)
		if err != nil {
			return h, err
		}
		return h, outbound.SendHistory(ctx, sandbox, h, fresh && !w.timeline.lent, progress)
	})
	// On this machine the workspace is not filled from the packs, so both are written at once.
	if sandbox.Packs != nil && sandbox.PackDir == "" {
		if _, err := history(); err != nil {
			return err
		}
	}
	want, err := w.objects.ListFiles(visible)
	if err != nil {
		return err
	}
	found, err := w.twins.In(visible)
	if err != nil {
		return err
	}
	if fresh && sandbox.Prepared { // without the ignore rules, the environment's files would seem to be in the way
		rules := want.Filter(func(path string, _ git.Entry) bool { return restore.IsRules(path) })
		if err := w.writer.Apply(ctx, sandbox.Workspace, rules, nil); err != nil {
			return err
		}
	}
	filtered := w.timeline.filteredPairs(ctx)
	var submodules transfer.Submodules
	seeded := make(chan error, 1)
	go func() {
		var err error
		submodules, err = outbound.Seed(ctx, sandbox, history, found, filtered)
		seeded <- err
	}()
	err = w.timeline.fillWorkspace(ctx, sandbox.Workspace, want, fresh, progress)
	if seedErr := <-seeded; err != nil || seedErr != nil {
		return cmp.Or(err, seedErr)
	}
	if !w.timeline.lent { // the user's own git would follow the links
		submodules.Connect(ctx, sandbox, fresh, w.line.Start.Commit)
	}
	transfer.Overlook(ctx, sandbox, sandbox.Foreign)
	if err := w.timeline.overlookTwins(ctx, sandbox, want, found); err != nil {
		return err
	}
	w.reports.received = report{}
	if err := w.reports.leftOut.Detach(ctx, sandbox, fresh); err != nil {
		return err
	}
	w.seeded = w.line.Head.Commit
	if !w.options.Hidden {
		w.mirror.FillLater(visible, len(want))
	}
	return nil
}

// outbound takes the visible files of the last checkpoint.
func (w *Worktree) outbound(visible string) *transfer.Outbound {
	return &transfer.Outbound{
		Repo: w.repo, Line: w.line, Extras: w.extras, Writer: w.writer, StateDir: w.options.StateDir, Tree: visible, View: w.view,
		InPlace: w.options.InPlace, Lent: w.timeline.lent, UsersBase: !w.options.Base.Snapshot && w.timeline.exact == "",
	}
}

// StopBorrowing gives its own history to a sandbox of format 1, which read all of the repository's objects.
func (w *Worktree) StopBorrowing(ctx context.Context, sandbox inside.Sandbox) error {
	return w.outbound(w.timeline.last.Tree).StopBorrowing(ctx, sandbox)
}

// Seeded reports whether the sandbox's git directory is still at the session's head.
func (w *Worktree) Seeded() bool { return w.seeded == w.line.Head.Commit }

// Receive reads what a tool call has changed, and notes the work that is left
// out, so that the model can hear of it at once. The checkpoint is left to
// [Worktree.Record], which also returns any failure.
func (w *Worktree) Receive(ctx context.Context, sandbox inside.Sandbox) {
	r := w.reports
	if r.received.err != nil {
		return
	}
	w.reader.TakeRefused() // those of earlier looks may be gone
	err := r.readReport(ctx, sandbox.Workspace)
	if err == nil {
		err = r.leftOut.Update(ctx, sandbox, w.reader.TakeRefused())
	}
	r.received.complete = true
	r.received.err = err
}

// Record makes a checkpoint of what the workspace reports as changed, if anything.
func (w *Worktree) Record(ctx context.Context, workspace change.Files, reason Reason) error {
	tree, err := w.reports.reported(ctx, workspace, w.timeline.last.Tree)
	if err == nil && reason == Work {
		tree, err = w.timeline.restorer.restoreWork(ctx, workspace, tree)
	}
	if err != nil {
		return err
	}
	if reason == Setup {
		w.reports.leftOut.ForgetSuspects()
	}
	if reason == Setup && !w.options.InPlace { // in place, a setup changes the user's own folder, which diff must show
		if err := w.extras.NoteSetup(w.objects, w.timeline.last.Tree, tree); err != nil {
			return err
		}
	}
	return w.timeline.arrive(ctx, tree, reason)
}

// Collect ends a turn's work in the sandbox: it takes in the agent's own
// commits, and makes a last checkpoint. Commits that cannot be taken are
// reported and left out. The files count either way.
func (w *Worktree) Collect(ctx context.Context, sandbox inside.Sandbox) error {
	before := w.line.Head
	w.timeline.sandboxIndex = sparse.IndexOf(sandbox)
	w.reports.received = report{} // every file is looked at
	var staged []string
	if sandbox.GitDir != nil {
		staged = transfer.StagedIgnored(ctx, sandbox)
	}
	var stagedLinks git.Files
	if sandbox.GitDir != nil && !w.options.InPlace {
		inbound := transfer.Inbound{Converter: w.converter, Line: w.line, Notices: w.notices, Restore: w.timeline.restorer.restoreFiles}
		if err := inbound.ImportCommits(ctx, sandbox); err != nil {
			w.notices.Say("the agent's own commits are left out, but its files are kept: " + err.Error())
		}
		stagedLinks = w.view.Shown(inbound.StagedSubmodules(ctx, sandbox, before.Tree))
	}
	links, err := w.submoduleChanges(before.Tree, stagedLinks)
	if err != nil {
		return err
	}
	tree, err := w.objects.EditTree(w.timeline.last.Tree, links)
	if err != nil {
		return err
	}
	if tree, err = w.twins.FollowCommits(before.Tree, w.line.Head.Tree, tree); err != nil {
		return err
	}
	committed, err := w.objects.ListFiles(w.line.Head.Tree)
	if err != nil {
		return err
	}
	// Only a report shows a change inside a submodule, of which the user must hear.
	if w.seeded != "" && len(committed.Filter(git.IsSubmodule)) > 0 {
		if tree, err = w.reports.reported(ctx, sandbox.Workspace, tree); err != nil {
			return err
		}
		// The report has taken the files of a renamed submodule for plain ones.
		if tree, err = w.objects.EditTree(tree, links.Filter(git.IsSubmodule)); err != nil {
			return err
		}
	}
	w.reader.TakeRefused() // the look at every file finds those that are left
	tracked := slices.AppendSeq(append(committed.Paths(), staged...), maps.Keys(w.extras.Adopted))
	if tree, err = w.timeline.inspect(ctx, sandbox.Workspace, w.timeline.sandboxKeeper(), tree, tracked); err != nil {
		return err
	}
	if tree, err = w.timeline.restorer.restoreWork(ctx, sandbox.Workspace, tree); err != nil {
		return err
	}
	if tree, err = w.timeline.followHidden(ctx, sandbox.Workspace, before.Tree, tree, tracked); err != nil {
		return err
	}
	refused := w.reader.TakeRefused()
	if err := w.timeline.arrive(ctx, tree, Work); err != nil {
		return err
	}
	return w.reports.leftOut.Survey(ctx, sandbox, refused)
}

// submoduleChanges returns what the commits since before, and then the staged changes, have done
// to the last checkpoint's submodules: removed them, renamed them, or moved them to other commits.
func (w *Worktree) submoduleChanges(before string, staged git.Files) (git.Files, error) {
	wanted, err := w.objects.Diff(before, w.line.Head.Tree)
	if err != nil {
		return nil, err
	}
	maps.Copy(wanted, staged)
	changes := git.Files{}
	removed := map[git.Entry]bool{}
	for path, now := range wanted {
		if committed, _ := w.objects.Lookup(before, path); committed.Mode == git.ModeSubmodule && !now.Exists() {
			removed[committed] = true
		}
		switch old, _ := w.objects.Lookup(w.timeline.last.Tree, path); {
		case old.Mode != git.ModeSubmodule:
		case now.Mode == git.ModeSubmodule:
			changes[path] = now
		default:
			changes[path] = git.Entry{}
		}
	}
	// Any other new submodule is a repository that the agent has made, whose files count as plain ones.
	maps.Copy(changes, wanted.Filter(func(_ string, now git.Entry) bool { return removed[now] }))
	return changes, nil
}
