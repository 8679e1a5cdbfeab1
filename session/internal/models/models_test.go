package models_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session/internal/models"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

// No test here sends a request to these endpoints.
var typed = []string{"model.provider=custom", "model.default=big", "model.base_url=http://one.invalid/v1"}

func choose(t *testing.T, pinned []string, set ...string) models.Choice {
	t.Helper()
	choice, err := models.Choose(sessiontest.Settings(t, set...), pinned)
	expect.NoError(t, err)
	return choice
}

func TestAResumedSessionKeepsItsEndpointUnlessAProviderIsNamed(t *testing.T) {
	t.Parallel()
	pinned := choose(t, nil, typed...).Pinned
	for set, want := range map[string]string{
		"":                    "big at http://one.invalid/v1",
		"model.default=small": "small at http://one.invalid/v1",
		"model.provider=custom model.default=other model.base_url=http://two.invalid/v1": "other at http://two.invalid/v1",
	} {
		e := choose(t, pinned, strings.Fields(set)...).Endpoint
		expect.Equal(t, "with "+set, e.Model+" at "+e.BaseURL, want)
	}
}

func TestAChildHasRoutesOfItsOwn(t *testing.T) {
	t.Parallel()
	parent := choose(t, nil, append(typed, "delegation.model=small")...)
	for name, want := range map[string]string{"": "small", "named": "named"} {
		child, err := parent.ForChild(name)
		expect.NoError(t, err)
		expect.Equal(t, "the child's model", child.Routes[0].Name, want)
	}
	expect.Equal(t, "the parent's model", parent.Routes[0].Name, "big")
	expect.Equal(t, "a window is shared with another session", parent.Afresh().Routes[0].Window == parent.Routes[0].Window, false)
	expect.Equal(t, "a window is shared with the summariser", parent.Routes[0].Summariser.Window == parent.Routes[0].Window, true)
}

func TestABudgetInDollarsNeedsAPrice(t *testing.T) {
	t.Parallel()
	settings := sessiontest.Settings(t, append(typed, "model.api_mode=anthropic_messages", "agent.max_cost_usd=1")...)
	_, err := models.Choose(settings, nil)
	expect.Equal(t, "no price", errors.Is(err, guard.ErrNoPrice), true)
}

func TestWithoutSecrets(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "an address", models.WithoutSecrets("https://me:word@one.invalid/v1?key=word"), "https://one.invalid/v1")
	expect.Equal(t, "no address", models.WithoutSecrets("://me:word@"), "its base_url")
}
