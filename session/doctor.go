package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/worktree"
)

// Check is one finding of [Doctor].
type Check struct {
	Name string `json:"name"`
	// Status is ok, warn or fail.
	Status string `json:"status"`
	Detail string `json:"detail"`
}

func ok(name, format string, args ...any) Check {
	return Check{name, "ok", fmt.Sprintf(format, args...)}
}

func warn(name, format string, args ...any) Check {
	return Check{name, "warn", fmt.Sprintf(format, args...)}
}

func fail(name string, err error) Check { return Check{name, "fail", err.Error()} }

// Doctor checks the set-up by trying it. It asks the summariser for one word, and leaves no session.
func Doctor(ctx context.Context, options Options) []Check {
	if observe := options.Observe; observe != nil { // notices become checks
		options.Observe = func(record agent.Record) {
			if _, ok := record.Event.(agent.Waiting); ok {
				observe(record)
			}
		}
	}
	c, err := Open(options)
	if usageErr := (*UsageError)(nil); errors.As(err, &usageErr) {
		return []Check{fail("settings", err)}
	} else if err != nil {
		return []Check{fail("store", err)}
	}
	defer c.Close()
	checks := append(c.checkSettings(), c.checkStore())
	checks = append(checks, c.checkModel(ctx)...)
	checks = append(checks, c.checkLimits(), c.checkBudget(), c.checkGuardrails(), c.checkWeb(ctx))
	checks = append(checks, c.checkMemory(), c.checkSkills())
	checks = append(checks, c.checkGit(ctx)...)
	checks = append(checks, c.checkMCP(ctx)...)
	return slices.Concat(checks, c.checkVendor(), c.checkSandbox(ctx))
}

func (c *Client) checkSettings() []Check {
	checks := []Check{ok("settings", "read from %s and %s", cmp.Or(c.sources.File, c.config.Home), c.config.HermesHome)}
	for _, warning := range append(c.config.Warnings, c.config.Unhonoured...) {
		checks = append(checks, warn("settings", "%s", warning))
	}
	if len(c.config.Unused) > 0 {
		checks = append(checks, ok("unused keys", "%s", strings.Join(c.config.Unused, ", ")))
	}
	return checks
}

func (c *Client) checkStore() Check {
	if err := c.store.Check(); err != nil {
		return fail("store", err)
	}
	return ok("store", "%s", c.path("berth.db"))
}

func (c *Client) checkGit(ctx context.Context) []Check {
	version, err := worktree.GitVersion(ctx)
	if err != nil {
		return []Check{fail("git", err)}
	}
	mode := "true: each session gets its own copy and branch, from HEAD"
	switch {
	case !c.config.Worktree && c.config.Terminal.Backend == "ssh":
		mode = "false: sessions change " + c.config.Terminal.Cwd + " on the SSH host, with no checkpoints and no branch"
	case !c.config.Worktree:
		mode = "false: sessions change this folder itself, and make no branch"
	case c.config.WorktreeSync:
		mode = "true: each session gets its own copy and branch, from the remote's tip"
	}
	return []Check{ok("git", "%s", version), c.checkRepository(ctx), ok("worktree", "%s", mode)}
}

// checkout returns the top of the client's repository, or else its folder.
func (c *Client) checkout(ctx context.Context) string {
	repo, err := worktree.Find(ctx, c.dir)
	if err != nil {
		return c.dir
	}
	defer repo.Close()
	return cmp.Or(repo.Top, repo.Common)
}

func (c *Client) checkRepository(ctx context.Context) Check {
	repo, err := worktree.Find(ctx, c.dir)
	if errors.Is(err, worktree.ErrNoRepository) {
		return warn("repository", "%s is not in a git repository, so a session here makes no branch", c.dir)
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
