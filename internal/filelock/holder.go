package filelock

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Holder is a process that has a lock. The zero Holder is one that cannot be
// named: another user's, another machine's, or any on a system without /proc.
type Holder struct {
	PID int
	// Command is the program and its subcommand, such as "berth merge". It
	// has no other arguments, since they may be private and a model may read an error.
	Command string
	// Stopped says that it does not run, as after Ctrl-Z.
	Stopped bool
}

func (h Holder) String() string {
	switch {
	case h.PID == 0:
		return "another process"
	case h.Stopped:
		return fmt.Sprintf("process %d (%s), which is stopped", h.PID, h.Command)
	}
	return fmt.Sprintf("process %d (%s)", h.PID, h.Command)
}

// Cure tells the user how to make a named holder let go.
func (h Holder) Cure() string {
	if h.Stopped {
		return fmt.Sprintf("let it go on, with `fg` in its terminal or `kill -CONT %d`, and try again", h.PID)
	}
	return fmt.Sprintf("wait for it to finish, or end it with `kill %d`, and try again", h.PID)
}

// hasWriteLock reports whether a /proc/PID/fdinfo shows an exclusive lock, of flock or of fcntl.
func hasWriteLock(fdinfo []byte) bool { return bytes.Contains(fdinfo, []byte(" WRITE ")) }

// HolderOf returns the process that has an exclusive lock on one of the files.
// Unlike /proc/locks, it also finds a child that has inherited the lock.
func HolderOf(paths ...string) Holder { return findProcess(paths, hasWriteLock) }

// OpenerOf returns a process that has the file open. It is for a file, such as
// git's index.lock, that is a lock by being there.
func OpenerOf(path string) Holder {
	return findProcess([]string{path}, func([]byte) bool { return true })
}

// findProcess returns the first process that has one of the files open, with an fdinfo that matches.
func findProcess(paths []string, matches func(fdinfo []byte) bool) Holder {
	var targets []string
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if target, err := filepath.EvalSymlinks(absolute); err == nil {
			targets = append(targets, target)
		}
	}
	processes, _ := os.ReadDir("/proc") // some systems have none
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		dir := "/proc/" + process.Name()
		fds, _ := os.ReadDir(dir + "/fd") // there are none for a process that has ended, or that is another user's
		for _, fd := range fds {
			if target, _ := os.Readlink(dir + "/fd/" + fd.Name()); !slices.Contains(targets, target) {
				continue
			}
			if info, err := os.ReadFile(dir + "/fdinfo/" + fd.Name()); err == nil && matches(info) {
				return Holder{PID: pid, Command: commandOf(dir), Stopped: isStopped(dir)}
			}
		}
	}
	return Holder{}
}

func isSubcommand(word string) bool {
	return word != "" && word[0] != '-' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-") == ""
}

func commandOf(dir string) string {
	line, _ := os.ReadFile(dir + "/cmdline")
	words := strings.Split(string(line), "\x00")
	if len(words) > 1 && isSubcommand(words[1]) {
		return filepath.Base(words[0]) + " " + words[1]
	}
	return filepath.Base(words[0])
}

func isStopped(dir string) bool {
	status, _ := os.ReadFile(dir + "/status")
	return bytes.Contains(bytes.ToLower(status), []byte("\nstate:\tt ")) // by a signal or by a debugger
}
