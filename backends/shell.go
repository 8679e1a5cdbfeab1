package backends

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/berth/berth/backends/internal/wire"
)

type (
	// Terminal describes the pseudo-terminal that a guest makes for a shell.
	Terminal = wire.Terminal
	// Size is a window's, in characters.
	Size = wire.Size
)

// Console is a person's end of a shell. Only bytes cross to the sandbox, never a descriptor.
type Console struct {
	// In may still be in one Read when the shell has ended.
	In io.Reader
	// Out and Err get the sandbox's exact bytes. On a terminal, all go to Out.
	Out, Err io.Writer
	// Terminal is nil for a shell on pipes. Resized brings its later sizes.
	Terminal *Terminal
	Resized  <-chan Size
}

// Shell runs a shell until it exits, and then ends all that it started. When
// ctx is done the guest is told to do so, and Shell does not wait for that.
func (s *Sandbox) Shell(ctx context.Context, console Console) (Result, error) {
	return s.Interact(ctx, "", console)
}

// Interact is [Sandbox.Shell] for a shell line that runs in place of the shell.
func (s *Sandbox) Interact(ctx context.Context, line string, console Console) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result Result
	err := s.call(ctx, 0, wire.Request{Shell: &wire.Shell{Terminal: console.Terminal, Line: []byte(line)}}, func(call *wire.Call) error {
		if err := call.Send(); err != nil {
			return err
		}
		go console.send(ctx, call)
		return call.Get(&result, console.Out, console.Err)
	})
	s.disks.hear(result)
	if result.Code < 0 || result.Code > 255 {
		return Result{}, fmt.Errorf("the sandbox says that the shell ended with %d, which is no exit code", result.Code)
	}
	return Result{Code: result.Code, Note: fmt.Sprintf("%.1000s", result.Note)}, err
}

func (c Console) send(ctx context.Context, call *wire.Call) {
	typed := make(chan wire.Input)
	go c.read(ctx, typed)
	for {
		var input wire.Input
		select {
		case input = <-typed:
		case size := <-c.Resized:
			input.Size = &size
		case <-ctx.Done():
			return
		}
		if call.Put(input) != nil || call.Send() != nil {
			return // Get reports a broken call
		}
	}
}

func (c Console) read(ctx context.Context, typed chan<- wire.Input) {
	buffer := make([]byte, 32<<10)
	for ended := false; !ended && ctx.Err() == nil; {
		n, err := c.In.Read(buffer)
		ended = err != nil
		select {
		case typed <- wire.Input{Data: bytes.Clone(buffer[:n]), End: ended}:
		case <-ctx.Done():
		}
	}
}
