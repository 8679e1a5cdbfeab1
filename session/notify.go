package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/capture"
	"github.com/berth/berth/session/internal/ledger"
)

const notifyLimit = 30 * time.Second

// A notifier runs notify.command for one turn: when the turn waits for a person, and when it has ended.
type notifier struct {
	client  *Client
	running sync.WaitGroup
}

// noticeDir is locked while notify.command is told of a session's end. The
// session itself is free by then, so that the command can merge it.
func (c *Client) noticeDir(id string) string { return filepath.Join(c.book.Home.Session(id), "notice") }

// waiting tells of a session that has begun to wait for a person, itself or in a child.
func (n *notifier) waiting(record store.Session) {
	if n.client.settings.Notify.Command == "" {
		return
	}
	info := n.client.describeTree(record)
	info.State = Waiting
	n.running.Go(func() { n.send(info) })
}

// prepareEnd comes before a session is stored as ended. It returns the function that tells of the end.
func (n *notifier) prepareEnd(id string) (send func(Info)) {
	if n.client.settings.Notify.Command == "" {
		return func(Info) {}
	}
	lock, err := ledger.LockFolder(n.client.noticeDir(id), time.Second)
	return func(info Info) {
		n.running.Wait()
		n.send(info)
		if err == nil {
			_ = lock.Close() // nothing was written
		}
	}
}

func (n *notifier) send(info Info) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	settings := n.client.settings
	input, _ := json.Marshal(info) // it has only plain values
	output := &capture.Head{Limit: 500}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", settings.Notify.Command)
	cmd.Dir = settings.Home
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
		n.client.book.Show(info.Session, agent.Notice(strings.TrimSpace(fmt.Sprintf("notify.command has failed (%v) %s", err, output.Data))))
	}
}
