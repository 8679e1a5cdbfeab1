package work

import (
	"context"
	"strings"
)

// installers are the usual setup for each lockfile.
var installers = []struct{ lockfile, command string }{
	{"package-lock.json", "npm ci"},
	{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
	{"yarn.lock", "yarn install --frozen-lockfile"},
	{"bun.lock", "bun install --frozen-lockfile"},
	{"uv.lock", "uv sync --frozen"},
	{"poetry.lock", "poetry install"},
	{"Pipfile.lock", "pipenv sync --dev"},
	{"Gemfile.lock", "bundle install"},
	{"composer.lock", "composer install"},
	{"Cargo.lock", "cargo fetch --locked"},
	{"go.sum", "go mod download"},
}

// Advise tells the user what a new session lacks: their uncommitted changes, or a setup for the repository's lockfiles.
func (s *Session) Advise(ctx context.Context, origin Origin) {
	if origin == (Origin{}) && s.Repo.Dirty(ctx) {
		s.Ledger.Notify("your checkout has uncommitted changes, and the session starts without them; --dirty includes them")
	}
	r := s.Record()
	if len(r.Setup.Lines) > 0 {
		return
	}
	var commands []string
	for _, installer := range installers {
		if s.Repo.Has(r.Base, installer.lockfile) {
			commands = append(commands, installer.command)
		}
	}
	if len(commands) > 0 {
		s.Ledger.Notify("the repository has a lockfile and no setup. To install its dependencies in each new sandbox, add this line to .berth.yaml:\n" +
			"  setup: " + strings.Join(commands, " && "))
	}
}
