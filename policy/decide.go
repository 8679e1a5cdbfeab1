package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect"
)

const byPolicy = "policy"

// Decide judges a request by what it would do in a place.
func (r Rules) Decide(request Request, place Place) Decision {
	return r.decide(analyse(request, place), place)
}

func (r Rules) decide(s subject, place Place) Decision {
	if ruinous := s.with(func(kind effect.Kind) bool { return kind == effect.Ruin }); len(ruinous) > 0 {
		return Decision{Deny, s.explain(ruinous) + "; no setting allows that", byPolicy}
	}
	if rule, ok := s.forbiddenBy(r.Deny); ok {
		return Decision{Deny, fmt.Sprintf("it matches %q in approvals.deny", rule), "approvals.deny"}
	}
	d := r.consider(s, place)
	if d.Verdict == Ask && r.Mode == Off {
		return Decision{Allow, d.Reason + ", but approvals.mode is off", "approvals.mode"}
	}
	return d
}

// consider chooses between asking and allowing, for a request that nothing has denied.
func (r Rules) consider(s subject, place Place) Decision {
	if rule, ok := s.forbiddenBy(r.Ask); ok {
		return Decision{Ask, fmt.Sprintf("it matches %q in approvals.ask", rule), "approvals.ask"}
	}
	if setting := r.Confirm[s.effect]; setting != "" {
		return Decision{Ask, setting + " is on", setting}
	}
	if unread := s.with(func(kind effect.Kind) bool { return kind == effect.Unread }); len(unread) > 0 && len(r.Deny)+len(r.Ask) > 0 {
		return Decision{Ask, s.explain(unread) + ", so your rules cannot be checked", byPolicy}
	}
	risky := r.risky(s, place)
	switch open := r.unexcused(s, risky); {
	case len(open) > 0:
		return Decision{Ask, s.explain(open), byPolicy}
	case len(risky) > 0:
		return Decision{Allow, s.explain(risky) + ", but command_allowlist names it", "command_allowlist"}
	case s.external != nil:
		return Decision{Verdict: Allow, Reason: "its server marks it read-only"}
	case r.trusts(place):
		return Decision{Verdict: Allow, Reason: "it runs confined"}
	}
	return Decision{Verdict: Allow, Reason: "it shows no effect beyond the workspace"}
}

// trusts reports whether the sandbox is relied on to contain what a command does to files.
func (r Rules) trusts(place Place) bool { return place.Confined && r.Mode != Manual }

// risky returns the commands whose effects the sandbox would not contain.
func (r Rules) risky(s subject, place Place) []effect.Command {
	return s.with(func(kind effect.Kind) bool {
		return s.external != nil || !r.trusts(place) || place.OpenNetwork && kind == effect.Remote || place.SharedLoopback && kind == effect.Service
	})
}

// unexcused returns the commands that command_allowlist does not name.
func (r Rules) unexcused(s subject, commands []effect.Command) []effect.Command {
	return slices.DeleteFunc(slices.Clone(commands), func(c effect.Command) bool { return s.allowedBy(r.Allow, c) })
}

// Narrow returns the globs for [Rules.Allow] that would allow this request and nothing else. It returns none
// if the request's words alone do not say what it does, or if the policy would still ask.
func (r Rules) Narrow(request Request, place Place) (rules []string) {
	s := analyse(request, place)
	if d := r.decide(s, place); d.Verdict != Ask || d.By != byPolicy {
		return nil
	}
	for _, c := range r.unexcused(s, r.risky(s, place)) {
		// In a settings file, ${ would name a variable.
		if !c.Fixed || strings.Contains(c.Text, "${") {
			return nil
		}
		if rule := literalGlob(c.Text); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}
