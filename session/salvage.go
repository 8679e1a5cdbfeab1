package session

import (
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends/docker"
)

// salvage takes in the work that a crash, or a broken connection, has left in
// the last sandbox alone. It is for a session that will not go back there,
// and so it fails only if it is interrupted.
func (s *session) salvage(ctx context.Context) error {
	crashed := State(s.record.State) == Crashed
	if len(s.record.Sandboxes) == 0 || s.record.Project != "" || !crashed && s.record.StopReason != string(agent.SandboxError) {
		return nil
	}
	err := s.emptySandbox(ctx)
	if err == nil {
		err = s.publish(ctx, s.record.Title, "The session was cut short.")
	}
	s.client.show(s.id, agent.Waiting{Sandbox: true})
	if err != nil && ctx.Err() == nil && (crashed || !errors.Is(err, docker.ErrGone)) {
		cause, _, _ := strings.Cut(err.Error(), "\nhint: ")
		s.notify("the commits of the unfinished turn, and what its last command wrote, are not kept: " + cause)
	}
	return ctx.Err()
}

func (s *session) emptySandbox(ctx context.Context) error {
	t, site := &turn{session: s}, s.site()
	last := s.record.Sandboxes[len(s.record.Sandboxes)-1]
	site.address, site.overrides = last.Address, []string{"terminal.backend=" + last.Backend}
	if err := t.plan(ctx, &site); err != nil {
		return err
	}
	defer t.letGo()
	switch {
	case s.record.Confined && !t.layout.Confined:
		return errors.New("the session was confined, and today's settings are not")
	case t.layout.Borrowed: // the files are on this machine
		return nil
	}
	if err := t.connect(ctx, false); err != nil {
		return err
	}
	return t.collect(ctx)
}
