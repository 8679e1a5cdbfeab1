package ceiling

import (
	"os/exec"
	"slices"
	"syscall"
)

// janitorScript waits for the end of its input, and then gives the processes of its cgroups half a minute to end.
const janitorScript = `read -r _; tries=0
for dir; do
	while [ -d "$dir" ] && ! rmdir "$dir" && [ $((tries += 1)) -lt 300 ]; do sleep 0.1; done
done`

// startJanitor starts a shell that removes cgroups which outlast this process, as they do when it is killed.
// It takes folders with the outer ones first. It returns nil if no shell starts, which leaves them to [sweep].
// release lets the janitor do its work and end. It waits for that only if the cgroups are gone already.
func startJanitor(dirs []string) (release func(gone bool)) {
	dirs = slices.Clone(dirs)
	slices.Reverse(dirs)
	cmd := exec.Command("/bin/sh", append([]string{"-c", janitorScript, "berth-janitor"}, dirs...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return func(gone bool) {
		_ = input.Close() // nothing was written
		if gone {
			_ = cmd.Wait() // it had nothing to do
		} else {
			go cmd.Wait() //nolint:errcheck // a later sweep tries again
		}
	}
}
