package jail

import (
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/berth/berth/backends/internal/ceiling"
)

// startBounded runs args, which end with the guest and its flags, within the ceilings: in a cgroup
// if there is one to be had. The guest's watchdog holds what no cgroup does. ruleset is nil without Landlock.
func (s *Site) startBounded(args []string, prepare func(*exec.Cmd) error, ruleset *os.File) (io.ReadWriteCloser, error) {
	cgroup := ceiling.NewCgroup(s.options.Dir, s.limits)
	stream, err := s.startIn(cgroup, args, prepare, ruleset)
	if err != nil && !cgroup.Empty() { // a kernel may let a user make a cgroup, and not enter it
		cgroup.Remove()
		return s.startIn(&ceiling.Cgroup{}, args, prepare, ruleset)
	}
	return stream, err
}

func (s *Site) startIn(cgroup *ceiling.Cgroup, args []string, prepare func(*exec.Cmd) error, ruleset *os.File) (io.ReadWriteCloser, error) {
	const first = 3
	limits := s.limits
	limits.Cgroup = cgroup.Held
	files := []*os.File{
		0:                                       ruleset,
		ceiling.MemoryEventsDescriptor - first:  cgroup.MemoryEvents,
		ceiling.ProcessEventsDescriptor - first: cgroup.ProcessEvents,
	}
	stream, _, err := startWith(nil, slices.Concat(args, []string{"-ceilings", limits.String()}), prepare, files, cgroup)
	return stream, err
}
