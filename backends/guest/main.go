// Package guest is the program inside a sandbox. It runs commands, reads,
// writes and searches files, and reports what changed, for a host at the other
// end of one stream. It uses no library but the standard one, and needs only /bin/sh.
package guest

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"syscall"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/internal/idle"
)

// Main runs the guest until its stream ends, kills its commands, and returns
// the exit code. The host passes on what it prints.
func Main(args []string) int {
	debug.SetGCPercent(40) // most of the heap is the table of files, which lasts, and many guests may run at once
	if err := run(args); err != nil {
		fmt.Fprintln(os.Stderr, "berth-guest:", err)
		if errors.As(err, new(readOnlyError)) {
			return jail.NotReadOnly
		}
		return 1
	}
	return 0
}

// readOnlyError has an exit code of its own, which tells it from a failure of the program that was to run.
type readOnlyError struct{ error }

func run(args []string) error {
	flags := flag.NewFlagSet("berth-guest", flag.ContinueOnError)
	var (
		confine   = flags.Bool("confine", false, "close what the sandbox's namespaces leave open")
		user      = flags.Int("user", 0, "with -confine, give up root for this user and group")
		greet     = flags.String("greet", "", "with -confine, first print this as a line of its own")
		landlock  = flags.Int("landlock", 0, "enter the rules on descriptor 3, made for this version of Landlock")
		fenced    = flags.Bool("fenced", false, "go on after -landlock")
		readOnly  = flags.Bool("readonly", false, "run the program after -- so that it can write only the folders before that")
		overlay   = flags.String("overlay", "", "mount its environment below the sandbox in this folder, and run the program that follows")
		contained = flags.String("contained", "", "take over a container as this user, who gets the folders that follow")
		resident  = flags.Bool("resident", false, "as -contained, but stay who the container has started")
		reaches   = flags.Bool("reaches", false, "print the first of the addresses that follow to take a connection")
		hold      = flags.Duration("hold", -1, "be a container's first process, until it has had no guest for this long")
		keep      = flags.String("keep", "", "keep the sandboxes in this folder for a host that has logged in")
		receive   = flags.String("receive", "", "fill this folder with the bundle that the host sends")
		socket    = flags.String("attach", "", "join a host that has come back to the guest or keeper with this socket")
		environ   = flags.Bool("environ", false, "print the environment for the keeper that started this process")
		sum       = flags.Bool("sum", false, "print this program's SHA-256")
		reaper    = flags.Bool("reaper", false, "run commands for the guest that started this process")
		portable  = flags.Bool("portable", false, "with -reaper, make do with process groups")
		limits    ceiling.Limits
	)
	flags.Var(&limits, "ceilings", "hold commands to these limits")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *landlock > 0 {
		return jail.EnterLandlock(*landlock, "-fenced", "-ceilings", limits.String())
	}
	if *overlay != "" {
		return jail.EnterOverlay(*overlay, flags.Args())
	}
	// Only SIGKILL from a command ends the processes that watch over it. The
	// runtime would die of the others, even as process 1.
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGQUIT, syscall.SIGABRT,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS)
	if *reaper {
		reap(flags.Args(), *portable)
		return nil
	}
	go idle.ReleaseMemory() // not in a reaper, which allocates little, and has no spare threads for a collection
	bounds := takeBounds(limits)
	closeInherited()
	stream := stdio{os.Stdin, os.Stdout}
	switch {
	case *readOnly:
		return readOnlyError{jail.EnterReadOnly(flags.Args())}
	case *sum:
		return printSum(stream)
	case *environ:
		return keeper.PrintEnviron(stream)
	case *keep != "":
		return keeper.Serve(stream, *keep)
	case *receive != "":
		return receiveBundle(stream, *receive)
	case *socket != "":
		return attach(stream, *socket)
	case *hold >= 0:
		return holdContainer(*hold)
	case *reaches:
		return printReached(stream, flags.Args())
	case *contained != "" || *resident:
		return serveContainer(stream, *contained, flags.Args())
	case *fenced:
		if err := hideFromCommands(); err != nil {
			return err
		}
	case *confine:
		var err error
		if bounds.starter, err = dropRights(*user); err != nil {
			return err
		}
		if *greet != "" {
			_, _ = fmt.Fprintf(stream, "\n%s\n", *greet) // a stream that has ended is noticed next
		}
	}
	return serve(stream, nil, bounds)
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

// closeInherited closes what the program that started Berth had left open. One
// descriptor of a folder would lead to all of the host's files.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd") // every sandbox that confines has it
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > 2 && errno == 0 && flags&syscall.FD_CLOEXEC == 0 { // the runtime's own have that flag
			_ = syscall.Close(fd)
		}
	}
}

// printSum checks an upload on a machine that has no program for that.
func printSum(out io.Writer) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Fprintf(out, "%x\n", sha256.Sum256(program))
	}
	return err
}
