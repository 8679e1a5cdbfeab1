package session

import (
	"context"
	"errors"
	"strings"

	"github.com/berth/berth/agent"
)

// salvage takes in the work that a crash, or a broken connection, has left in
// the last sandbox alone. It is for a session that will not go back there,
// and so it fails only if it is interrupted.
func (s *session) salvage(ctx context.Context) error {
	if !s.record.Unsaved {
		return nil
	}
	err := s.emptySandbox(ctx)
	if err == nil {
		err = s.publish(ctx, s.record.Title, "The session was cut short.")
	}
	s.client.show(s.id, agent.Waiting{Sandbox: true})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		s.giveUpUnsaved(err.Error())
	}
	s.record.Unsaved = false
	return nil
}

func (s *session) giveUpUnsaved(why string) {
	cause, _, _ := strings.Cut(why, "\nhint: ")
	s.notify("finished steps are kept, but not the commits of the unfinished turn, nor what its last command wrote in the sandbox: " + cause)
}

func (s *session) emptySandbox(ctx context.Context) error {
	t, site := &turn{session: s}, s.site()
	last := s.record.Sandboxes[len(s.record.Sandboxes)-1]
	site.earlier, site.overrides = &last, []string{"terminal.backend=" + last.Backend}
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
