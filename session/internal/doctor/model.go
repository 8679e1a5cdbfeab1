package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/native"
)

const answerLimit = 30 * time.Second

// checkModel asks all endpoints at once, so that dead endpoints cost one wait.
func (d *Doctor) checkModel(ctx context.Context) []Check {
	e, err := d.Settings.Endpoint()
	if err != nil {
		return []Check{fail("model", err)}
	}
	fallbacks, problems := d.Settings.Fallbacks(e)
	others := make([]Check, 1+len(fallbacks))
	var wg sync.WaitGroup
	wg.Go(func() { others[0] = checkSummariser(ctx, d.Settings, e) })
	for i, f := range fallbacks {
		wg.Go(func() { others[1+i] = checkFallback(ctx, f) })
	}
	server, name, listed := checkEndpoint(ctx, e)
	wg.Wait()

	window := cmp.Or(e.ContextLength, listed, e.Facts.Window, compress.DefaultWindow)
	checks := []Check{server, name, checkWindow(e, listed), d.checkPrice(e), ok("timeouts", "%s", timeoutsOf(e)), d.checkCompression(e, window)}
	checks = append(checks, others...)
	for _, problem := range problems {
		checks = append(checks, warn("fallback", "%v", problem))
	}
	for _, sentence := range d.Settings.Unenforced(e) {
		checks = append(checks, warn("settings", "%s", sentence))
	}
	if err := models.CheckCost(d.Settings, e); err != nil {
		checks = append(checks, fail("budget", err))
	}
	return checks
}

// checkEndpoint asks an endpoint for its list of models, and then for a reply. The reply decides, since some
// servers list their models for any key, and others have no list.
func checkEndpoint(ctx context.Context, e provider.Endpoint) (server, name Check, listed int) {
	where := fmt.Sprintf("%s at %s, over %s", e.Provider, models.WithoutSecrets(e.BaseURL), e.APIMode)
	server = ok("provider", "%s; it answers", where)
	name = ok("model", "%s, reasoning effort %s", e.Model, cmp.Or(e.Effort(), "as the provider sets it"))

	listing, cancel := context.WithTimeoutCause(ctx, models.ListingLimit, fmt.Errorf("no answer in %s", models.ListingLimit))
	defer cancel()
	listed, unlisted := models.ListedWindow(listing, e)
	if listing.Err() != nil {
		return fail("provider", fmt.Errorf("%s: %w", where, context.Cause(listing))), name, 0
	}
	probe, err := Try(ctx, e)
	switch failure, known := errors.AsType[*model.Error](err); {
	case err == nil && len(probe.Warnings) > 0:
		name = warn("model", "%s\n%s", name.Detail, strings.Join(probe.Warnings, "\n"))
	case err == nil && errors.Is(unlisted, model.ErrUnlisted):
		name = warn("model", "%s: it answers, but %v; check its name", e.Model, unlisted)
	case err == nil:
	case !known || failure.Kind == model.Unreachable || failure.Kind == model.BadKey:
		server = fail("provider", fmt.Errorf("%s: %w", where, err))
	case failure.Status == http.StatusTooManyRequests && failure.Retryable():
		name = warn("model", "%s is at its rate limit: %v", e.Model, err)
	default:
		name = fail("model", fmt.Errorf("%s: %w", e.Model, err))
	}
	return server, name, cmp.Or(probe.Window, listed)
}

func (d *Doctor) checkPrice(e provider.Endpoint) Check {
	price, origin := e.Facts.Price, "the catalogue"
	if d.Settings.Model.Price != (catalogue.Price{}) {
		price, origin = d.Settings.Model.Price, "model.price"
	}
	if price == (catalogue.Price{}) {
		return ok("price", "not known, unless the provider reports costs; model.price sets it")
	}
	return ok("price", "$%.4g for a million tokens in and $%.4g out, from %s", price.Input, price.Output, origin)
}

func checkFallback(ctx context.Context, e provider.Endpoint) Check {
	server, name, _ := checkEndpoint(ctx, e)
	if server.Status != "ok" {
		return warn("fallback", "%s: %s", e.Model, server.Detail)
	}
	if name.Status != "ok" {
		return warn("fallback", "%s", name.Detail)
	}
	return ok("fallback", "%s: %s\n%s", e.Model, server.Detail, timeoutsOf(e))
}

func checkWindow(e provider.Endpoint, listed int) Check {
	switch {
	case e.ContextLength > 0:
		return ok("window", "%d tokens, from model.context_length", e.ContextLength)
	case listed > 0:
		return ok("window", "%d tokens, as the endpoint says", listed)
	case e.Facts.Window > 0:
		return ok("window", "%d tokens, from the catalogue", e.Facts.Window)
	}
	return ok("window", "%d tokens, assumed; model.context_length sets it", compress.DefaultWindow)
}

func timeoutsOf(e provider.Endpoint) string {
	return fmt.Sprintf("request, to the first token: %s (%s)\nstale, between tokens: %s (%s)",
		inSeconds(e.FirstTokenTimeout), e.FirstTokenOrigin, inSeconds(e.StaleTimeout), e.StaleOrigin)
}

func (d *Doctor) checkCompression(e provider.Endpoint, window int) Check {
	options := native.CompressionOptions(d.Settings)
	if !options.Enabled {
		return warn("compression", "off, so a conversation that outgrows the window ends its session")
	}
	return ok("compression", "the trigger is %d tokens; the first %d and the last %d messages are kept\nthe summariser's silence: %s; one compression: %s",
		options.Trigger(window, e.ReplyLimit()), options.First, options.Last,
		d.withOrigin("compression.context_timeout_seconds", " s"), d.withOrigin("compression.context_total_ceiling_seconds", " s"))
}

// checkSummariser only warns, since a session goes on without a summariser.
func checkSummariser(ctx context.Context, settings *config.Config, e provider.Endpoint) Check {
	const name, without = "summariser", "; until that is mended, old steps are listed rather than summarised"
	if !settings.Compression.Enabled {
		return ok(name, "not used")
	}
	s, err := models.Summariser(settings, e)
	if err != nil {
		return warn(name, "%s%s", hint.OneLine(err), without)
	}
	limit := min(cmp.Or(s.Timeout, answerLimit), answerLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %s", limit))
	defer cancel()
	_, err = s.Model.Complete(ctx, model.Request{Messages: []model.Message{{Role: model.User, Text: "Answer with the one word: ready"}}, TextOnly: true})
	if err != nil {
		return warn(name, "%s does not answer: %s%s", s.Name, hint.OneLine(cmp.Or(context.Cause(ctx), err)), without)
	}
	return ok(name, "%s; it answers", s.Name)
}
