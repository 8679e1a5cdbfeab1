package transfer

import (
	"context"
	"maps"
	"slices"
	"strconv"
)

const (
	// recentCommits is how far back an amendment or a rebase is expected to reach.
	recentCommits = 20
	// maxOtherRoots bounds the roots that are compared with, beyond the history's own.
	maxOtherRoots = 1000
)

// A layer is a part of a history that is packed by itself. A sandbox may take a pack
// only if its history reaches all that is in it. So what is unlikely to change comes
// first, and an amended commit or a deleted branch spoils only the packs from its own layer on.
type layer struct {
	tips []string
	// own says that the layer is a session's work or a snapshot, and not the user's history.
	own bool
}

// layers returns the history's layers, for a sandbox with the packs that this one has.
func (s *sender) layers(ctx context.Context) ([]layer, error) {
	h, had := s.history, s.have.roots()
	users := layer{tips: h.refIDs}
	layers := []layer{users, {tips: []string{h.base}, own: !s.UsersBase}, {tips: h.tips(), own: true}}
	if !slices.ContainsFunc(users.tips, func(id string) bool { return !had[id] }) {
		return layers, nil
	}
	trunk, err := listCommits(ctx, s.Repo, []string{h.trunk()}, "--first-parent", "--max-count="+strconv.Itoa(recentCommits+1))
	for _, id := range slices.Backward(trunk) {
		if _, sent := h.parents[id]; sent || h.whole {
			return slices.Insert(layers, 0, layer{tips: []string{id}}), err
		}
	}
	return layers, err
}

// tips returns the objects that all of a history is reached from.
func (h History) tips() []string {
	tips := slices.Concat(h.refIDs, []string{h.base, h.head}, slices.Collect(maps.Keys(h.parents)))
	if h.tree != "" {
		tips = append(tips, h.tree)
	}
	return tips
}

// rootsOf returns the roots for a note on some tips. In a whole history a commit
// stands for all before it. In any other, each commit is a root of its own.
func (h History) rootsOf(tips []string) []string {
	roots := map[string]bool{}
	for pending := slices.Clone(tips); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !roots[id] {
			roots[id] = true
			pending = append(pending, h.parents[id]...)
		}
	}
	return slices.Sorted(maps.Keys(roots))
}

// toCompareWith returns those of a sandbox's roots whose files it is not sent again.
func (h History) toCompareWith(had map[string]bool) (ids []string) {
	others := 0
	for id := range had {
		if _, own := h.parents[id]; !own {
			others++
			if others > maxOtherRoots {
				continue
			}
		}
		ids = append(ids, id)
	}
	return ids
}
