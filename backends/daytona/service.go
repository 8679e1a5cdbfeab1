package daytona

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/remote"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

const (
	// startLimit includes the build of an image.
	startLimit  = 15 * time.Minute
	removeLimit = 2 * time.Minute
	// tidyLimit is for removing a sandbox that nobody waits for any more.
	tidyLimit = 10 * time.Second
)

// service is a [remote.Service].
type service struct{ Options }

// sandbox is the API's Sandbox.
type sandbox struct {
	ID, State, ErrorReason            string
	Labels                            map[string]string
	NetworkBlockAll                   bool
	NetworkAllowList, DomainAllowList string
	AutoStopInterval                  float64
	AutoDestroyAt                     string
}

func (s sandbox) blocked() bool {
	return s.NetworkBlockAll && s.NetworkAllowList == "" && s.DomainAllowList == ""
}

func pathOf(idOrName string) string { return "/sandbox/" + url.PathEscape(idOrName) }

func (s service) look(ctx context.Context, idOrName string) (found sandbox, err error) {
	err = s.call(ctx, "look at the sandbox", http.MethodGet, pathOf(idOrName), nil, &found)
	return found, err
}

func (s service) describe(found sandbox) string {
	return s.quote(strings.TrimSuffix("its state is "+found.State+": "+found.ErrorReason, ": "))
}

// Find implements [remote.Service].
func (s service) Find(ctx context.Context) ([]remote.Container, error) {
	found, err := s.look(ctx, s.name())
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, nil
	case err != nil || found.Labels[remote.SessionLabel] != s.Session:
		return nil, err
	}
	c := remote.Container{ID: found.ID}
	if s.shortfall(found) == nil { // else somebody has changed it, and it is replaced
		c.Spec = found.Labels[remote.SpecLabel]
	}
	if found.State != "started" {
		c.Ended = s.describe(found)
	}
	return []remote.Container{c}, nil
}

// Create implements [remote.Service].
func (s service) Create(ctx context.Context, spec string) (string, error) {
	wanted, err := s.order(spec)
	if err != nil {
		return "", err
	}
	var made sandbox
	err = s.call(ctx, "make a sandbox", http.MethodPost, "/sandbox", wanted, &made)
	// A request that had no answer may have made one.
	mayExist := err == nil || ctx.Err() != nil || backends.Unavailable(err) && !hasStatus(err, http.StatusTooManyRequests)
	if err == nil {
		err = s.awaitStart(ctx, made.ID)
	}
	if err != nil && mayExist {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		_ = s.Remove(ctx, cmp.Or(made.ID, wanted.Name)) // else it ends by itself
	}
	return made.ID, err
}

func (s service) awaitStart(ctx context.Context, id string) error {
	return poll(ctx, startLimit, "started", func(ctx context.Context) (bool, error) {
		found, err := s.look(ctx, id)
		switch {
		case hasStatus(err, http.StatusNotFound):
			return false, fmt.Errorf("%w: %s", remote.ErrGone, hint.Cause(err))
		case err != nil:
			return false, err
		}
		switch found.State {
		case "started":
			return true, s.shortfall(found)
		case "error", "build_failed":
			return false, hint.Errorf("cannot start a Daytona sandbox from %s: %s", s.Image, s.describe(found)).
				Hint("terminal.daytona_image must name an image that Daytona can pull, with /bin/sh")
		case "stopping", "stopped", "destroying", "destroyed":
			return false, fmt.Errorf("%w: %s", remote.ErrGone, s.describe(found))
		case "pending_build", "building_snapshot", "pulling_snapshot":
			s.Progress.Report("Daytona prepares the image "+s.Image, 0, 0)
		}
		return false, nil
	})
}

// Remove implements [remote.Service].
func (s service) Remove(ctx context.Context, id string) error {
	asked := false
	return poll(ctx, removeLimit, "removed", func(ctx context.Context) (bool, error) {
		var found sandbox
		var err error
		if !asked {
			err = s.call(ctx, "remove the sandbox", http.MethodDelete, pathOf(id), nil, nil)
			asked = err == nil
		}
		if asked {
			found, err = s.look(ctx, id)
		}
		switch {
		case hasStatus(err, http.StatusNotFound):
			return true, nil
		case hasStatus(err, http.StatusConflict): // it is between two states
			return false, nil
		}
		return found.State == "destroyed", err
	})
}

// poll repeats a check until the sandbox is as wanted. It bears with a few failures to reach Daytona in a row.
func poll(ctx context.Context, limit time.Duration, wanted string, check func(context.Context) (done bool, err error)) error {
	const maxFailures = 4
	late := hint.Errorf("the Daytona sandbox has not been %s in %s", wanted, limit).
		Hint("look at it in Daytona's dashboard, and try again")
	ctx, cancel := awake.WithTimeoutCause(ctx, limit, &backends.UnavailableError{Err: late})
	defer cancel()
	for pause, failures := 100*time.Millisecond, 0; ; pause = min(pause*3/2, 2*time.Second) {
		switch done, err := check(ctx); {
		case backends.Unavailable(err) && failures < maxFailures:
			failures++
		case done || err != nil:
			return err
		default:
			failures = 0
		}
		if err := backends.Pause(ctx, pause); err != nil {
			return err
		}
	}
}
