package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// brittle is a service whose shells end before they answer.
type brittle struct {
	found []Container
	made  int
	shell func() error
}

func (b *brittle) Find(context.Context) ([]Container, error) { return b.found, nil }

func (b *brittle) Create(_ context.Context, spec string) (string, error) {
	b.made++
	b.found = []Container{{ID: fmt.Sprint(b.made), Spec: spec}}
	return b.found[0].ID, nil
}

func (b *brittle) Shell(context.Context, string, io.Reader, io.Writer, io.Writer) error {
	return b.shell()
}

func (b *brittle) Remove(context.Context, string) error {
	b.found = nil
	return nil
}

func TestAContainerThatGoesWithoutAWordIsMadeAgain(t *testing.T) {
	service := &brittle{}
	service.shell = func() error {
		service.found[0].Ended = "Preempted"
		return nil
	}
	_, err := (&Sandbox{Service: service, Name: "the pod"}).Connect(t.Context())
	expect.Contains(t, fmt.Sprint(err), "taken away 3 times", "Preempted", "\nhint: ")
	expect.Equal(t, "containers", service.made, attempts)
}

func TestAnUnavailableShellIsTriedAgainInTheSameContainer(t *testing.T) {
	failures := []error{&backends.UnavailableError{Err: errors.New("no route")}, errors.New("refused")}
	service := &brittle{shell: func() (err error) {
		err, failures = failures[0], failures[1:]
		return err
	}}
	_, err := (&Sandbox{Service: service, Patience: time.Hour}).Connect(t.Context())
	expect.Contains(t, fmt.Sprint(err), "refused")
	expect.Equal(t, "containers, made and left", fmt.Sprint(service.made, len(service.found)), "1 0")
}

func TestAContainerThatGoesUnderItsGuestIsALoss(t *testing.T) {
	err := guestStream{stream: &stream{close: func() error { return ErrGone }}}.Close()
	expect.Equal(t, "it is a loss", errors.Is(err, backends.ErrLost), true)
	expect.Equal(t, "its words", err.Error(), ErrGone.Error())
}
