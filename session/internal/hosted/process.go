package hosted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/acpclient"
	"github.com/berth/berth/internal/capture"
)

const (
	// exitGrace is the time that an agent has to leave by itself, and to write its state, once its input has ended.
	exitGrace = 2 * time.Second
	// maxComplaints bounds all that an agent writes to its standard error, and shownComplaints what an error repeats of that.
	maxComplaints   = 256 << 20
	shownComplaints = 1500
	// exitNotFound is the shell's code for a program that is not there.
	exitNotFound = 127
)

// A process is an agent's program in the sandbox, with the connection to it.
type process struct {
	*launch
	client  *acpclient.Client
	session acpclient.Session
	can     acpclient.Abilities

	input, output io.Closer
	complaints    *capture.Tail
	kill          context.CancelFunc
	// ended is closed once the program has ended. The fields below it then say how.
	ended  chan struct{}
	result backends.Result
	err    error
}

// startProcess runs the launch's program until it ends, or is stopped.
func startProcess(l *launch, observe func(acpclient.Update) error) *process {
	in, toAgent := io.Pipe()
	fromAgent, out := io.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	p := &process{launch: l, input: toAgent, output: fromAgent, complaints: &capture.Tail{Limit: 8 * shownComplaints}, kill: kill, ended: make(chan struct{})}
	p.client = acpclient.New(fromAgent, toAgent, observe)
	go func() {
		console := backends.Console{In: in, Out: out, Err: &capture.Bounded{To: p.complaints, Room: maxComplaints}}
		p.result, p.err = l.sandbox.Interact(ctx, l.line, console)
		close(p.ended)
		_, _ = in.Close(), out.Close() // closing a pipe cannot fail
	}()
	return p
}

// stop ends the program with all that it has started, and closes its gateway.
func (p *process) stop() {
	p.gateway.Close()
	_ = p.input.Close() // closing a pipe cannot fail
	if p.client.Err() == nil {
		select {
		case <-p.ended:
		case <-time.After(exitGrace):
		}
	}
	p.kill()
	_ = p.output.Close()
	<-p.ended
}

// explain returns why a request to the agent has failed. Mask takes the secrets out of the agent's words before they are cut.
func (p *process) explain(err error, mask func(string) string) error {
	if errors.Is(err, io.EOF) { // the output ends only after the program
		switch {
		case errors.Is(p.err, capture.ErrTooMuch):
			err = acpclient.ErrFlood
		case p.err != nil:
			return p.err
		case p.result.Code == exitNotFound:
			err = errors.New("the sandbox lacks its program, or a library that the program needs")
		default:
			err = errors.New(strings.TrimSpace(fmt.Sprintf("it has ended with the code %d. %s", p.result.Code, p.result.Note)))
		}
	}
	if said := strings.TrimSpace(mask(p.complaints.String())); said != "" {
		return fmt.Errorf("%w\n%s", err, capture.LastBytes(said, shownComplaints))
	}
	return err
}
