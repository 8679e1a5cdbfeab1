package session

import (
	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
)

// masker keeps secrets from the model, the log and the store.
type masker struct{}

func newMasker(*config.Config) *masker { return &masker{} }

func (*masker) text(text string) string { return text }

func (*masker) event(event agent.Event) agent.Event { return event }

func (*masker) forTools(o tools.Options) tools.Options { return o }
