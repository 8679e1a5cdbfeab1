package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

const (
	capAdminister = 21 // CAP_SYS_ADMIN
	ambientClear  = 4

	mountAttrReadOnly  = 0x1
	mountAttrNoDevices = 0x4
)

// ReadOnly changes a command so that it can write only in the given folders. It is for
// a program that is trusted, but may follow a link that it has been handed.
func ReadOnly(cmd *exec.Cmd, guest string, writable ...string) {
	cmd.Path, cmd.Args = guest, slices.Concat([]string{guest, "-readonly"}, writable, []string{"--", cmd.Path}, cmd.Args[1:])
	// Each of these would else be this machine's /dev/null, which root can change through /proc/self/fd.
	cmd.Stdin, cmd.Stdout = strings.NewReader(""), cmd.Stderr
	// Root gets a user namespace too, since that closes /proc/1/root. It is nobody
	// there, so that the program does not try to give files to users that the namespace lacks.
	inOwnNamespaces(cmd.SysProcAttr, capAdminister)
}

// inOwnNamespaces starts a process with mounts of its own, and with capabilities that count only for those and for the user's own files.
func inOwnNamespaces(attr *syscall.SysProcAttr, capabilities ...uintptr) {
	attr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
	attr.AmbientCaps = capabilities
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Geteuid(), nobody), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getegid(), nobody), HostID: os.Getegid(), Size: 1}}
}

// EnterReadOnly is the guest's part of [ReadOnly]. It returns only if it fails.
func EnterReadOnly(args []string) error {
	end := slices.Index(args, "--")
	if end < 0 || end == len(args)-1 {
		return errors.New("no program follows the folders")
	}
	runtime.LockOSThread()
	if err := sealMounts(args[:end]); err != nil {
		return fmt.Errorf("cannot make this machine's files read-only: %w", err)
	}
	if err := prctl(prAmbient, ambientClear, 0); err != nil {
		return err
	}
	return syscall.Exec(args[end+1], args[end+1:], os.Environ())
}

func sealMounts(writable []string) error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	// A device on a read-only mount can still be used, but not changed.
	spared := map[string]uint64{"/dev/null": mountAttrReadOnly, "/dev/urandom": mountAttrReadOnly}
	for _, dir := range writable {
		spared[dir] = mountAttrNoDevices
	}
	trees := map[string]*os.File{}
	for path, attributes := range spared {
		tree, err := cloneTree(path)
		if err != nil {
			return err
		}
		defer tree.Close()
		if err := setAttributes(tree, mountAttributes{set: attributes}); err != nil {
			return err
		}
		trees[path] = tree
	}
	top, err := os.Open("/")
	if err != nil {
		return err
	}
	defer top.Close()
	err = setAttributes(top, mountAttributes{set: mountAttrReadOnly | mountAttrNoDevices})
	for path, tree := range trees {
		err = errors.Join(err, attachTree(tree, path))
	}
	return err
}
