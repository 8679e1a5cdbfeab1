package guest

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/wire"
)

// bounds are what holds a guest's commands, beside the sandbox's wall.
type bounds struct {
	limits ceiling.Limits
	// kills counts those for lack of memory, and refusals the processes that the kernel has refused.
	kills, refusals *counter
	starter         starter
}

// takeBounds takes over the descriptors that come with the limits.
func takeBounds(limits ceiling.Limits) bounds {
	take := func(descriptor int) *os.File {
		syscall.CloseOnExec(descriptor)
		return os.NewFile(uintptr(descriptor), "events")
	}
	b := bounds{limits: limits}
	if limits.Cgroup.Memory {
		b.kills = newKillCounter(take(ceiling.MemoryEventsDescriptor), limits.Memory)
	}
	if limits.Cgroup.Processes {
		b.refusals = newCounter(take(ceiling.ProcessEventsDescriptor), "max", ceiling.ProcessNote(limits.Processes))
	}
	return b
}

// ceilings are the [ceiling.Commands] of a guest. They tell a command's author what a ceiling has done.
type ceilings struct {
	bounds
	watchdog *ceiling.Watchdog
	reapers  *reapers

	mu sync.Mutex
	// ended are the watchdog's notes since the last result.
	ended []string
	// full are the notes on full folders as of the last result.
	full []string
}

func newCeilings(bounds bounds, options wire.Start, reapers *reapers, scratch string) *ceilings {
	c := &ceilings{bounds: bounds, reapers: reapers}
	c.watchdog = ceiling.NewWatchdog(bounds.limits, c, scratch, options.Workspace, options.State, envvar.Get(options.Env, "HOME"), bounds.limits.TempDir)
	return c
}

func (c *ceilings) Running() []int { return c.reapers.busy() }

func (c *ceilings) Blame(root int, note string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.ended, note) {
		c.ended = append(c.ended, note)
	}
	if r := c.reapers.find(root); r != nil {
		r.blame.Store(&note)
	}
}

func (c *ceilings) End(root int) {
	if r := c.reapers.find(root); r != nil {
		r.kill()
	}
}

// explain adds to a result what has happened since the last one.
func (c *ceilings) explain(result *wire.Result) {
	full := c.watchdog.FullFolders()
	result.DiskLeft = c.watchdog.DiskLeft()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, note := range c.ended {
		if !strings.Contains(result.Note, note) {
			result.Note = joinNotes(result.Note, "in the background, "+note)
		}
	}
	result.Note = joinNotes(result.Note, c.kills.news(), c.refusals.news())
	for _, note := range full {
		if result.Code != 0 || !slices.Contains(c.full, note) {
			result.Note = joinNotes(result.Note, note)
		}
	}
	// A folder has room again if the write was refused as a whole, or the command has tidied up.
	if len(full) == 0 && result.DiskLeft == "" && (saysNoSpace(result.Head) || saysNoSpace(result.Tail)) {
		result.Note = joinNotes(result.Note, c.watchdog.FolderSizes())
	}
	c.ended, c.full = nil, full
}

// saysNoSpace finds the text of ENOSPC, which some programs begin with a capital.
func saysNoSpace(output []byte) bool {
	return bytes.Contains(output, []byte(syscall.ENOSPC.Error()[1:]))
}

// joinNotes leaves out the notes that are empty, or that an earlier one holds.
func joinNotes(notes ...string) (joined string) {
	for _, note := range notes {
		if !strings.Contains(joined, note) {
			joined = strings.TrimPrefix(joined+"; "+note, "; ")
		}
	}
	return joined
}
