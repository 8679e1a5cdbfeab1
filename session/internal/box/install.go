package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/recipe"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/worktree/inside"
)

// An installer runs those commands of a plan whose results an environment keeps.
type installer struct {
	box  *Box
	plan prepare.Plan
	// stale is the plan of an environment that the sandbox has only for its caches.
	stale prepare.Plan
	// keeps says that the sandbox is to become an environment.
	keeps bool
}

// install leaves only ignored files and the home changed. In the user's own folder, where nothing is put back, the rest counts as setup.
func (in installer) install(ctx context.Context) (failures prepare.Failures, err error) {
	b := in.box
	if b.layout.Borrowed {
		err = b.asSetup(ctx, func() (err error) {
			failures, err = in.runScript(ctx)
			return err
		})
		return failures, err
	}
	// After a crash, what has been written so far must not be taken for work.
	if err := b.current().sandbox.Mark(ctx, markLive, ""); err != nil {
		return nil, err
	}
	failures, err = in.runAll(ctx)
	if in.keeps {
		return failures, err
	}
	return failures, errors.Join(err, in.putFilesBack(context.WithoutCancel(ctx)))
}

func (in installer) runAll(ctx context.Context) (failures prepare.Failures, err error) {
	if err := in.removeInstalled(ctx, in.stale); err != nil {
		return nil, err
	}
	if failures, err = in.runScriptAsRoot(ctx); err != nil || failures != nil && in.plan.Required {
		return failures, err
	}
	for _, project := range in.plan.Projects {
		failed, err := in.installProject(ctx, project)
		if err != nil {
			return nil, err
		}
		failures = append(failures, failed...)
	}
	if in.plan.CachesOnly {
		err = in.removeInstalled(ctx, in.plan)
	}
	return failures, err
}

// runScriptAsRoot lets the script install system packages, where the sandbox has a system of its own.
func (in installer) runScriptAsRoot(ctx context.Context) (failures prepare.Failures, err error) {
	elevator, hasRoot := in.box.options.Site.Backend.(backends.Elevator)
	if !hasRoot || len(in.plan.Script.Lines) == 0 || !elevator.CanElevate() {
		return in.runScript(ctx)
	}
	elevator.Elevate(true)
	if err = in.reconnect(ctx); err == nil {
		failures, err = in.runScript(ctx)
	}
	elevator.Elevate(false)
	return failures, errors.Join(err, in.reconnect(context.WithoutCancel(ctx)))
}

// reconnect replaces the guest. The sandbox's files are the last checkpoint's again, and do not count as live.
func (in installer) reconnect(ctx context.Context) error {
	b, before := in.box, in.box.current()
	in.disconnect()
	if err := b.connect(ctx, false); err != nil {
		return err
	}
	b.change(func(s *state) { s.rebuilt = before.rebuilt })
	return errors.Join(b.current().sandbox.Mark(ctx, markLive, ""), b.export(ctx))
}

func (in installer) disconnect() {
	if sandbox := in.box.current().sandbox; sandbox != nil {
		_ = sandbox.Close() // it has no work
	}
	in.box.change(func(s *state) { s.sandbox = nil })
}

func (in installer) runScript(ctx context.Context) (failures prepare.Failures, err error) {
	b, script := in.box, in.plan.Script
	script.Typed = script.Typed || b.options.Environment.Admitted
	for _, text := range script.Lines {
		if failures, err = b.Preparation.runLine(ctx, script, text, text); failures != nil || err != nil {
			return failures, err
		}
	}
	if len(script.Lines) > 0 && !b.layout.Borrowed && b.ledger.Record().Role != store.Checker {
		in.reportDropped(ctx)
	}
	return nil, nil
}

// reportDropped tells the user of the files that the script has written in vain.
func (in installer) reportDropped(ctx context.Context) {
	const most = 5
	b := in.box
	status := inside.PartialOutput(ctx, b.ForFiles(b.current().sandbox), inside.Git+"status --porcelain --no-renames")
	var paths []string
	for line := range strings.Lines(status) {
		if len(paths) < most && len(line) > len("XY ") {
			paths = append(paths, fmt.Sprintf("%.200s", strings.TrimSpace(line[len("XY "):])))
		}
	}
	if paths != nil {
		b.options.Owner.Notify("the preparation has changed files that git does not ignore, and those changes are dropped: " +
			strings.Join(paths, ", ") + ". Ignore the files, or write them in setup")
	}
}

func (in installer) installProject(ctx context.Context, project recipe.Project) (failures prepare.Failures, err error) {
	if project.Install == "" {
		return nil, nil
	}
	b := in.box
	for name, content := range project.Manifests {
		if err := b.current().sandbox.Write(ctx, name, []byte(content)); err != nil {
			return nil, err
		}
	}
	if failures, err = b.Preparation.runLine(ctx, store.Script{}, project.Command(), project.Install); failures != nil || err != nil {
		return failures, err
	}
	if in.keeps && project.Warm != "" {
		_, err = b.Preparation.runLine(ctx, store.Script{Typed: true}, project.Warm, "filling the build cache") // the task may be to mend the build
	}
	return nil, err
}

// removeInstalled removes what a plan's projects have installed, and leaves their caches.
func (in installer) removeInstalled(ctx context.Context, plan prepare.Plan) error {
	_, inHome := plan.Installed()
	var words []string
	for _, name := range plan.Ignored() {
		words = append(words, shell.Quote("./"+name))
	}
	for _, name := range inHome {
		words = append(words, "~/"+shell.Quote(name))
	}
	if words == nil {
		return nil
	}
	b := in.box
	return b.ForFiles(b.current().sandbox).Shell(ctx, "rm -rf "+strings.Join(words, " "), io.Discard)
}

// putFilesBack undoes all changes to files that git does not ignore. If it cannot, it ends the guest, so that nothing takes them for work.
func (in installer) putFilesBack(ctx context.Context) error {
	b := in.box
	sandbox := b.current().sandbox
	if sandbox == nil {
		return nil
	}
	err := sandbox.Quiet(ctx)
	if err == nil {
		err = b.files.Fill(ctx, b.ForFiles(sandbox), false, func(int, int, bool) {})
	}
	if err != nil {
		in.disconnect()
		return err
	}
	return b.markLive(ctx, sandbox)
}
