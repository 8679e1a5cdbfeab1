package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"github.com/berth/berth/internal/hint"
)

// Pull fetches an image, with the tag latest if it names none. progress, if
// set, gets the bytes downloaded and their total, which grows as layers begin.
func (e *Engine) Pull(ctx context.Context, name string, progress func(done, total int64)) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return hint.Errorf("%q is not the name of an image: %w", name, err).
			Hint("write it as [registry/]name[:tag], with the name in lower case")
	}
	named = reference.TagNameOnly(named)
	domain := reference.Domain(named)
	// A locked keychain must not stand in the way of a public image.
	login, loginErr := findLogin(ctx, domain, e.env)
	if err = e.pull(ctx, named.String(), login, progress); err == nil {
		return nil
	}
	err = fmt.Errorf("cannot pull %s: %w", reference.FamiliarString(named), err)
	if ctx.Err() != nil {
		return err
	}
	cure := pullCure(err, domain)
	if loginErr != nil {
		err = fmt.Errorf("%w\nno credentials were sent: %s", err, hint.Cause(loginErr))
	}
	return hint.For(err).Hint("%s", cure)
}

func (e *Engine) pull(ctx context.Context, name string, login registry.AuthConfig, progress func(done, total int64)) error {
	auth, err := registry.EncodeAuthConfig(login)
	if err != nil {
		return err
	}
	body, err := e.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth})
	if err != nil {
		return err
	}
	defer body.Close()
	return follow(body, progress)
}

// pullEvent is one line of the daemon's account of a pull.
type pullEvent struct {
	ID, Status     string
	ProgressDetail amount
	ErrorDetail    struct{ Message string }
}

type amount struct{ Current, Total int64 }

// follow reads a pull to its end. The status was 200 whatever happens in it.
func follow(body io.Reader, progress func(done, total int64)) error {
	layers := map[string]amount{}
	var sum amount
	for decoder := json.NewDecoder(body); ; {
		var event pullEvent
		switch err := decoder.Decode(&event); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.ErrorDetail.Message != "":
			return errors.New(event.ErrorDetail.Message)
		}
		before := layers[event.ID]
		if after := before.after(event); after != before && progress != nil {
			layers[event.ID] = after
			sum = amount{sum.Current + after.Current - before.Current, sum.Total + after.Total - before.Total}
			progress(sum.Current, sum.Total)
		}
	}
}

// after returns how much of a layer is here. Unpacking counts the same bytes
// again, and is left out.
func (a amount) after(event pullEvent) amount {
	switch event.Status {
	case "Downloading":
		return amount{event.ProgressDetail.Current, max(event.ProgressDetail.Current, event.ProgressDetail.Total)}
	case "Download complete", "Pull complete":
		return amount{a.Total, a.Total}
	}
	return a
}

// pullCure goes by the words, since the daemon passes on a registry's refusal as a 500.
func pullCure(err error, domain string) string {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(err.Error()), word) })
	}
	login := "`docker login " + domain + "`"
	if domain == "docker.io" {
		login = "`docker login`"
	}
	switch {
	case says("toomanyrequests", "too many requests"):
		return "the registry limits pulls: wait, or run " + login
	case says("no matching manifest", "no match for platform"):
		return "choose an image that is built for the engine's CPU"
	case says("denied", "unauthorized", "authentication required", "auth credentials", "forbidden"):
		return "check the image's name; if it is private, run " + login
	case says("manifest unknown", "not found", "name unknown"):
		return "check the image's name and tag"
	case says("no space left"):
		return "make room on the engine's disk; `docker system df` shows what takes it"
	}
	return "check that the Docker daemon can reach " + domain
}
