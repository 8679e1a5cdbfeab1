package push

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
)

// copyOwn settles the ids under which the session's commits go out. They are signed if the user signs.
// A commit of which the branch has a copy already is not sent again, so that a later push only adds to the branch.
func (w *Work) copyOwn(ctx context.Context, plan *Plan) error {
	pushed, err := w.pushedByContent(ctx, plan)
	if err != nil {
		return err
	}
	copies := map[string]string{}
	for _, commit := range plan.Outgoing {
		if !commit.Own {
			continue
		}
		c, err := w.repo.Objects.ReadCommit(commit.ID)
		if err != nil {
			return err
		}
		parents := c.Parents
		c.Parents = nil
		for _, parent := range parents {
			c.Parents = append(c.Parents, cmp.Or(copies[parent], parent))
		}
		id := commit.ID
		switch earlier := pushed[contentOf(c)]; {
		case earlier != "":
			id = earlier
		case w.repo.Enabled("commit.gpgsign"):
			if id, err = w.repo.Sign(ctx, w.git, c); err != nil {
				return hint.Errorf("cannot sign the commits, so nothing was pushed: %w", err).Hint("set up or unlock your signing key, or turn off commit.gpgSign")
			}
		case !slices.Equal(parents, c.Parents):
			if id, err = w.repo.Recommit(c); err != nil {
				return err
			}
		}
		copies[commit.ID] = id
		plan.own[id] = true
	}
	if tip := cmp.Or(copies[plan.Tip], plan.Tip); tip != plan.Tip {
		plan.Tip = tip
		return w.findOutgoing(ctx, plan)
	}
	return nil
}

// pushedByContent returns the ids of the commits that the session's earlier pushes have put on the branch, by their content.
func (w *Work) pushedByContent(ctx context.Context, plan *Plan) (map[string]string, error) {
	pushed := map[string]string{}
	if plan.Before == "" {
		return pushed, nil
	}
	commits, err := w.commits(ctx, plan, []string{plan.Before, "^" + plan.base})
	for _, commit := range commits {
		if !w.notes.Sent[commit.ID] {
			continue
		}
		c, err := w.repo.Objects.ReadCommit(commit.ID)
		if err != nil {
			return nil, err
		}
		pushed[contentOf(c)] = commit.ID
	}
	return pushed, err
}

// contentOf returns a text that a commit shares with its copies.
func contentOf(c git.Commit) string {
	return fmt.Sprintln(c.Tree, c.Parents, strings.TrimSpace(c.Message))
}
