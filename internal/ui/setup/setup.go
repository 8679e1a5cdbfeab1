// Package setup takes a new user from nothing to a model that has answered: it asks for a provider, a key and a
// model, tries them, and only then saves them.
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
	"github.com/berth/berth/session"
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
	Options session.Options
	// Provider and Model, if set, are the answers to those questions. Provider may be an address.
	Provider, Model string

	Ask  func(ctx context.Context, question string, secret bool) (string, error)
	Show func(...view.Row)
	// Busy says what is taking time.
	Busy func(string)
}

// Run returns the choice that it has saved, and the file that holds it.
func (w *Wizard) Run(ctx context.Context) (choice config.ModelChoice, file string, err error) {
	offered, err := w.chooseProvider(ctx, &choice)
	if err != nil {
		return choice, "", err
	}
	if err := w.completeProvider(ctx, &choice, offered); err != nil {
		return choice, "", err
	}
	if err := w.chooseModel(ctx, &choice); err != nil {
		return choice, "", err
	}
	if err := w.try(ctx, &choice); err != nil {
		return choice, "", err
	}
	file, err = config.SaveModel(config.Options{File: w.Options.ConfigFile, Dir: w.Options.Dir}, choice)
	return choice, file, err
}

// with returns the options with a choice on top.
func (w *Wizard) with(choice *config.ModelChoice) session.Options {
	options := w.Options
	options.Set = slices.Concat(options.Set, choice.Flags())
	return options
}

func (w *Wizard) ask(ctx context.Context, question string, secret bool) (string, error) {
	answer, err := w.Ask(ctx, question, secret)
	return strings.TrimSpace(answer), err
}

func (w *Wizard) chooseProvider(ctx context.Context, choice *config.ModelChoice) (session.Provider, error) {
	if w.Provider != "" {
		return w.findProvider(ctx, choice, w.Provider)
	}
	w.Busy("looking for keys and local servers")
	menu, err := session.Providers(ctx, w.Options, "")
	if err != nil {
		return session.Provider{}, err
	}
	ready := slices.DeleteFunc(slices.Clone(menu), func(p session.Provider) bool { return !p.Ready })
	menu = append(ready, slices.DeleteFunc(menu, func(p session.Provider) bool { return p.Ready || !slices.Contains(usual, p.Name) })...)
	w.Show(view.ProviderMenu(menu)...)
	for range tries {
		var answer string
		if answer, err = w.ask(ctx, "Provider (a number, any provider's name, or a server's address) [1]:", false); err != nil {
			break
		}
		if i, picked := pick(answer, len(menu)); picked {
			answer = menu[i].Name
		}
		var found session.Provider
		if found, err = w.findProvider(ctx, choice, answer); err == nil {
			return found, nil
		}
		w.Show(view.Error(err)...)
	}
	return session.Provider{}, err
}

// pick reads an answer as a place in a menu. No answer is the first place.
func pick(answer string, length int) (index int, picked bool) {
	n, err := strconv.Atoi(cmp.Or(answer, "1"))
	return n - 1, err == nil && 1 <= n && n <= length
}

// findProvider begins a choice with the provider of that name. An address becomes a provider of the user's own,
// so that no key of another server is sent there.
func (w *Wizard) findProvider(ctx context.Context, choice *config.ModelChoice, name string) (session.Provider, error) {
	*choice = config.ModelChoice{}
	if address := asAddress(name); address != nil {
		name = provider.Slug(strings.NewReplacer(":", "-", ".", "-", "[", "", "]", "").Replace(address.Host))
		*choice = config.ModelChoice{Provider: name, BaseURL: address.String()}
	}
	found, err := session.Providers(ctx, w.with(choice), name)
	if err != nil {
		return session.Provider{}, err
	}
	p := found[0]
	choice.Provider = p.Name
	choice.KeyVariable = p.KeyVariable
	choice.Unchanged = p.Current && choice.BaseURL == ""
	return p, nil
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
func (w *Wizard) completeProvider(ctx context.Context, choice *config.ModelChoice, p session.Provider) (err error) {
	if p.BaseURL == "" {
		if choice.BaseURL, err = w.ask(ctx, "The address of your resource at "+p.Name+":", false); err != nil {
			return err
		}
		if p, err = w.describe(ctx, choice); err != nil {
			return err
		}
	}
	if p.KeyVariable != "" && !p.Ready || p.KeyRefused {
		return w.askKey(ctx, choice)
	}
	return nil
}

// describe returns the chosen provider as it is with all that the user has said so far.
func (w *Wizard) describe(ctx context.Context, choice *config.ModelChoice) (session.Provider, error) {
	w.Busy("asking " + choice.Provider + " for its models")
	found, err := session.Providers(ctx, w.with(choice), choice.Provider)
	if err != nil {
		return session.Provider{}, err
	}
	return found[0], nil
}

func (w *Wizard) askKey(ctx context.Context, choice *config.ModelChoice) (err error) {
	if choice.Key, err = w.ask(ctx, "The API key for "+choice.Provider+" (not shown):", true); err == nil && choice.Key == "" {
		return hint.Errorf("%s needs a key", choice.Provider).Hint("get one from the provider, and run `berth setup` again")
	}
	return err
}

func (w *Wizard) chooseModel(ctx context.Context, choice *config.ModelChoice) error {
	if choice.Model = w.Model; w.Model != "" {
		return nil
	}
	p, err := w.describe(ctx, choice)
	if err != nil {
		return err
	}
	if p.Error != "" {
		w.Show(view.Note(p.Error))
	}
	menu := p.Models
	if p.Suggested != "" {
		suggested := session.Model{Name: p.Suggested}
		if i := slices.IndexFunc(menu, func(m session.Model) bool { return m.Name == p.Suggested }); i >= 0 {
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
	if choice.Model, err = w.ask(ctx, question, false); err != nil {
		return err
	}
	if i, picked := pick(choice.Model, min(len(menu), shownModels)); picked {
		choice.Model = menu[i].Name
	}
	if choice.Model == "" {
		return hint.Errorf("no model was named").Hint("check that the server runs and has a model, and run `berth setup` again")
	}
	return nil
}

// try asks the model for a word. After a refusal it asks the user for another key or model, whichever was refused.
func (w *Wizard) try(ctx context.Context, choice *config.ModelChoice) error {
	for attempt := 1; ; attempt++ {
		w.Busy("trying " + choice.Model)
		warnings, err := session.TryModel(ctx, w.with(choice))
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
			err = w.askKey(ctx, choice)
		} else {
			err = w.chooseModel(ctx, choice)
		}
		if err != nil {
			return err
		}
	}
}
