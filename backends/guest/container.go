package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/backends/internal/claim"
	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
)

const (
	claimPath = "/berth/claim"
	// firstWait is the least time that a new container waits for its first guest.
	firstWait = 5 * time.Second
)

// holdContainer returns once no guest has had the container for its lifetime,
// if it has one. The engine then removes the container, whatever became of Berth.
func holdContainer(lifetime time.Duration) error {
	if err := hideFromCommands(); err != nil {
		return err
	}
	// Time is counted in polls, so that a machine that slept does not lose its containers.
	var seen string
	var unchanged time.Duration
	for left := max(lifetime, firstWait); left > 0 || lifetime == 0; left -= claim.Poll {
		time.Sleep(claim.Poll)
		collect()
		content, held := claim.Look(claimPath)
		unchanged += claim.Poll
		if content != seen {
			seen, unchanged = content, 0
		}
		if unchanged == 0 || held && unchanged < claim.Stuck {
			left = lifetime + claim.Poll
		}
	}
	return nil
}

// serveContainer prepares the folders and, if a user is named, goes
// from root to that. It says with a line break that it is ready.
func serveContainer(stream io.ReadWriteCloser, name string, dirs []string) error {
	_, _ = syscall.Setsid() // a service may signal the group of a shell whose connection has dropped; a group's leader cannot leave it
	var started atomic.Pointer[wire.GuestLink]
	// The container's lifetime runs while the host is away, unless a result waits for the host.
	asked, release, err := claim.Take(claimPath, func() bool {
		link := started.Load()
		return link == nil || link.HostIsThere() || link.Owes()
	})
	if err != nil {
		return err
	}
	defer release()
	if err := moveIn(name, dirs); err != nil {
		return err
	}
	if err := hideFromCommands(); err != nil {
		return err
	}
	if _, err := io.WriteString(stream, "\n"); err != nil {
		return err
	}
	link := wire.NewGuestLink(stream)
	started.Store(link)
	return serve(link, asked, bounds{})
}

// attach says with a line break that it is ready, as a guest in a container does, and then carries the link of the guest or keeper with that socket.
func attach(stream io.ReadWriter, socket string) error {
	if err := hideFromCommands(); err != nil {
		return err
	}
	if _, err := io.WriteString(stream, "\n"); err != nil {
		return err
	}
	return wire.Attach(stream, socket)
}

// receiveBundle says with a line break that it is ready, as a guest in a container does, and then fills dir.
func receiveBundle(stream io.ReadWriter, dir string) error {
	if _, err := io.WriteString(stream, "\n"); err != nil {
		return err
	}
	folder, err := depot.Receive(context.Background(), stream, dir)
	if err != nil {
		return err
	}
	return folder.Close()
}

func moveIn(name string, dirs []string) (err error) {
	owner := account{uid: os.Geteuid(), gid: os.Getegid()}
	if name != "" {
		if owner, err = findAccount(name); err != nil {
			return err
		}
	}
	if err := owner.settle(dirs); err != nil {
		return fmt.Errorf("cannot prepare the container: %w", err)
	}
	if name != "" {
		if err := owner.become(); err != nil {
			return fmt.Errorf("cannot become the user %d: %w", owner.uid, err)
		}
	}
	return nil
}

// settle gives the account its folders and a home.
func (a account) settle(dirs []string) error {
	// A guest of another user has been here, as root is for a preparation.
	var state syscall.Stat_t
	if syscall.Lstat(jail.StatePath, &state) == nil && int(state.Uid) != a.uid && slices.Contains(dirs, jail.WorkspacePath) {
		if err := jail.HandOver(a.uid, a.gid, jail.WorkspacePath, jail.HomePath, "/tmp", jail.StatePath); err != nil {
			return err
		}
	}
	for _, dir := range append(dirs, jail.HomePath) {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Lchown(dir, a.uid, a.gid)); err != nil {
			return err
		}
	}
	if err := os.Mkdir("/tmp", 0o777); err == nil {
		_ = os.Chmod("/tmp", 0o777|os.ModeSticky) // it has just been made
	}
	// The engine has set HOME for root, unless the image names one.
	if own := a.introduce(); a.uid != 0 && (os.Getenv("HOME") == "/root" || os.Getenv("HOME") == "/") {
		return os.Setenv("HOME", own)
	}
	return nil
}

// introduce returns the account's home in /etc/passwd, to which it adds one that is not there.
func (a account) introduce() (home string) {
	if known, err := user.LookupId(strconv.Itoa(a.uid)); err == nil {
		return known.HomeDir
	}
	name := "user"
	if a.uid == 0 {
		name = "root"
	}
	// Few programs need the entry.
	_ = os.MkdirAll("/etc", 0o755)
	if passwd, err := os.OpenFile("/etc/passwd", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		_, _ = fmt.Fprintf(passwd, "%s:x:%d:%d::%s:/bin/sh\n", name, a.uid, a.gid, jail.HomePath)
		_ = passwd.Close()
	}
	return jail.HomePath
}
