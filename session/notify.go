package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
)

const notifyLimit = 30 * time.Second

// noticeDir is locked while notify.command is told of a session's end. The
// session itself is free by then, so that the command can merge it.
func (c *Client) noticeDir(id string) string { return c.path("sessions", id, "notice") }

// prepareNotice returns a function that tells notify.command of the turn's end.
func (t *turn) prepareNotice() (send func(Info)) {
	if t.start.order != nil || t.client.config.Notify.Command == "" {
		return func(Info) {}
	}
	held, err := lock(t.client.noticeDir(t.id), time.Second)
	return func(info Info) {
		t.notices.Wait()
		t.client.runNotifier(info)
		if err == nil {
			_ = held.Close() // nothing was written
		}
	}
}

// noticeWaiting tells notify.command that the turn, or one below it, has begun to wait for a person.
func (t *turn) noticeWaiting() {
	if c, root := t.client, t.root(); c.config.Notify.Command != "" {
		info := c.describeTree(t.ctx, root.snapshot())
		info.State = Waiting
		root.notices.Go(func() { c.runNotifier(info) })
	}
}

func (c *Client) runNotifier(info Info) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	input, _ := json.Marshal(info) // it has only plain values
	output := &capped{room: 500}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.config.Notify.Command)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.config.Home, bytes.NewReader(append(input, '\n')), output, output
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if ctx.Err() != nil {
		err = fmt.Errorf("it did not end in %s", notifyLimit)
	}
	if err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		c.show(info.Session, agent.Notice(strings.TrimSpace(fmt.Sprintf("notify.command has failed (%v) %s", err, output.data))))
	}
}
