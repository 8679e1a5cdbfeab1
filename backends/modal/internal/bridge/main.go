// Bridge does one thing at Modal for Berth, through Modal's SDK. It is a program
// of its own because the SDK would add milliseconds to every start of Berth.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc/grpclog"

	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/hint"
)

func main() {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	signal.Ignore(syscall.SIGPIPE) // there is work to do after Berth's death
	orders, reports := os.NewFile(order.OrderFD, "order"), json.NewEncoder(os.NewFile(order.ReportFD, "reports"))
	s := &service{progress: func(what string) { _ = reports.Encode(order.Report{Progress: what}) }} // Berth may have left
	err := json.NewDecoder(orders).Decode(&s.Order)
	report := order.Report{Done: true}
	if err == nil {
		report.Sandboxes, err = s.do(untilEnd(orders, s.Verb))
	}
	if err != nil && !errors.As(err, &report.Failure) {
		report.Failure = &order.Failure{Flat: hint.Flatten(err), Unavailable: errors.As(err, new(unavailable))}
	}
	_ = reports.Encode(report)
}

// untilEnd returns a context that ends when Berth has left. A shell first gets time to hear of the end of its input.
func untilEnd(orders io.Reader, verb order.Verb) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		if _, _ = io.Copy(io.Discard, orders); verb == order.Shell {
			time.Sleep(2 * time.Second)
		}
	}()
	return ctx
}

func (s *service) do(ctx context.Context) (_ []order.Sandbox, err error) {
	if s.client, err = newClient(s.Order); err != nil {
		return nil, err
	}
	switch s.Verb {
	case order.Shell:
		return nil, s.shell(ctx, os.Stdin, os.Stdout, os.Stderr)
	case order.Remove:
		return nil, s.remove(ctx, s.ID)
	}
	if s.app, err = s.findApp(ctx); err != nil {
		return nil, err
	}
	switch s.Verb {
	case order.LogIn:
		return nil, nil
	case order.Find:
		return call(ctx, s, request{"list the sandboxes at Modal", cureForRest, callLimit}, s.list)
	case order.Create:
		return s.create(ctx)
	}
	return nil, fmt.Errorf("the bridge cannot %s", s.Verb)
}
