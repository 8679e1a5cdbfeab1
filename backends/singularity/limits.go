package singularity

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/internal/hint"
)

// maxProcesses counts threads too.
const maxProcesses = 4096

// chooseLimits returns the flags for the limits. It refuses a limit that the user has set and this machine would not enforce.
func (p *program) chooseLimits(o Options) (flags []string, notice string, err error) {
	const cure = "an ordinary user needs cgroup v2 and a systemd session that delegates the controller; root needs systemd, or `systemd cgroups = no`"
	controllers := p.controllers()
	has := func(controller string) bool { return slices.Contains(controllers, controller) }
	switch {
	case o.CPUs > 0 && !has("cpu"):
		return nil, "", hint.Errorf("%s cannot enforce terminal.container_cpu here", p.name).Hint("set it to 0; %s", cure)
	case o.Memory > 0 && !has("memory") && !o.MemoryOptional:
		return nil, "", hint.Errorf("%s cannot enforce terminal.container_memory here", p.name).Hint("set it to 0; %s", cure)
	case o.Memory > 0 && !has("memory"):
		notice = p.name + " cannot limit the container's memory or processes here; terminal.container_memory: 0 accepts that"
	case o.Memory > 0:
		bytes := strconv.FormatInt(int64(o.Memory)<<20, 10)
		flags = []string{"--memory", bytes, "--memory-swap", bytes} // the second is memory and swap together
	}
	if o.CPUs > 0 {
		flags = append(flags, "--cpus", strconv.FormatFloat(min(o.CPUs, float64(runtime.NumCPU())), 'f', -1, 64))
	}
	if flags != nil && has("pids") {
		flags = append(flags, "--pids-limit", strconv.Itoa(maxProcesses))
	}
	return flags, notice, nil
}

// controllers returns those of the kernel's that the program can use for this user.
func (p *program) controllers() []string {
	_, noSystemd := os.Stat("/run/systemd/system")
	switch throughSystemd := p.allows("systemd cgroups"); {
	case throughSystemd && noSystemd != nil:
		return nil
	case os.Geteuid() == 0:
		return []string{"cpu", "memory", "pids"}
	case !throughSystemd || envvar.Get(p.environ, "XDG_RUNTIME_DIR") == "" || envvar.Get(p.environ, "DBUS_SESSION_BUS_ADDRESS") == "":
		return nil
	}
	delegated, _ := os.ReadFile(fmt.Sprintf("/sys/fs/cgroup/user.slice/user-%d.slice/user@%[1]d.service/cgroup.controllers", os.Geteuid())) // none in version 1
	return strings.Fields(string(delegated))
}
