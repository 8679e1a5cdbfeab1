// Package setup takes a new user from nothing to a model that has answered: it asks for a provider, a key and a
// model, and tries them with the settings as they would be once saved.
package setup

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session/providers"
)

const (
	// tries bounds how often one question is asked.
	tries = 3
	// shownModels is the length of the menu of models. Any other model can be typed.
	shownModels = 15
)

// usual are the providers that the menu offers even without a key.
var usual = []string{"openrouter", "anthropic", "openai", "gemini"}

// A Wizard asks the questions.
type Wizard struct {
	Options config.Options
	// Provider and Model, if set, are the answers to those questions. Provider may be an address.
	Provider, Model string

	Ask  func(ctx context.Context, question string, secret bool) (string, error)
	Show func(...view.Row)
	// Busy says what is taking time.
	Busy func(string)

	choice config.ModelChoice
	// suggested is the model that comes first in the menu, if any.
	suggested string
}

// Run returns a choice whose model has answered. It saves nothing.
func (w *Wizard) Run(ctx context.Context) (config.ModelChoice, error) {
	for _, step := range []func(context.Context) error{w.chooseProvider, w.completeProvider, w.chooseModel, w.try} {
		if err := step(ctx); err != nil {
			return w.choice, err
		}
	}
	return w.choice, nil
}

func (w *Wizard) ask(ctx context.Context, question string, secret bool) (string, error) {
	answer, err := w.Ask(ctx, question, secret)
	return strings.TrimSpace(answer), err
}

func (w *Wizard) chooseProvider(ctx context.Context) error {
	settings, err := config.Load(w.Options)
	if err != nil {
		return err
	}
	if w.Provider != "" {
		return w.takeProvider(ctx, settings, w.Provider)
	}
	w.Busy("looking for keys and local servers")
	all, err := providers.List(ctx, settings, "")
	if err != nil {
		return err
	}
	ready := slices.DeleteFunc(slices.Clone(all), func(p providers.Provider) bool { return !p.Ready })
	others := slices.DeleteFunc(all, func(p providers.Provider) bool { return p.Ready || !slices.Contains(usual, p.Name) })
	menu := slices.Concat(ready, others)
	w.Show(view.ProviderMenu(menu)...)
	for attempt := 1; ; attempt++ {
		answer, err := w.ask(ctx, "Provider (a number, any provider's name, or a server's address) [1]:", false)
		if err != nil {
			return err
		}
		if i, picked := pick(answer, len(menu)); picked {
			answer = menu[i].Name
		}
		if err = w.takeProvider(ctx, settings, answer); err == nil || attempt == tries {
			return err
		}
		w.Show(view.Error(err)...)
	}
}

// pick reads an answer as a place in a menu. No answer is the first place.
func pick(answer string, length int) (index int, picked bool) {
	n, err := strconv.Atoi(cmp.Or(answer, "1"))
	return n - 1, err == nil && 1 <= n && n <= length
}

// takeProvider begins the choice with the provider of that name. An address becomes a provider of the user's own,
// so that no key of another server is sent there.
func (w *Wizard) takeProvider(ctx context.Context, settings *config.Config, answer string) error {
	if address := asAddress(answer); address != nil {
		w.choice.Provider = provider.Slug(strings.NewReplacer(":", "-", ".", "-", "[", "", "]", "").Replace(address.Host))
		w.choice.BaseURL = address.String()
		return nil
	}
	found, err := providers.List(ctx, settings, answer)
	if err == nil {
		w.choice.Provider = found[0].Name
		w.suggested = found[0].Suggested
	}
	return err
}

// asAddress returns the address that an answer stands for, or nil. A server without a path has its API under /v1.
func asAddress(answer string) *url.URL {
	if !strings.Contains(answer, "://") {
		if _, port, _ := strings.Cut(answer, ":"); port == "" || port[0] < '0' || port[0] > '9' {
			return nil
		}
		answer = "http://" + answer
	}
	address, err := url.Parse(answer)
	if err != nil || address.Host == "" {
		return nil
	}
	address.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/chat/completions"), "/v1")
	return address
}

// completeProvider asks for the address and the key, where the provider lacks them.
func (w *Wizard) completeProvider(ctx context.Context) error {
	p, err := w.describe(ctx)
	if err != nil {
		return err
	}
	needsKey := p.KeyVariable != ""
	if p.BaseURL == "" {
		if w.choice.BaseURL, err = w.ask(ctx, "The address of your resource at "+p.Name+":", false); err != nil {
			return err
		}
		if p, err = w.describe(ctx); err != nil {
			return err
		}
	}
	if needsKey && !p.Ready || p.KeyRefused {
		return w.askKey(ctx)
	}
	return nil
}

// describe returns the chosen provider as it would be once all that the user has said so far is saved.
func (w *Wizard) describe(ctx context.Context) (providers.Provider, error) {
	w.Busy("asking " + w.choice.Provider + " for its models")
	settings, err := w.choice.Preview(w.Options)
	if err != nil {
		return providers.Provider{}, err
	}
	found, err := providers.List(ctx, settings, w.choice.Provider)
	if err != nil {
		return providers.Provider{}, err
	}
	return found[0], nil
}

func (w *Wizard) askKey(ctx context.Context) (err error) {
	if w.choice.Key, err = w.ask(ctx, "The API key for "+w.choice.Provider+" (not shown):", true); err == nil && w.choice.Key == "" {
		return hint.Errorf("%s needs a key", w.choice.Provider).Hint("get one from the provider, and run `berth setup` again")
	}
	return err
}

func (w *Wizard) chooseModel(ctx context.Context) error {
	if w.choice.Model = w.Model; w.Model != "" {
		return nil
	}
	p, err := w.describe(ctx)
	if err != nil {
		return err
	}
	if p.Error != "" {
		w.Show(view.Note(p.Error))
	}
	menu := p.Models
	if w.suggested != "" {
		suggested := providers.Model{Name: w.suggested}
		if i := slices.IndexFunc(menu, func(m providers.Model) bool { return m.Name == w.suggested }); i >= 0 {
			suggested = menu[i]
			menu = slices.Delete(menu, i, i+1)
		}
		menu = slices.Insert(menu, 0, suggested)
	}
	w.Show(view.ModelMenu(menu[:min(len(menu), shownModels)])...)
	if more := len(menu) - shownModels; more > 0 {
		w.Show(view.Rowf("     and %d more, which `berth models --provider %s` lists", more, display.Inert(p.Name)))
	}
	question := "Model (a number or a name) [1]:"
	if len(menu) == 0 {
		question = "The model's name:"
	}
	if w.choice.Model, err = w.ask(ctx, question, false); err != nil {
		return err
	}
	if i, picked := pick(w.choice.Model, min(len(menu), shownModels)); picked {
		w.choice.Model = menu[i].Name
	}
	if w.choice.Model == "" {
		return hint.Errorf("no model was named").Hint("check that the server runs and has a model, and run `berth setup` again")
	}
	return nil
}

// try asks the model for a word. After a refusal it asks the user for another key or model, whichever was refused.
func (w *Wizard) try(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		w.Busy("trying " + w.choice.Model)
		settings, err := w.choice.Preview(w.Options)
		if err != nil {
			return err
		}
		warnings, err := providers.Try(ctx, settings)
		if err == nil {
			for _, warning := range warnings {
				w.Show(view.Note(warning))
			}
			return nil
		}
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || attempt == tries || failure.Retryable() || failure.Kind != model.BadKey && w.Model != "" {
			return hint.For(err).Hint("nothing was saved")
		}
		w.Show(view.Note(failure.Message))
		if failure.Kind == model.BadKey {
			err = w.askKey(ctx)
		} else {
			err = w.chooseModel(ctx)
		}
		if err != nil {
			return err
		}
	}
}
