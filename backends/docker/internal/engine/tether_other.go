//go:build !linux

package engine

import "syscall"

// tethered keeps Ctrl-C and the terminal from a child. When Berth dies, the
// child has only the end of its input to go by.
func tethered() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
