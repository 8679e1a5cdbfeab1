// Package tether runs programs in a process group that ends when Berth does, however that happens.
package tether

import (
	"os"
	"os/exec"
	"syscall"
)

// guardScript leads the group, and ends the group when its own input ends. A parent-death
// signal would miss a program behind a wrapper such as npx, and only Linux has that signal.
const guardScript = `trap '' TERM HUP INT TTIN TTOU; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// A Group has a program and the program's children.
type Group struct{ guard *exec.Cmd }

// Start starts a program in a new group. The caller waits for the program, and kills the group.
func Start(cmd *exec.Cmd) (*Group, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Dir = "/"
	guard.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // the guard's Cmd keeps the pipe open until its Wait
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	group := &Group{guard}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		group.Kill()
		return nil, err
	}
	return group, nil
}

// Terminate asks the group's programs to end.
func (g *Group) Terminate() { _ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGTERM) } // Kill follows in any case

// Kill ends the group, and must be the group's last use. Until then no other group can get its number.
func (g *Group) Kill() {
	_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL) // the guard is there until it has been waited for
	_ = g.guard.Wait()                                      // it has been killed
}
