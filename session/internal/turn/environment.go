package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/session/internal/summary"
)

// repoSettings are what the user's checkout asks of each sandbox. Each top turn reads them, and its children share them.
type repoSettings struct {
	config.Repo
	dev config.DevContainer
	// devErr says why the repository's devcontainer.json cannot be read. The file is not Berth's own, so the session goes on.
	devErr error
}

// readRepoSettings comes before the site is planned, since a dev container names an image.
func (t *Turn) readRepoSettings() (err error) {
	if t.parent != nil {
		t.repo = t.parent.repo
		return nil
	}
	if t.repo.Repo, err = t.Env.Session.RepoSettings(); err != nil {
		return err
	}
	if r := t.Env.Record(); r.Location() == store.InWorktree && !r.Private {
		t.repo.dev, t.repo.devErr = config.LoadDevContainer(r.Checkout)
	}
	t.ledger().Edit(func(r *store.Session) { r.DevImage = t.repo.dev.Image })
	return nil
}

// planEnvironment says what the sandbox gets beside the session's files. It returns what the user should know of that.
func (t *Turn) planEnvironment(ctx context.Context) (notices []string) {
	env, r, layout := t.Env, t.Env.Record(), t.Env.Site.Layout
	mask := env.Book.Mask
	settings := prepare.Settings{
		Script: r.Prepare, Inputs: t.repo.PrepareInputs, Dir: r.Dir,
		Detects: layout.Confined && !layout.Borrowed, HasSetup: len(r.Setup.Lines) > 0,
	}
	if len(r.Prepare.Lines) == 0 {
		settings.Script = mask.Script(t.repo.Prepare, false)
	}
	if r.Role == store.Preparer && t.parent != nil { // which has no setup of its own
		settings.HasSetup = len(t.parent.Env.Record().Setup.Lines) > 0
	}
	dev := t.usedDevContainer(settings)
	settings.DevPrepare = mask.Script(dev.Prepare, false)
	settings.DevSetup = mask.Script(dev.Setup, false)
	env.Environment = box.Environment{Variables: slices.Concat(dev.Env, t.repo.Env)}
	settings.Variables = prepare.DigestOf(env.Environment.Variables)

	plan := settings.Plan(env.Session.Repo, r.Head)
	env.Environment.Plan = plan
	env.Session.Repo.AlsoIgnored = plan.Ignored()
	if r.Role != store.Preparer {
		env.Environment.Services = t.repo.Services
	}
	if t.parent != nil {
		// A preparer runs before its parent's sandbox has put anything to the gate.
		passed := t.parent.Env.Kind != drive.Lead && r.Role != store.Preparer
		env.Environment.Admitted = t.parent.Env.Environment.Admitted || passed
		return nil
	}
	if t.spec.Resumed || r.Private {
		return nil
	}
	return slices.Concat(t.describeDevContainer(dev), describePlan(plan), t.noteLeftBehind(ctx, plan))
}

// usedDevContainer returns the repository's dev container, without what this sandbox does not use.
func (t *Turn) usedDevContainer(settings prepare.Settings) config.DevContainer {
	dev, site := t.repo.dev, t.Env.Site
	dev.Used, dev.Unused = slices.Clone(dev.Used), slices.Clone(dev.Unused)
	if !site.Settings.Backend.DevContainers {
		return config.DevContainer{File: dev.File, Unused: slices.Concat(dev.Used, dev.Unused)}
	}
	if site.Record.Image != "" || site.ImageIsTyped(site.Record.Backend) {
		dev.Skip("image")
	}
	isReplaced := len(settings.Script.Lines) > 0 || !settings.Detects
	if isReplaced {
		dev.Prepare = nil
		dev.Skip(config.OnCreateCommand)
	}
	if isReplaced || settings.HasSetup {
		dev.Setup = nil
		dev.Skip(config.UpdateContentCommand, config.PostCreateCommand)
	}
	return dev
}

func (t *Turn) describeDevContainer(dev config.DevContainer) []string {
	const longest = 1000
	used, unused := strings.Join(dev.Used, ", "), fmt.Sprintf("%.*s", longest, strings.Join(dev.Unused, ", "))
	switch {
	case t.repo.devErr != nil:
		return []string{"the dev container is not used: " + hint.OneLine(t.repo.devErr)}
	case used+unused == "":
		return nil
	case !t.Env.Site.Settings.Backend.DevContainers:
		return []string{fmt.Sprintf("%s is used only with --backend docker. Not used here: %s", dev.File, unused)}
	}
	return []string{fmt.Sprintf("from %s, Berth uses: %s. Not used: %s", dev.File, cmp.Or(used, "nothing"), cmp.Or(unused, "nothing"))}
}

func describePlan(plan prepare.Plan) (notices []string) {
	var lines []string
	for _, line := range slices.Concat(plan.Lines(), plan.Scripts()[:min(len(plan.Scripts()), 3)]) {
		lines = append(lines, "`"+summary.Title(line)+"`")
	}
	switch said := strings.Join(lines, ", "); {
	case said == "":
	case plan.Required:
		notices = append(notices, "the sandbox is prepared with "+said)
	case plan.CachesOnly:
		notices = append(notices, "the caches for your setup are prepared with "+said+", as detected")
	default:
		notices = append(notices, "the sandbox is prepared with "+said+", as detected; prepare in .berth.yaml changes that")
	}
	if suggested := plan.Suggested(); suggested != "" {
		notices = append(notices, "to install the repository's dependencies once for all its sandboxes, add this line to .berth.yaml:\n"+
			"  prepare: "+suggested)
	}
	return notices
}

// noteLeftBehind stores the names of the checkout's ignored files that the sandbox lacks, for the model's prompt.
func (t *Turn) noteLeftBehind(ctx context.Context, plan prepare.Plan) []string {
	s := t.Env.Session
	if t.Env.Record().Location() != store.InWorktree || s.Repo.Top == "" {
		return nil
	}
	included, _ := s.Files.Included(ctx) // filling the sandbox reports an error
	names := plan.LeftBehind(ctx, included)
	if len(names) == 0 {
		return nil
	}
	for i, name := range names {
		names[i] = t.Env.Mask(name)
	}
	t.ledger().Edit(func(r *store.Session) { r.LeftBehind = names })
	return []string{"these ignored files stay behind in your checkout: " + strings.Join(names, ", ") + ". Name those that a sandbox needs in .worktreeinclude"}
}

// noteUnprepared has the checks of this session, and of those above it, go on after a command that fails on the user's own files too.
func (t *Turn) noteUnprepared(lines []string) {
	for ; t != nil; t = t.parent {
		t.ledger().Edit(func(r *store.Session) {
			r.Unprepared = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Unprepared, lines))))
		})
	}
}
