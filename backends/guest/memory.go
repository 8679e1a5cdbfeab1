package guest

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/backends/internal/wire"
)

// memoryFiles are a container's count of kills for lack of memory, and its
// limit, in each version of control groups.
var memoryFiles = [][2]string{
	{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory.max"},
	{"/sys/fs/cgroup/memory/memory.oom_control", "/sys/fs/cgroup/memory/memory.limit_in_bytes"},
}

// memory notices when the kernel has killed a process for lack of it. The exit
// code alone does not tell that from any other SIGKILL.
type memory struct {
	events *os.File
	news   string
	told   atomic.Int64
}

// watchMemory returns nil where the kernel keeps no count.
func watchMemory() *memory {
	for _, files := range memoryFiles {
		events, err := os.Open(files[0])
		if err != nil {
			continue
		}
		m := &memory{events: events, news: "a process was killed because the sandbox ran out of memory"}
		text, _ := os.ReadFile(files[1])
		const none = 1 << 60
		if limit, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil && limit < none {
			m.news += fmt.Sprintf(" (its limit is %d MiB)", limit>>20)
		}
		m.told.Store(m.kills())
		return m
	}
	return nil
}

func (m *memory) kills() (count int64) {
	var text [512]byte
	n, _ := m.events.ReadAt(text[:], 0) // ends early
	_, rest, _ := strings.Cut(string(text[:n]), "\noom_kill ")
	_, _ = fmt.Sscan(rest, &count)
	return count
}

// explain adds to a result what has happened since the last one.
func (m *memory) explain(result *wire.Result) {
	if m == nil {
		return
	}
	if kills := m.kills(); m.told.Swap(kills) < kills {
		result.Note = strings.TrimPrefix(result.Note+"; "+m.news, "; ")
	}
}

// offerFirst has the kernel kill a shell and its children, rather than the guest, when memory runs out.
func offerFirst(pid int) {
	if file, err := os.OpenFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteString("500") // else the largest process goes, as ever
		_ = file.Close()
	}
}
