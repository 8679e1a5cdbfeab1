package modal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc/codes"

	"github.com/berth/berth/backends/internal/remote"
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

// service is the [remote.Service] of one environment at Modal.
type service struct {
	options Options
	sandbox *remote.Sandbox

	// client and app are set by open, and never change after that.
	opening sync.Mutex
	client  *sdk.Client
	app     *sdk.App
	// ended has the ids of sandboxes that were seen to end, which Modal may still list.
	ended sync.Map
}

// open logs in and finds Berth's app, which costs nothing to have.
func (s *service) open(ctx context.Context) (err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.client == nil {
		s.client, err = newClient(s.options.Login)
	}
	if err != nil || s.app != nil {
		return err
	}
	const cure = "`modal environment list` shows what MODAL_ENVIRONMENT, or the environment of Modal's profile, can name"
	return s.call(ctx, request{"log in to Modal", cure, callLimit}, func(ctx context.Context) (err error) {
		s.app, err = s.client.Apps.FromName(ctx, appName, &sdk.AppFromNameParams{CreateIfMissing: true})
		if _, missing := errors.AsType[sdk.NotFoundError](err); missing { // the SDK blames the app
			return fmt.Errorf("it has no environment %.80q", s.options.Login.Environment)
		}
		return err
	})
}

func (s *service) close() {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.client != nil {
		s.client.Close()
	}
}

func (s *service) Find(ctx context.Context) (found []remote.Container, err error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	err = s.call(ctx, request{"list the sandboxes at Modal", cureForRest, callLimit}, func(ctx context.Context) (err error) {
		found, err = s.list(ctx)
		return err
	})
	return found, err
}

func (s *service) list(ctx context.Context) (found []remote.Container, err error) {
	all, err := s.client.Sandboxes.List(ctx, &sdk.SandboxListParams{AppID: s.app.AppID, Tags: map[string]string{remote.SessionLabel: s.options.Session}})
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
		c := remote.Container{ID: box.SandboxID, Spec: tags[remote.SpecLabel]}
		if _, ended := s.ended.Load(c.ID); ended || err != nil {
			c.Ended = "it has shut down"
		}
		found = append(found, c)
	}
	return found, nil
}

func (s *service) Create(ctx context.Context, spec string) (id string, err error) {
	image, err := s.buildImage(ctx)
	if err != nil {
		return "", err
	}
	s.sandbox.Progress("starting "+s.sandbox.Name, 0, 0)
	const cure = "check terminal.container_cpu, container_memory and cloud_max_seconds against what your Modal workspace allows"
	err = s.call(ctx, request{"start a sandbox at Modal", cure, startLimit}, func(ctx context.Context) error {
		box, err := s.client.Sandboxes.Create(ctx, s.app, image, s.params(spec))
		if err == nil {
			id = box.SandboxID
		}
		return err
	})
	if err != nil { // perhaps only the answer was lost
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLimit)
		defer cancel()
		_ = s.sandbox.Destroy(ctx) // else it ends when no guest arrives
	}
	return id, err
}

func (s *service) params(spec string) *sdk.SandboxCreateParams {
	o := s.options
	return &sdk.SandboxCreateParams{
		Command: s.sandbox.Command(), Workdir: "/", BlockNetwork: o.blocked(), Timeout: time.Duration(o.MaxSeconds) * time.Second,
		CPU: leastCPUs, CPULimit: o.CPUs, MemoryMiB: leastMemory, MemoryLimitMiB: o.Memory,
		Tags: map[string]string{remote.SessionLabel: o.Session, remote.SpecLabel: spec},
	}
}

// buildImage returns the image without its entrypoint, which would get the command as its arguments. Modal keeps the result.
func (s *service) buildImage(ctx context.Context) (image *sdk.Image, err error) {
	name := s.options.Image
	s.sandbox.Progress("preparing "+name+" at Modal", 0, 0)
	err = s.call(ctx, request{"prepare the image " + name + " at Modal", cureForImage, buildLimit}, func(ctx context.Context) (err error) {
		base := s.client.Images.FromRegistry(name, nil)
		if isImageID(name) {
			if base, err = s.client.Images.FromID(ctx, name, nil); err != nil {
				return err
			}
		}
		image, err = base.DockerfileCommands([]string{"ENTRYPOINT []"}, nil).Build(ctx, s.app, nil)
		return err
	})
	return image, err
}

func isImageID(name string) bool {
	return strings.HasPrefix(name, "im-") && !strings.ContainsAny(name, ":/. \n")
}

func (s *service) Remove(ctx context.Context, id string) error {
	return s.call(ctx, request{"end the sandbox " + id + " at Modal", cureForRest, 2 * callLimit}, func(ctx context.Context) error {
		box, err := s.client.Sandboxes.FromID(ctx, id, nil)
		if err == nil {
			_, err = box.Terminate(ctx, &sdk.SandboxTerminateParams{Wait: true})
		}
		if err != nil && !isGone(err) {
			return err
		}
		s.ended.Store(id, true)
		return nil
	})
}

// isGone knows what Modal says of a sandbox that has ended, that is ending, or that never got to run.
func isGone(err error) bool {
	_, finished := errors.AsType[sdk.ConflictError](err)
	answer := statusOf(err)
	return finished || answer.Code() == codes.NotFound || answer.Code() != codes.Unavailable && strings.Contains(answer.Message(), "Sandbox is shutting down")
}
