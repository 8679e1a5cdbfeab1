package daytona

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/wire"
)

const (
	// lookEvery is how often Berth looks whether it waits for a result. quietLooks without one restore the usual auto-stop, which spares the API a call at each step.
	lookEvery  = time.Second
	quietLooks = 10
)

// deferAutoStop keeps Daytona from stopping a sandbox that owes a result. Daytona takes any sandbox without a
// connection for idle, and nothing inside can tell it otherwise. So the auto-stop is put off before Berth can fall asleep.
func (s service) deferAutoStop(stream io.ReadWriteCloser) io.ReadWriteCloser {
	usual := s.stopAfter()
	if usual == 0 {
		return stream
	}
	link := wire.LinkOf(stream)
	ctx, cancel := context.WithCancel(context.Background())
	over := make(chan struct{})
	go func() {
		defer close(over)
		current, quiet := usual, quietLooks
		for backends.Pause(ctx, lookEvery) == nil {
			if quiet++; link.Expects() {
				quiet = 0
			}
			wanted := usual
			if quiet < quietLooks {
				wanted = max(usual, roundUp(min(s.MaxLife, backends.LongestWait).Minutes()))
			}
			if wanted != current && s.setAutoStop(ctx, wanted) == nil {
				current = wanted
			}
		}
	}()
	return wire.Releasing(stream, func() {
		cancel()
		<-over
		if !errors.Is(link.Err(), backends.ErrAway) { // also after a Berth that was killed has put it off
			_ = s.setAutoStop(context.Background(), usual) // else the limit on its life ends the sandbox
		}
	})
}

func (s service) setAutoStop(ctx context.Context, minutes int) error {
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	return s.call(ctx, "set the sandbox's auto-stop", http.MethodPost, fmt.Sprintf("%s/autostop/%d", pathOf(s.name()), minutes), nil, nil)
}
