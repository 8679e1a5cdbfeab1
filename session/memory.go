package session

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/memory"
	"github.com/berth/berth/agent/tools"
)

// memories returns the files that are in use, by the model's names for them.
func (c *Client) memories() map[string]memory.File {
	settings, files := c.config.Memory, map[string]memory.File{}
	file := func(name string, limit int) memory.File {
		return memory.File{Path: c.path("memories", name), Seed: filepath.Join(c.config.HermesHome, "memories", name), Limit: limit}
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
		options.Memory = t.client.memories()
	}
}

var memoryHeadings = map[string]string{"memory": "Your notes from earlier sessions", "user": "What you know of the user"}

// memoryPrompt returns the part of the system prompt for one file.
func memoryPrompt(target string, file memory.File) (string, error) {
	entries, err := file.Read()
	if err != nil {
		return "", fmt.Errorf("a memory is left out: %w\nhint: mend or remove the file", err)
	} else if len(entries) == 0 {
		return "", nil
	}
	return fmt.Sprintf("\n# %s (%s)\n%s\n", memoryHeadings[target], file.Usage(entries.Size()), entries), nil
}

func (c *Client) checkMemory() Check {
	files, usage := c.memories(), []string{}
	for _, target := range slices.Sorted(maps.Keys(files)) {
		file := files[target]
		entries, err := file.Read()
		if err != nil {
			return warn("memory", "%v", err)
		}
		usage = append(usage, filepath.Base(file.Path)+" has "+file.Usage(entries.Size()))
	}
	if len(usage) == 0 {
		return ok("memory", "off")
	}
	return ok("memory", "%s", strings.Join(usage, ", "))
}
