package modal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"github.com/pelletier/go-toml/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/grpc/status"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
)

const (
	// retries is how often a rate limit is waited out, each time for at most longestPause.
	retries      = 4
	longestPause = 30 * time.Second

	cureForToken = "run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, in the shell or in Berth's .env"
	cureForImage = "terminal.modal_image takes a public image for linux/amd64, such as python:3.13, or the id of one that you have built at Modal"
)

// gRPC prints some errors unasked, and its logger can be changed only before its first use.
func init() {
	if os.Getenv("GRPC_GO_LOG_SEVERITY_LEVEL") == "" {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	}
}

// newClient returns one that reads no file, logs nothing, and leaves rate limits to [service.call].
func newClient(l Login) (*sdk.Client, error) {
	// The SDK would send the token there.
	if other := os.Getenv("MODAL_SERVER_URL"); other != "" && other != l.Server {
		return nil, errors.New("MODAL_SERVER_URL is not the same in the shell and in .env\nhint: set it in one place")
	}
	params := sdk.ClientParams{
		TokenID: l.TokenID, TokenSecret: l.TokenSecret, Environment: l.Environment,
		Logger: slog.New(slog.DiscardHandler), MaxThrottleWait: new(time.Duration(0)),
	}
	// The profile has the name that the SDK will look for.
	only := map[string]profile{cmp.Or(os.Getenv("MODAL_PROFILE"), "berth"): {Server: l.Server, BuilderVersion: l.BuilderVersion, Active: true}}
	if err := convert(only, &params.Config); err != nil {
		return nil, fmt.Errorf("cannot use Modal's profile: %w\nhint: check MODAL_PROFILE and MODAL_SERVER_URL", err)
	}
	client, err := sdk.NewClientWithOptions(&params)
	if err != nil {
		return nil, fmt.Errorf("cannot use Modal: %s\nhint: check MODAL_SERVER_URL, and server_url in Modal's profile", words(err))
	}
	return client, nil
}

// convert goes by way of TOML, since the SDK does not export the type of its Config.
func convert[T any](from any, to **T) error {
	text, err := toml.Marshal(from)
	if err != nil {
		return err
	}
	*to = new(T)
	return toml.Unmarshal(text, *to)
}

// request is something to ask of Modal.
type request struct {
	// what follows "cannot". cure is the hint if Modal refuses that very request.
	what, cure string
	// limit is for each attempt.
	limit time.Duration
}

// call makes a request, waits out rate limits, and explains a failure.
func (s *service) call(ctx context.Context, r request, attempt func(context.Context) error) error {
	for tried := 0; ; tried++ {
		limited, cancel := context.WithTimeout(ctx, r.limit)
		err := attempt(limited)
		late := limited.Err() != nil
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case late:
			return r.explain(status.Errorf(codes.DeadlineExceeded, "no answer in %s", r.limit))
		}
		pause, throttled := throttle(err)
		if !throttled || tried == retries {
			return r.explain(err)
		}
		s.sandbox.Progress("waiting out Modal's rate limit", 0, 0)
		if err := remote.Pause(ctx, min(cmp.Or(pause, time.Second<<tried), longestPause)); err != nil {
			return err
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
	with := func(hint string) error {
		return fmt.Errorf("cannot %s: %w\nhint: %s", r.what, refusal{err}, hint)
	}
	_, full := errors.AsType[sdk.ResourceExhaustedError](err)
	if _, throttled := throttle(err); throttled || full {
		return &backends.UnavailableError{Err: with("try again later, or run fewer sessions at once; your Modal workspace's plan and budget set its limits")}
	}
	switch statusOf(err).Code() {
	case codes.Unauthenticated, codes.PermissionDenied:
		return with("Modal does not accept the token for this; " + cureForToken)
	case codes.Unavailable, codes.DeadlineExceeded, codes.Internal, codes.Canceled:
		return &backends.UnavailableError{Err: with("check this machine's network, and status.modal.com")}
	}
	return with(r.cure)
}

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
