package modal

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/backends/modal/internal/order"
)

// service is the [remote.Service] of one environment at Modal.
type service struct {
	options Options
	guests  backends.Guests
	// ended has the ids of sandboxes that were seen to end, which Modal may still list.
	ended sync.Map
}

func (s *service) ask(ctx context.Context, o order.Order) ([]order.Sandbox, error) {
	return s.send(ctx, o, nil, nil, nil)
}

func (s *service) Find(ctx context.Context) (found []remote.Container, err error) {
	listed, err := s.ask(ctx, order.Order{Verb: order.Find, Tags: map[string]string{remote.SessionLabel: s.options.Session}})
	for _, box := range listed {
		c := remote.Container{ID: box.ID, Spec: box.Tags[remote.SpecLabel]}
		if _, ended := s.ended.Load(c.ID); ended || box.Tags == nil {
			c.Ended = "it has shut down"
		}
		found = append(found, c)
	}
	return found, err
}

func (s *service) Create(ctx context.Context, spec string) (id string, err error) {
	o := s.options
	made, err := s.ask(ctx, order.Order{
		Verb: order.Create, Tags: map[string]string{remote.SessionLabel: o.Session, remote.SpecLabel: spec}, Image: o.Image, Built: isImageID(o.Image),
		Blocked: o.blocked(), Command: remote.Command(o.Lifetime), CPUs: o.CPUs, Memory: o.Memory, MaxSeconds: o.MaxSeconds,
	})
	if err != nil {
		return "", err
	}
	return made[0].ID, nil
}

func isImageID(name string) bool {
	return strings.HasPrefix(name, "im-") && !strings.ContainsAny(name, ":/. \n")
}

func (s *service) Shell(ctx context.Context, id string, stdin io.Reader, stdout, stderr io.Writer) error {
	_, err := s.send(ctx, order.Order{Verb: order.Shell, ID: id, MaxSeconds: s.options.MaxSeconds}, stdin, stdout, stderr)
	if errors.Is(err, remote.ErrGone) {
		s.ended.Store(id, true)
	}
	return err
}

func (s *service) Remove(ctx context.Context, id string) error {
	_, err := s.ask(ctx, order.Order{Verb: order.Remove, ID: id})
	if err == nil {
		s.ended.Store(id, true)
	}
	return err
}
