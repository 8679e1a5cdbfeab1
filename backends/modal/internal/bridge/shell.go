package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	sdk "github.com/modal-labs/modal-client/go"

	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/hint"
)

// timedOut is the exit code that the SDK gives a sandbox that Modal has ended at its limit.
const timedOut = 124

func (s *service) shell(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
	box, err := s.client.Sandboxes.FromID(ctx, s.ID, nil)
	if err != nil {
		return err
	}
	shell, err := call(ctx, s, request{"enter the sandbox at Modal", cureForRest, startLimit}, func(ctx context.Context) (*sdk.ContainerProcess, error) {
		return box.Exec(ctx, []string{"/bin/sh"}, nil)
	})
	if err == nil {
		err = converse(ctx, shell, stdin, stdout, stderr)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return s.fate(ctx, err)
}

// converse carries a process's streams until it ends. The SDK resumes them after a dropped connection.
func converse(ctx context.Context, p *sdk.ContainerProcess, stdin io.Reader, stdout, stderr io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// What the process has said still gets time to arrive.
	stopSoon := func(after time.Duration, err error) { time.AfterFunc(after, func() { stop(err) }) }
	context.AfterFunc(ctx, func() { _, _ = p.Stdout.Close(), p.Stderr.Close() }) // neither can fail
	go func() {
		if err := send(p.Stdin, stdin); err != nil {
			stopSoon(lastLimit, refusal{err})
		}
	}()
	complained := make(chan struct{})
	go func() {
		defer close(complained)
		_, _ = io.Copy(stderr, p.Stderr) // the other stream has the same error
	}()

	if _, err := io.Copy(stdout, p.Stdout); err != nil {
		return cmp.Or[error](context.Cause(ctx), refusal{err})
	}
	stopSoon(callLimit, errors.New("the shell has ended, and Modal does not say how"))
	<-complained
	code, err := p.Wait(ctx, nil)
	if err != nil {
		return cmp.Or[error](context.Cause(ctx), refusal{err})
	}
	if code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

// send copies, and then closes. Each write takes a round trip, so it has all that has come during the one before.
func send(to io.WriteCloser, from io.Reader) error {
	const chunkSize, batchSize = 64 << 10, 512 << 10
	chunks := make(chan []byte, 64)
	go func() {
		defer close(chunks)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				chunks <- bytes.Clone(buffer[:n])
			}
			if err != nil {
				return
			}
		}
	}()
	for batch := range chunks {
		for len(chunks) > 0 && len(batch) < batchSize {
			batch = append(batch, <-chunks...)
		}
		if _, err := to.Write(batch); err != nil {
			return err
		}
	}
	return to.Close()
}

// fate puts what has become of the sandbox, if it has ended, in place of a shell's error.
func (s *service) fate(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(ctx, lastLimit)
	defer cancel()
	var code *int
	box, err := s.client.Sandboxes.FromID(ctx, s.ID, nil)
	if err == nil {
		code, err = box.Poll(ctx, nil)
	}
	cure := "Modal's dashboard may say why, under the app " + appName
	switch {
	case code != nil && *code == timedOut:
		failure = fmt.Errorf("it has reached its limit of %s at Modal", time.Duration(s.MaxSeconds)*time.Second)
		cure = "terminal.cloud_max_seconds sets the limit, up to 24 hours"
	case isGone(failure):
	case isGone(err):
		failure = err
	case code != nil:
		failure = fmt.Errorf("it has ended at Modal with the exit code %d", *code)
	default:
		return failure
	}
	return &order.Failure{Flat: hint.Flatten(hint.Errorf("%s", words(failure)).Hint("%s", cure)), Gone: true}
}
