// Package doctor checks a set-up by trying it: the settings, the model, git, the MCP servers, and a real sandbox with its walls.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/mcptools"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
)

// A Check is one finding.
type Check struct {
	Name string
	// Status is ok, warn or fail.
	Status string
	Detail string
}

func ok(name, format string, args ...any) Check {
	return Check{name, "ok", fmt.Sprintf(format, args...)}
}

func warn(name, format string, args ...any) Check {
	return Check{name, "warn", fmt.Sprintf(format, args...)}
}

func fail(name string, err error) Check { return Check{name, "fail", err.Error()} }

// A Doctor has the parts of a client that it tries.
type Doctor struct {
	Settings *config.Config
	Book     *ledger.Book
	Opener   *work.Opener
	Planner  *site.Planner
	Servers  *mcptools.Pool
}

// Run makes all checks. It asks each model for one word, and leaves no session.
func (d *Doctor) Run(ctx context.Context) []Check {
	scope := d.Opener.Knowledge(ctx)
	return slices.Concat(
		d.checkSettings(),
		[]Check{d.checkStore()},
		d.checkModel(ctx),
		[]Check{d.checkLimits(), d.checkBudget(), d.checkGuardrails(), d.checkWeb(ctx), checkMemory(scope), d.checkSkills(scope)},
		d.checkGit(ctx),
		d.checkMCP(ctx),
		d.checkVendor(),
		d.checkAgents(),
		d.checkSandbox(ctx),
	)
}

func (d *Doctor) checkSettings() []Check {
	checks := []Check{ok("settings", "read from %s and %s", cmp.Or(d.Settings.File(), d.Settings.Home), d.Settings.HermesHome)}
	for _, warning := range append(d.Settings.Warnings, d.Settings.Unhonoured...) {
		checks = append(checks, warn("settings", "%s", warning))
	}
	for _, fault := range d.Settings.Faults() {
		checks = append(checks, warn("settings", "%v", fault))
	}
	if len(d.Settings.Unused) > 0 {
		checks = append(checks, ok("unused keys", "%s", strings.Join(d.Settings.Unused, ", ")))
	}
	return checks
}

func (d *Doctor) checkStore() Check {
	if err := d.Book.Store.Check(); err != nil {
		return fail("store", err)
	}
	return ok("store", "%s", d.Book.Home.Path("berth.db"))
}

func (d *Doctor) checkGit(ctx context.Context) []Check {
	version, err := git.Version(ctx)
	if err != nil {
		return []Check{fail("git", err)}
	}
	mode := "true: each session gets its own copy and branch, from HEAD"
	switch {
	case !d.Settings.Worktree && d.Settings.Backend.HostKey != "":
		mode = "false: sessions change " + d.Settings.Terminal.Cwd + " on the SSH host, with no checkpoints and no branch"
	case !d.Settings.Worktree:
		mode = "false: sessions change this folder itself, and make no branch"
	case d.Settings.WorktreeSync:
		mode = "true: each session gets its own copy and branch, from the remote's tip"
	}
	return []Check{ok("git", "%s", version), d.checkRepository(ctx), ok("worktree", "%s", mode)}
}

func (d *Doctor) checkRepository(ctx context.Context) Check {
	repo, err := git.Find(ctx, d.Opener.Dir)
	if errors.Is(err, git.ErrNoRepository) {
		return warn("repository", "%s is not in a git repository, so a session here makes no branch", d.Opener.Dir)
	}
	if err != nil {
		return fail("repository", err)
	}
	defer repo.Close()
	top := cmp.Or(repo.Top, repo.Common)
	_, err = config.LoadRepo(top)
	if err = errors.Join(err, repo.CheckWritable()); err != nil {
		return fail("repository", err)
	}
	return ok("repository", "%s", top)
}
