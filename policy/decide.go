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
	return r.decide(read(request, place), place)
}

func (r Rules) decide(s subject, place Place) Decision {
	if ruinous := s.with(func(kind effect.Kind) bool { return kind == effect.Ruin }); len(ruinous) > 0 {
		return Decision{Deny, s.explain(ruinous) + "; no setting allows that", byPolicy}
	}
	if rule, ok := s.forbiddenBy(r.Deny); ok {
		return Decision{Deny, fmt.Sprintf("it matches %q in approvals.deny", rule), "approvals.deny"}
	}
	d := r.consider(s, place)
	if d.Verdict == Ask && r.Mode == "off" {
		return Decision{Allow, d.Reason + ", but approvals.mode is off", "approvals.mode"}
	}
	return d
}

// consider decides what nothing has denied.
func (r Rules) consider(s subject, place Place) Decision {
	if rule, ok := s.forbiddenBy(r.Ask); ok {
		return Decision{Ask, fmt.Sprintf("it matches %q in approvals.ask", rule), "approvals.ask"}
	}
	if len(s.tools) > 0 && r.Confirm[s.tools[0]] != "" {
		return Decision{Ask, r.Confirm[s.tools[0]] + " is on", r.Confirm[s.tools[0]]}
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

func (r Rules) trusts(place Place) bool { return place.Confined && r.Mode != "manual" }

// risky returns the commands with effects that the place does not hold in.
func (r Rules) risky(s subject, place Place) []effect.Command {
	return s.with(func(kind effect.Kind) bool {
		return s.external != nil || !r.trusts(place) || place.OpenNetwork && kind == effect.Remote || place.SharedLoopback && kind == effect.Service
	})
}

func (r Rules) unexcused(s subject, commands []effect.Command) []effect.Command {
	return slices.DeleteFunc(slices.Clone(commands), func(c effect.Command) bool { return s.allowedBy(r.Allow, c) })
}

// Narrow returns the globs for [Rules.Allow] that would let a request run and
// nothing else. There are none if its words alone do not say what it does, or
// if no such rule would stop the asking.
func (r Rules) Narrow(request Request, place Place) (rules []string) {
	s := read(request, place)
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
