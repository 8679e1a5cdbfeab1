package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// launcherFD is the pipe on which a process started with --detached says that its session runs.
const launcherFD = 3

// secondProcess returns the same command again, for a process that outlives this one and its terminal.
func secondProcess() (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append([]string{"--detached"}, os.Args[1:]...)...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// launch runs the same command again in a process that outlives the terminal. That one
// prints here until its session has started, so its mistakes end as they would in the foreground.
func (a *app) launch(ctx context.Context, command *cobra.Command, input string) error {
	cmd, err := secondProcess()
	if err != nil {
		return err
	}
	started, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer started.Close()
	cmd.Stdin = strings.NewReader(input)
	cmd.ExtraFiles = []*os.File{theirs}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return fmt.Errorf("cannot start %s in the background: %w", command.Name(), err)
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })() // it may have ended
	if n, _ := started.Read(make([]byte, 1)); n == 1 {
		return nil
	}
	_ = cmd.Wait() // it has said why
	a.exit = cmd.ProcessState.ExitCode()
	if a.exit < 0 {
		a.exit = exitFailed
	}
	return nil
}

// detach names the session that has started, and lets go of the terminal.
func (a *app) detach(info session.Info) {
	a.Progress.Stop()
	if a.json {
		_ = a.Out.PrintJSON(info) // the session goes on without a reader
	} else {
		a.Out.Printf("%s\n", info.Session)
		a.Err.Print(view.InBackground(info))
		a.Err.Print(view.Next("berth attach "+info.Session, "berth wait "+info.Session, "berth stop "+info.Session)...)
	}
	a.leaveTerminal()
}

// leaveTerminal gives up the standard streams, and lets the launcher end. It is only for the second process.
func (a *app) leaveTerminal() {
	if !a.detached {
		return
	}
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for fd := range launcherFD {
			_ = unix.Dup2(int(null.Fd()), fd) // both are open
		}
		_ = null.Close()
	}
	_, _ = unix.Write(launcherFD, []byte{1}) // the launcher may have been killed
	_ = unix.Close(launcherFD)
}

// relay passes its input on to a second process, which does the serving. Many
// clients end a server with SIGKILL; that one then only sees its input end, and saves the work.
func (a *app) relay(ctx context.Context) error {
	cmd, err := secondProcess()
	if err != nil {
		return err
	}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the server: %w", err)
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, os.Stdin) // either end may go away
	}()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })() // it may have ended
	if err = cmd.Wait(); cmd.ProcessState.ExitCode() < 0 {
		return hint.Errorf("the server has ended: %w", err).
			Hint("finished calls are safe, and `berth diff last` puts them on the branch")
	}
	a.exit = cmd.ProcessState.ExitCode()
	return nil
}
