package singularity

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/berth/berth/backends/internal/jail"
)

// watcher takes a process group, a signal, and folders to remove. Unless it is dismissed with a
// line, it gives the group 15 seconds to end, since the program cleans up only if it is not killed.
const watcher = `read -r dismissed && exit
kill "-$2" "-$1"
polls=0
while kill -0 "-$1" && [ $((polls += 1)) -le 75 ]; do sleep 0.2; done
[ $polls -le 75 ] || kill -KILL "-$1"
shift 2
[ $# = 0 ] || rm -rf "$@"`

// watch ends a process group if Berth is killed before dismiss is called.
func watch(group int, first syscall.Signal, litter ...string) (dismiss func()) {
	cmd := exec.Command("/bin/sh", "-c", watcher, "berth-watcher", strconv.Itoa(group), strconv.Itoa(int(first)))
	cmd.Args = append(cmd.Args, litter...)
	return jail.Insure(cmd, "/usr/bin:/bin:"+os.Getenv("PATH")) // without it, a guest still ends with its stream, and a pull by itself
}
