package jail

import (
	"io"
	"os"
	"slices"

	"github.com/berth/berth/backends/internal/ceiling"
)

// bounds start a guest within the ceilings of the sandbox in a folder.
type bounds struct {
	sandbox string
	limits  ceiling.Limits
}

// start runs args, which end with the guest and its flags, in a cgroup if there is one to be
// had. The guest's watchdog holds what no cgroup does. ruleset is nil without Landlock.
func (b bounds) start(args []string, prepare func() error, ruleset *os.File) (io.ReadWriteCloser, error) {
	cgroup := ceiling.NewCgroup(b.sandbox, b.limits)
	stream, err := b.startIn(cgroup, args, prepare, ruleset)
	if err != nil && !cgroup.Empty() { // a kernel may let a user make a cgroup, and not enter it
		cgroup.Remove()
		return b.startIn(&ceiling.Cgroup{}, args, prepare, ruleset)
	}
	return stream, err
}

func (b bounds) startIn(cgroup *ceiling.Cgroup, args []string, prepare func() error, ruleset *os.File) (io.ReadWriteCloser, error) {
	const first = 3
	b.limits.Cgroup = cgroup.Held
	files := []*os.File{
		0:                                       ruleset,
		ceiling.MemoryEventsDescriptor - first:  cgroup.MemoryEvents,
		ceiling.ProcessEventsDescriptor - first: cgroup.ProcessEvents,
	}
	stream, _, err := startWith(nil, slices.Concat(args, []string{"-ceilings", b.limits.String()}), prepare, files, cgroup)
	return stream, err
}
