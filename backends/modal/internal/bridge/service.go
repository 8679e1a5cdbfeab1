package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc/codes"

	"github.com/berth/berth/backends/modal/internal/order"
)

const (
	// appName is that of the Modal app that has all of Berth's sandboxes.
	appName = "berth"

	callLimit  = 30 * time.Second
	startLimit = 10 * time.Minute
	buildLimit = 30 * time.Minute
	// lastLimit is for a call that follows a failure, and must not hold up the news of that.
	lastLimit = 5 * time.Second

	cureForRest = "try again; Modal's dashboard shows the sandboxes of the app " + appName
)

// service carries out one order.
type service struct {
	order.Order
	progress func(what string)
	client   *sdk.Client
	app      *sdk.App
}

// findApp logs in and finds Berth's app, which costs nothing to have.
func (s *service) findApp(ctx context.Context) (*sdk.App, error) {
	const cure = "`modal environment list` shows what MODAL_ENVIRONMENT, or the environment of Modal's profile, can name"
	return call(ctx, s, request{"log in to Modal", cure, callLimit}, func(ctx context.Context) (*sdk.App, error) {
		app, err := s.client.Apps.FromName(ctx, appName, &sdk.AppFromNameParams{CreateIfMissing: true})
		if _, missing := errors.AsType[sdk.NotFoundError](err); missing { // the SDK blames the app
			return nil, fmt.Errorf("it has no environment %.80q", s.Environment)
		}
		return app, err
	})
}

func (s *service) list(ctx context.Context) (found []order.Sandbox, err error) {
	all, err := s.client.Sandboxes.List(ctx, &sdk.SandboxListParams{AppID: s.app.AppID, Tags: s.Tags})
	if err != nil {
		return nil, err
	}
	for box, err := range all {
		if err != nil {
			return nil, err
		}
		tags, err := box.GetTags(ctx, nil)
		if err != nil && !isGone(err) {
			return nil, err
		}
		found = append(found, order.Sandbox{ID: box.SandboxID, Tags: tags})
	}
	return found, nil
}

func (s *service) create(ctx context.Context) ([]order.Sandbox, error) {
	image, err := s.buildImage(ctx)
	if err != nil {
		return nil, err
	}
	s.progress("starting the Modal sandbox")
	const cure = "check terminal.container_cpu, container_memory and cloud_max_seconds against what your Modal workspace allows"
	box, err := call(ctx, s, request{"start a sandbox at Modal", cure, startLimit}, func(ctx context.Context) (*sdk.Sandbox, error) {
		return s.client.Sandboxes.Create(ctx, s.app, image, &sdk.SandboxCreateParams{
			Command: s.Command, Workdir: "/", BlockNetwork: s.Blocked, Timeout: time.Duration(s.MaxSeconds) * time.Second, Tags: s.Tags,
			CPU: order.LeastCPUs, CPULimit: s.CPUs, MemoryMiB: order.LeastMemory, MemoryLimitMiB: s.Memory,
		})
	})
	if err != nil {
		s.takeBack(context.WithoutCancel(ctx))
		return nil, err
	}
	return []order.Sandbox{{ID: box.SandboxID}}, nil
}

// takeBack is for a sandbox of which only the answer was lost. If that fails, the sandbox ends when no guest arrives.
func (s *service) takeBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastLimit)
	defer cancel()
	found, _ := s.list(ctx)
	for _, box := range found {
		_ = s.remove(ctx, box.ID)
	}
}

// buildImage returns the image without its entrypoint, which would get the command as its arguments. Modal keeps the result.
func (s *service) buildImage(ctx context.Context) (*sdk.Image, error) {
	name := s.Image
	s.progress("preparing " + name + " at Modal")
	return call(ctx, s, request{"prepare the image " + name + " at Modal", order.CureForImage, buildLimit}, func(ctx context.Context) (_ *sdk.Image, err error) {
		base := s.client.Images.FromRegistry(name, nil)
		if s.Built {
			if base, err = s.client.Images.FromID(ctx, name, nil); err != nil {
				return nil, err
			}
		}
		return base.DockerfileCommands([]string{"ENTRYPOINT []"}, nil).Build(ctx, s.app, nil)
	})
}

func (s *service) remove(ctx context.Context, id string) error {
	_, err := call(ctx, s, request{"end the sandbox " + id + " at Modal", cureForRest, 2 * callLimit}, func(ctx context.Context) (code int, _ error) {
		box, err := s.client.Sandboxes.FromID(ctx, id, nil)
		if err == nil {
			code, err = box.Terminate(ctx, &sdk.SandboxTerminateParams{Wait: true})
		}
		if isGone(err) {
			return code, nil
		}
		return code, err
	})
	return err
}

// isGone knows what Modal says of a sandbox that has ended, that is ending, or that never got to run.
func isGone(err error) bool {
	_, finished := errors.AsType[sdk.ConflictError](err)
	answer := statusOf(err)
	return finished || answer.Code() == codes.NotFound || answer.Code() != codes.Unavailable && strings.Contains(answer.Message(), "Sandbox is shutting down")
}
