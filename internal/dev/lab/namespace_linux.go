package lab

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownNamespaces starts a process in new ones of every kind, as root with the machine's own ids.
func ownNamespaces() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{Size: 1 << 16}}
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Setsid: true,
	}
}

func (d *Docker) inNetwork(f func() error) error {
	pid, err := d.daemonPID()
	if err != nil {
		return err
	}
	return inNetworkOf(int(pid), f)
}

// inNetworkOf runs f on a thread in a process's network. A socket stays in the network that it was made in.
func inNetworkOf(pid int, f func() error) error {
	runtime.LockOSThread()
	ours, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer ours.Close()
	if err = enterNetwork(fmt.Sprintf("/proc/%d/ns/net", pid)); err == nil {
		err = f()
	}
	// The thread goes back rather than ends, as children may be set to die with it.
	if stuck := unix.Setns(int(ours.Fd()), unix.CLONE_NEWNET); stuck != nil {
		return errors.Join(err, stuck)
	}
	runtime.UnlockOSThread()
	return err
}

func enterNetwork(path string) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// daemonPID asks the kernel who is behind the socket, in this namespace's numbers.
func (d *Docker) daemonPID() (int32, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: strings.TrimPrefix(d.Host, "unix://")})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return peer.Pid, nil
}
