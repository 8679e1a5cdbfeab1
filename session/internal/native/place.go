package native

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
)

// describePlace returns what the system prompt says of where the model works. It uses only
// what the host knows, since the first request goes out while the sandbox is still starting.
func describePlace(env *drive.Env) loop.Place {
	r, place := env.Record(), dialogue.DescribePlace(env)
	place.Instructions = instructions{env, r}.forPrompt()
	if r.Location() == store.InWorktree && !r.OwnsRepo() {
		describeRepository(&place, env.Session.Repo.Objects, r)
	}
	return place
}

// describeRepository adds what the session's base shows. It leaves out what cannot be read, as at the end of a shallow history.
func describeRepository(place *loop.Place, objects *git.Objects, r store.Session) {
	const mostCommits, mostBytes = 5, 1000
	place.Branch = strings.TrimPrefix(r.BaseBranch, "refs/heads/")
	for id := r.Base; id != "" && len(place.Commits) < mostCommits; {
		commit, err := objects.ReadCommit(id)
		if err != nil {
			break
		}
		subject, _, _ := strings.Cut(commit.Message, "\n")
		place.Commits = append(place.Commits, subject)
		id = commit.FirstParent()
	}
	tree, _ := objects.TreeOf(r.Base)
	entries, _ := objects.ReadTree(tree)
	size := 0
	for i, entry := range entries {
		name := entry.Name
		if entry.Mode == git.ModeTree {
			name += "/"
		}
		if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || strings.Contains(name, " ") {
			name = quoted
		}
		if size += len(name) + 1; size > mostBytes {
			place.Top = append(place.Top, fmt.Sprintf("(and %d more)", len(entries)-i))
			break
		}
		place.Top = append(place.Top, name)
	}
}
