package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/berth/berth/internal/dev/expect"
)

// pausedGit is a world in which one call of git waits for the test.
type pausedGit struct {
	*world
	marks string
}

// pauseGit has the first git whose arguments contain call run a shell line
// and then wait. In the line, `git "$@"` makes the call itself.
func (w *world) pauseGit(call, line string) pausedGit {
	w.Helper()
	git, err := exec.LookPath("git")
	expect.NoError(w, err)
	marks, err := os.MkdirTemp(w.root, "pause-")
	expect.NoError(w, err)
	// Another program writes the script: a file that a test has open may be in a child of another's, and cannot be run.
	w.write(marks+"/script", fmt.Sprintf(`#!/bin/sh
git() { %[1]s "$@"; }
case "$*" in *'%[2]s'*) if mkdir %[3]s/taken 2>/dev/null; then
	%[4]s
	echo $$ > %[3]s/taken/pid; mv %[3]s/taken/pid %[3]s
	while [ -e %[3]s/pid ]; do sleep 0.02; done
fi; esac
exec %[1]s "$@"
`, git, call, marks, line))
	w.sh(fmt.Sprintf("install %s/script %[1]s/git", marks))
	paused := pausedGit{w.in("."), marks}
	paused.env = append(slices.Clone(w.env), "PATH="+marks+":"+os.Getenv("PATH"))
	return paused
}

// reached returns the id of the process that waits, once it does.
func (p pausedGit) reached() int {
	p.Helper()
	p.until("git's pause", func() bool { return p.exists(p.marks + "/pid") })
	pid, err := strconv.Atoi(strings.TrimSpace(p.read(p.marks + "/pid")))
	expect.NoError(p, err)
	return pid
}

func (p pausedGit) proceed() {
	p.Helper()
	expect.NoError(p, os.Remove(p.marks+"/pid"))
}

// kill runs berth up to the pause, and kills both berth and that git.
func (p pausedGit) kill(args ...string) {
	p.Helper()
	berth := p.spawn(args...)
	git := p.reached()
	berth.kill()
	expect.NoError(p, syscall.Kill(-git, syscall.SIGKILL))
}
