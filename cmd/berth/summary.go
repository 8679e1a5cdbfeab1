package main

import (
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/session"
)

var endings = map[agent.StopReason]struct{ words, style string }{
	agent.Completed:     {"completed", green},
	agent.MaxTurns:      {"stopped at its limit of turns", yellow},
	agent.GuardrailStop: {"was stopped by a guardrail", yellow},
	agent.Budget:        {"stopped at its budget", yellow},
	agent.Timeout:       {"timed out", yellow},
	agent.Interrupted:   {"was interrupted", yellow},
	agent.VerifyFailed:  {"failed its check", red},
	agent.StepFailed:    {"failed", red},
	agent.ProviderError: {"got no answer from the model", red},
	agent.SandboxError:  {"failed", red},
}

// printSummary closes a turn: how it ended, what changed, and what to type next.
// A turn that has crashed, or that another process is running, has no summary.
func printSummary(s *screen, info session.Info) {
	if info.StopReason == nil {
		return
	}
	if printEnding(s, info); info.Role != "contest" {
		printNext(s, nextCommands(info)...)
	}
}

func printEnding(s *screen, info session.Info) {
	ending := endings[*info.StopReason]
	if costUnknown(info) {
		ending.words = "could not count its cost"
	}
	attempts := attemptsOf(info)
	if len(attempts) > 0 {
		s.printf("\n")
		printAttempts(s, attempts)
	}
	s.printf("\n%s %s", s.style(bold, info.Session), s.style(ending.style, ending.words))
	if ending.style == yellow && info.StopDetail != nil {
		s.printf(" (%s)", oneLine(*info.StopDetail, 40))
	}
	if total := withSubagents(info); total.Turns > 0 {
		s.printf(": %s, %s", plural(total.Turns, "turn"), tokens(total))
	}
	s.printf("\n")
	if info.Role == "contest" {
		s.printf(" no attempt was picked; compare them with `berth diff ID`, and take one with `berth merge ID`\n")
		printSaved(s, info)
		return
	}
	printChanges(s, info)
	printCheck(s, info)
	printUnmerged(s, info)
	printSaved(s, info)
	printDenied(s, info)
}

func reviewCommands(info session.Info) (next []string) {
	if len(info.ChangedFiles) > 0 {
		next = append(next, "berth diff "+info.Session)
		if info.InPlace {
			next = append(next, "berth undo "+info.Session)
		} else if info.Branch != nil && info.State != session.Merged && checkWord(info) != "failed" {
			next = append(next, "berth merge "+info.Session)
		}
	}
	return next
}

func nextCommands(info session.Info) []string {
	next := reviewCommands(info)
	if reason := *info.StopReason; reason != agent.Completed && (info.Pipeline != "" || info.Model != "" && (reason != agent.SandboxError || len(info.ChangedFiles) > 0)) {
		next = append(next, resumeCommand(info))
	}
	return next
}

func printNext(s *screen, next ...string) {
	for i, command := range next {
		label := "     "
		if i == 0 {
			label = "next:"
		}
		s.printf("%s %s\n", s.style(dim, label), command)
	}
}

// costUnknown tells a budget in dollars that had no price to go by from one that is used up.
func costUnknown(info session.Info) bool {
	return info.StopDetail != nil && *info.StopDetail == "max_cost_usd" && info.Usage.Cost == nil
}

func resumeCommand(info session.Info) string {
	command := "berth run -r " + info.Session
	if info.Pipeline != "" {
		command = "berth pipeline -r " + info.Session
	}
	switch {
	case info.StopReason == nil:
	case costUnknown(info):
		return command + " --set model.price.input=DOLLARS --set model.price.output=DOLLARS"
	case *info.StopReason == agent.Budget && info.StopDetail != nil:
		return command + " --set agent." + *info.StopDetail + "=MORE"
	}
	return command
}

func tokens(info session.Info) string {
	cached := ""
	if info.Usage.Cached > 0 {
		cached = fmt.Sprintf(" (%d cached)", info.Usage.Cached)
	}
	text := fmt.Sprintf("%d tokens in%s, %d out", info.Usage.Input, cached, info.Usage.Output)
	if info.Usage.Cost != nil {
		text += fmt.Sprintf(", $%.4f", *info.Usage.Cost)
	}
	return text
}

// printSaved leaves out none, since they steer later sessions.
func printSaved(s *screen, info session.Info) {
	for _, saved := range info.Saved {
		s.printf("%s", savedLine(s, saved))
	}
	for _, child := range info.Children {
		printSaved(s, child)
	}
}

func savedLine(s *screen, e agent.Saved) string {
	what := strings.TrimSpace(e.Kind+" "+oneLine(e.Name, 200)) + ", " + e.Action
	line := strings.TrimSuffix(what+": "+oneLine(e.Text, 10_000), ": ")
	if e.Scope == "repository" {
		line += s.style(dim, " (for this repository only, in "+oneLine(e.Path, 1000)+")")
	}
	return fmt.Sprintf("%s %s\n", s.style(yellow, "saved:"), line)
}
