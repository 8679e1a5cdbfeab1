package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/memory"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/store"
)

// A saveScope says which memories and skills a session has, and where its own go.
type saveScope struct {
	// local is the folder of those that stay with one repository.
	local string
	// localOnly keeps every write in that folder. What nobody has watched must not steer other repositories.
	localOnly bool
}

func (t *turn) saveScope() saveScope {
	key := site{record: t.snapshot()}.repoKey()
	return saveScope{local: t.client.path("repositories", key), localOnly: !t.start.Attended}
}

// scopeHere returns the scope for reading in the client's folder.
func (c *Client) scopeHere() saveScope {
	repo, err := c.repoKey(context.Background())
	if err != nil { // which any session would report
		repo = c.dir
	}
	return saveScope{local: c.path("repositories", site{record: store.Session{Repo: repo}}.repoKey())}
}

// memories returns the files that are in use, by the model's names for them.
func (c *Client) memories(scope saveScope) map[string]memory.File {
	settings, files := c.config.Memory, map[string]memory.File{}
	file := func(name string, limit int) memory.File {
		return memory.File{
			Path: c.path("memories", name), Seed: filepath.Join(c.config.HermesHome, "memories", name), Limit: limit,
			Local: filepath.Join(scope.local, "memories", name), LocalOnly: scope.localOnly,
		}
	}
	if settings.MemoryEnabled {
		files["memory"] = file("MEMORY.md", settings.MemoryCharLimit)
	}
	if settings.UserProfileEnabled {
		files["user"] = file("USER.md", settings.UserCharLimit)
	}
	return files
}

// maySave is false for a child, whose work may yet be thrown away.
func (t *turn) maySave() bool { return t.start.order == nil }

func (t *turn) equipMemory(options *tools.Options, journal *journal) {
	options.Saved = func(saved tools.Saved) { journal.Emit(agent.Saved(saved)) }
	if t.maySave() {
		options.Memory = t.client.memories(t.saveScope())
	}
}

var memoryHeadings = map[string]string{"memory": "Your notes from earlier sessions", "user": "What you know of the user"}

// memoryPrompt returns the part of the system prompt for one file. Beside an error, that is what could be read.
func memoryPrompt(target string, file memory.File) (string, error) {
	entries, err := file.Read()
	if err != nil {
		return "", fmt.Errorf("a memory is left out: %w\nhint: mend or remove the file", err)
	} else if len(entries) == 0 {
		return "", nil
	}
	text := fmt.Sprintf("\n# %s (%s)\n%s\n", memoryHeadings[target], file.Usage(entries.Size()), entries)
	if !utf8.ValidString(text) {
		return strings.ToValidUTF8(text, "\ufffd"), file.CheckUTF8()
	}
	return text, nil
}

func (c *Client) checkMemory() Check {
	scope := c.scopeHere()
	files, usage := c.memories(scope), []string{}
	for _, target := range slices.Sorted(maps.Keys(files)) {
		file := files[target]
		entries, err := file.Read()
		if err = cmp.Or(err, file.CheckUTF8()); err != nil {
			return warn("memory", "%v", err)
		}
		usage = append(usage, filepath.Base(file.Path)+" has "+file.Usage(entries.Size()))
	}
	if len(usage) == 0 {
		return ok("memory", "off")
	}
	return ok("memory", "%s\nwhat unattended sessions save here is in %s", strings.Join(usage, ", "), scope.local)
}
