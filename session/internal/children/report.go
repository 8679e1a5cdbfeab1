package children

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// notChecked stands in a report for a check that has not run.
const notChecked = "not run"

// maxPatch bounds a patch that is put into a sandbox.
const maxPatch = 16 << 20

// newReport returns what Berth has seen of a child that has ended.
func newReport(book *ledger.Book, r store.Session) delegate.Report {
	report := delegate.Report{Session: r.ID, StopReason: r.StopReason, Error: r.Error, Summary: r.Answer, Check: notChecked}
	if r.StopDetail != "" && r.Error == "" && r.StopReason != string(agent.VerifyFailed) {
		report.Error = "stopped by " + r.StopDetail
	}
	for _, file := range r.Changed {
		report.Changed = append(report.Changed, file.Status+" "+file.Path)
	}
	for _, item := range book.LeftOut(r) {
		report.LeftOut = append(report.LeftOut, item.Path+": "+item.Reason)
	}
	for _, denial := range r.Denied {
		report.Denied = append(report.Denied, denial.Command)
	}
	if r.Passed() {
		report.Check = "passed"
	} else if r.Verified != nil {
		report.Check = "FAILED"
		if checks, _ := ledger.Events[agent.Verify](book, r); len(checks) > 0 { // the verdict stands without the output
			last := checks[len(checks)-1]
			report.Check = fmt.Sprintf("FAILED: %s\n%s", last.Command, last.Output)
		}
	}
	return report
}

// finishedEvent returns the event with which a parent notes that a child has ended.
func finishedEvent(r store.Session, merged bool) agent.ChildFinished {
	event := agent.ChildFinished{
		Child: r.ID, StopReason: agent.StopReason(r.StopReason), StopDetail: r.StopDetail, Files: len(r.Changed), Merged: merged, Step: r.Step, Item: r.Item,
	}
	if !merged && len(r.Changed) > 0 {
		event.Branch = r.Branch
	}
	return event
}

// offer makes a child's work readable in the parent's sandbox, which may be nil, and tells the model how to read it.
func offer(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, child *work.Session) string {
	branch := worktree.BranchName(child.ID())
	var ways []string
	if sandbox != nil && sandbox.GitDir() != nil && env.Session.Files.Offer(ctx, env.Box.ForFiles(sandbox), child.Files) == nil {
		ways = append(ways, fmt.Sprintf("`git diff %.12s %s`, or `git show %[2]s:PATH`", child.Record().Base, branch))
	}
	// An image may have no git.
	patch := &capture.Head{Limit: maxPatch}
	file := path.Join(cmp.Or(env.Site.Getenv("TMPDIR"), "/tmp"), "berth-"+child.ID()+".patch")
	if sandbox != nil && child.Files.Diff(ctx, patch, false) == nil && !patch.Cut && sandbox.Write(ctx, file, patch.Data) == nil {
		ways = append(ways, "the patch "+file)
	}
	if len(ways) == 0 {
		return "Its work is kept for the user on the branch " + branch + "."
	}
	return fmt.Sprintf("Its work is kept on the branch %s. In your sandbox, read it with %s.", branch, strings.Join(ways, ", or in "))
}
