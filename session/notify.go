package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
)

const notifyLimit = 30 * time.Second

// noticeDir returns the folder that is locked while notify.command is told of a session's end. The
// session itself is free by then, so that the command can merge it.
func (c *Client) noticeDir(id string) string { return filepath.Join(c.book.Home.Session(id), "notice") }

// notifyOfWait tells notify.command that the session, or a session below it, has begun to wait for a person.
func (t *activeTurn) notifyOfWait(record store.Session) {
	info := t.client.describeTree(record)
	info.State = Waiting
	info.Status = StatusWaiting
	t.notifying.Go(func() { t.client.runNotifyCommand(info) })
}

// prepareEndNotice is called before the session is stored as ended, so that [Client.Wait] also waits
// for notify.command. It returns the function that tells the command of the end.
func (t *activeTurn) prepareEndNotice() (send func(Info)) {
	if t.client.settings.Notify.Command == "" {
		return func(Info) {}
	}
	lock, err := ledger.LockFolder(t.client.noticeDir(t.Env.Session.ID()), time.Second)
	return func(info Info) {
		t.notifying.Wait()
		t.client.runNotifyCommand(info)
		if err == nil {
			_ = lock.Close() // nothing was written
		}
	}
}

// runNotifyCommand runs notify.command on this machine, with the session's JSON as its input. A failure is only a notice.
func (c *Client) runNotifyCommand(info Info) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	input, _ := json.Marshal(info) // it has only plain values
	output := &capture.Head{Limit: 500}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.settings.Notify.Command)
	cmd.Dir = c.settings.Home
	cmd.Stdin = bytes.NewReader(append(input, '\n'))
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if ctx.Err() != nil {
		err = fmt.Errorf("it did not end in %s", notifyLimit)
	}
	if err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		c.book.Show(info.Session, agent.Notice(strings.TrimSpace(fmt.Sprintf("notify.command has failed (%v) %s", err, output.Data))))
	}
}
