package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

type owner struct{ uid, gid int }

// lend lets the user nobody use the mounts that are not the system's, when
// Berth runs as root. It gives the calling thread a mount namespace in which
// each of them seems to belong to nobody. No file of the user's is changed.
func lend(mounts []mount) error {
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m mount) bool {
		if m.kind == own {
			current, _ := ownerOf(m.host) // mappedTree reports an error
			return current.uid == nobody  // as the upper layer of an overlay is, which must not be mapped
		}
		return m.kind != shown && m.kind != borrowed
	})
	slices.SortFunc(mounts, func(a, b mount) int { return strings.Compare(a.host, b.host) })

	// All the trees are opened first, since a mapped mount cannot be mapped again.
	namespaces := map[owner]*os.File{}
	trees := make([]*os.File, len(mounts))
	for i, m := range mounts {
		tree, err := mappedTree(m.host, namespaces)
		if err != nil {
			if err := withoutMapping(m, err); err != nil {
				return err
			}
			continue
		}
		defer tree.Close()
		trees[i] = tree
	}
	for _, namespace := range namespaces {
		_ = namespace.Close() // the mounts hold on to it
	}

	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return fmt.Errorf("cannot make a mount namespace: %w", err)
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("cannot keep the sandbox's mounts from the host: %w", err)
	}
	for i, tree := range trees {
		if tree == nil {
			continue
		}
		if err := attachTree(tree, mounts[i].host); err != nil {
			return fmt.Errorf("cannot mount %s for the sandbox: %w", mounts[i].host, err)
		}
	}
	return nil
}

// withoutMapping is for a kernel or a file system that cannot map owners.
// What is only shown stays as readable as it is for any user.
func withoutMapping(m mount, cause error) error {
	current, err := ownerOf(m.host)
	switch {
	case err != nil || m.kind == shown || current.uid == nobody:
		return err
	case m.kind == borrowed:
		return hint.Errorf("as root, commands run as nobody, and this file system cannot lend %s to that user: %w", m.host, cause).
			Hint("run Berth as an ordinary user, or with worktree: true and terminal.home_mode: auto")
	}
	return filepath.WalkDir(m.host, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	})
}

func ownerOf(path string) (owner, error) {
	var stat syscall.Stat_t
	err := syscall.Stat(path, &stat)
	return owner{int(stat.Uid), int(stat.Gid)}, err
}

func mappedTree(path string, namespaces map[owner]*os.File) (*os.File, error) {
	o, err := ownerOf(path)
	if err != nil {
		return nil, err
	}
	if namespaces[o] == nil {
		if namespaces[o], err = mappingNamespace(o); err != nil {
			return nil, err
		}
	}
	tree, err := cloneTree(path)
	if err != nil {
		return nil, err
	}
	if err := mapOwners(tree, namespaces[o]); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return tree, nil
}

// mappingNamespace returns a user namespace that maps o to nobody. Only a
// process can make one, so a shell is started in it and ended again.
func mappingNamespace(o owner) (*os.File, error) {
	cmd := exec.Command("/bin/sh")
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: o.uid, HostID: nobody, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: o.gid, HostID: nobody, Size: 1}},
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() { _, _ = input.Close(), cmd.Wait() }()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", cmd.Process.Pid))
}
