package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth/berth/backends/modal/internal/order"
	"github.com/berth/berth/internal/hint"
)

const (
	// retries is how often a rate limit is waited out, each time for at most longestPause.
	retries      = 4
	longestPause = 30 * time.Second
)

// newClient returns one that logs nothing, and leaves rate limits to [call].
func newClient(o order.Order) (*sdk.Client, error) {
	client, err := sdk.NewClientWithOptions(&sdk.ClientParams{
		TokenID: o.TokenID, TokenSecret: o.TokenSecret, Environment: o.Environment,
		Logger: slog.New(slog.DiscardHandler), MaxThrottleWait: new(time.Duration(0)),
	})
	if err != nil {
		return nil, hint.Errorf("cannot use Modal: %s", words(err)).Hint("check MODAL_SERVER_URL, and server_url in Modal's profile")
	}
	return client, nil
}

// request is something to ask of Modal.
type request struct {
	// what follows "cannot". cure is the hint if Modal refuses that very request.
	what, cure string
	// limit is for each attempt.
	limit time.Duration
}

// call makes a request, waits out rate limits, and explains a failure.
func call[T any](ctx context.Context, s *service, r request, attempt func(context.Context) (T, error)) (none T, _ error) {
	for tried := 0; ; tried++ {
		limited, cancel := context.WithTimeout(ctx, r.limit)
		result, err := attempt(limited)
		late := limited.Err() != nil
		cancel()
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return none, context.Cause(ctx)
		case late:
			return none, r.explain(status.Errorf(codes.DeadlineExceeded, "no answer in %s", r.limit))
		}
		pause, throttled := throttle(err)
		if !throttled || tried == retries {
			return none, r.explain(err)
		}
		s.progress("waiting out Modal's rate limit")
		select {
		case <-time.After(min(cmp.Or(pause, time.Second<<tried), longestPause)):
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// throttle reports whether an error is a rate limit, with the pause that Modal asks for, if any.
func throttle(err error) (pause time.Duration, throttled bool) {
	answer := statusOf(err)
	for _, detail := range answer.Details() {
		if policy, ok := detail.(interface{ GetRetryAfterSecs() float32 }); ok {
			return time.Duration(float64(policy.GetRetryAfterSecs()) * float64(time.Second)), true
		}
	}
	return 0, answer.Code() == codes.ResourceExhausted
}

func (r request) explain(err error) error {
	with := func(cure string) error {
		return hint.Errorf("cannot %s: %w", r.what, refusal{err}).Hint("%s", cure)
	}
	_, full := errors.AsType[sdk.ResourceExhaustedError](err)
	if _, throttled := throttle(err); throttled || full {
		return unavailable{with("try again later, or run fewer sessions at once; your Modal workspace's plan and budget set its limits")}
	}
	switch statusOf(err).Code() {
	case codes.Unauthenticated, codes.PermissionDenied:
		return with("Modal does not accept the token for this; " + order.CureForToken)
	case codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Canceled:
		return unavailable{with("check this machine's network, and status.modal.com")}
	}
	return with(r.cure)
}

// unavailable is an error that says nothing of the request.
type unavailable struct{ error }

func (u unavailable) Unwrap() error { return u.error }

// refusal is an error of the SDK's, in Modal's own words.
type refusal struct{ error }

func (r refusal) Error() string { return words(r.error) }
func (r refusal) Unwrap() error { return r.error }

// statusOf returns nil, whose code is OK, for an error that is not gRPC's.
func statusOf(err error) *status.Status {
	var answer interface{ GRPCStatus() *status.Status }
	if errors.As(err, &answer) {
		return answer.GRPCStatus()
	}
	return nil
}

// words returns one line, without what gRPC and the SDK put before it.
func words(err error) string {
	text := strings.TrimPrefix(cmp.Or(statusOf(err).Message(), err.Error()), "RemoteError: ")
	return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(text), " "))
}
