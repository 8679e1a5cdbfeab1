package engine

import "syscall"

// tethered keeps Ctrl-C and the terminal from a child, and kills it when Berth dies.
func tethered() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
