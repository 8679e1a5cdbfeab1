package guest

import (
	"os"
	"strconv"
	"sync/atomic"

	"github.com/berth/berth/backends/internal/ceiling"
)

// memoryFiles are a container's count of kills for lack of memory, and its
// limit, in each version of control groups.
var memoryFiles = [][2]string{
	{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory.max"},
	{"/sys/fs/cgroup/memory/memory.oom_control", "/sys/fs/cgroup/memory/memory.limit_in_bytes"},
}

// counter is a count that the kernel keeps of a cgroup, such as that of kills for lack of
// memory, which an exit code does not tell from any other SIGKILL. A nil counter stays at zero.
type counter struct {
	file  *os.File
	field string
	// note says what it means that the count has risen.
	note string
	told atomic.Int64
}

func newCounter(file *os.File, field, note string) *counter {
	c := &counter{file: file, field: field, note: note}
	c.told.Store(c.read())
	return c
}

func newKillCounter(events *os.File, limit int64) *counter {
	return newCounter(events, "oom_kill", ceiling.MemoryNote(limit))
}

// containerKills returns nil where the kernel keeps no count.
func containerKills() *counter {
	for _, files := range memoryFiles {
		events, err := os.Open(files[0])
		if err != nil {
			continue
		}
		text, _ := os.ReadFile(files[1])
		const none = 1 << 60
		limit := ceiling.Number(string(text), "")
		if limit >= none {
			limit = 0
		}
		return newKillCounter(events, limit)
	}
	return nil
}

func (c *counter) read() int64 {
	if c == nil {
		return 0
	}
	var text [512]byte
	n, _ := c.file.ReadAt(text[:], 0) // ends early
	return ceiling.Number(string(text[:n]), c.field+" ")
}

// news returns the note if the count has risen since the last call.
func (c *counter) news() string {
	if count := c.read(); c != nil && c.told.Swap(count) < count {
		return c.note
	}
	return ""
}

// offerFirst has the kernel kill a shell and its children, rather than the guest, when memory runs out.
func offerFirst(pid int) {
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("500"), 0) // else the largest process goes, as ever
}
