package singularity

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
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
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {} // a guest still ends with its stream, and a pull by itself
	}
	return func() {
		_, _ = input.Write([]byte("\n")) // it may have been killed
		_ = cmd.Wait()
	}
}
