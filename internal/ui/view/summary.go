package view

import (
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// endings has the words for each stop reason. They follow the name of a session.
var endings = map[agent.StopReason]Span{
	agent.Completed:     {Good, "completed"},
	agent.MaxTurns:      {Warning, "stopped at its limit of turns"},
	agent.GuardrailStop: {Warning, "was stopped by a guardrail"},
	agent.Budget:        {Warning, "stopped at its budget"},
	agent.Timeout:       {Warning, "timed out"},
	agent.Interrupted:   {Warning, "was interrupted"},
	agent.VerifyFailed:  {Bad, "failed its check"},
	agent.StepFailed:    {Bad, "failed"},
	agent.ProviderError: {Bad, "got no answer from the model"},
	agent.AgentError:    {Bad, "failed"},
	agent.SandboxError:  {Bad, "failed"},
}

// Summary closes a run: how it ended, what it changed, and what to type next.
// A session that is running or has crashed has no summary.
func Summary(info session.Info, width int) Rows {
	switch {
	case info.StopReason == nil:
		return nil
	case info.Role == session.RoleContest:
		return outcome(info, width)
	}
	return append(outcome(info, width), Next(nextCommands(info)...)...)
}

// outcome says how a session has ended, and what has come of it. The session must have a stop reason.
func outcome(info session.Info, width int) Rows {
	rows := append(attemptTable(info, width), Row{}, headline(info))
	if info.Role == session.RoleContest {
		rows.addf(" no attempt was picked; compare them with `berth diff ID`, and take one with `berth merge ID`")
		return append(rows, Saved(info)...)
	}
	return slices.Concat(rows, changes(info, width), lastCheck(info), unmergedWork(info, width), Saved(info), denials(info, width), unheard(info, width))
}

// InBackground says that a session has started, and needs no terminal.
func InBackground(info session.Info) Row {
	return Labelled(Strong.Text(info.Session), "runs "+Whereabouts(info))
}

// Whereabouts says where a session goes on by itself.
func Whereabouts(info session.Info) string {
	if info.Host != "" {
		return "on " + info.Host + " without this machine"
	}
	return "in the background"
}

// Told says that a message is on its way to a session's model.
func Told(info session.Info) Row {
	return Labelled(Strong.Text(info.Session), "gets the message at its next step")
}

// unheard lists the told messages that the model gets at its next step, or when the session is resumed.
func unheard(info session.Info, width int) (rows Rows) {
	for _, text := range info.Unheard {
		rows = append(rows, Labelled(Warning.Text("not heard yet:"), display.OneLine(text, width-16)))
	}
	return rows
}

func headline(info session.Info) Row {
	ending := endings[*info.StopReason]
	if CostUnknown(info) {
		ending.Text = "could not count its cost"
	}
	row := Row{Strong.Text(info.Session), Plain.Text(" "), ending}
	if ending.Style == Warning && info.StopDetail != nil {
		row = append(row, Plain.Textf(" (%s)", display.OneLine(*info.StopDetail, 40)))
	}
	if turns, usage := totalUsage(info); turns > 0 {
		row = append(row, Plain.Text(": "+spending(turns, usage)))
	}
	return row
}

func checkFailed(info session.Info) bool { return info.Verify != nil && !info.Verify.Passed }

func checkWord(info session.Info) string {
	switch {
	case info.Verify == nil:
		return "-"
	case info.Verify.Passed:
		return "passed"
	}
	return "failed"
}

func lastCheck(info session.Info) (rows Rows) {
	switch check := info.Verify; {
	case check == nil || info.Role == session.RoleContest:
	case check.Passed:
		rows.add(Plain.Text(" "), Good.Textf("it has passed its check, at attempt %d", check.Attempts))
	default:
		rows.add(Plain.Text(" "), Bad.Text("it has failed its check, "+plural(check.Attempts, "time")))
	}
	if info.MergeFailure != "" {
		rows.add(Plain.Text(" "), Bad.Text("merged with your branch, it has failed its check: "+display.OneLine(info.MergeFailure, 200)))
		rows.addf(" `berth update %s` checks it there again, and has the model mend it", info.Session)
	}
	return rows
}

// Saved lists what a session and its descendants have written to memory and skills.
// The list is never shortened, because those writes steer later sessions.
func Saved(info session.Info) (rows Rows) {
	for _, write := range info.Saved {
		rows = append(rows, saved(write))
	}
	for _, child := range info.Children {
		rows = append(rows, Saved(child)...)
	}
	return rows
}

// Notices lists a session's notices, for a user who has not seen them as they came.
func Notices(info session.Info) (rows Rows) {
	for _, notice := range info.Notices {
		rows = append(rows, Note(notice))
	}
	return rows
}

// Next lists commands that the user may want to type next.
func Next(commands ...string) (rows Rows) {
	label := "next:"
	for _, command := range commands {
		rows = append(rows, Labelled(Faint.Text(label), command))
		label = "     "
	}
	return rows
}

// reviewCommands returns the commands that show a session's changes, and keep or undo them.
func reviewCommands(info session.Info) []string {
	diff := "berth diff " + info.Session
	switch {
	case len(info.ChangedFiles) == 0:
		return nil
	case info.InPlace:
		return []string{diff, "berth undo " + info.Session}
	case info.MergeFailure != "":
		return []string{diff}
	case info.Branch != nil && info.State != session.Merged && !checkFailed(info):
		return []string{diff, "berth merge " + info.Session}
	}
	return []string{diff}
}

func nextCommands(info session.Info) []string {
	neverStarted := *info.StopReason == agent.SandboxError && len(info.ChangedFiles) == 0
	resumable := info.Pipeline != "" || info.Model != "" && !neverStarted
	if *info.StopReason != agent.Completed && resumable {
		return append(reviewCommands(info), ResumeCommand(info))
	}
	return reviewCommands(info)
}

// CostUnknown reports whether a session has stopped because it has a budget in dollars and its model has no price.
func CostUnknown(info session.Info) bool {
	neverAsked := info.Turns == 0 && info.Error == "" // other sessions have used the budget up
	return info.StopDetail != nil && *info.StopDetail == "max_cost_usd" && info.Usage.Cost == nil && !neverAsked
}

// ResumeCommand returns the command that continues a session, with any setting that must change first.
func ResumeCommand(info session.Info) string {
	command := "berth run -r " + info.Session
	if info.Pipeline != "" {
		command = "berth pipeline -r " + info.Session
	}
	switch {
	case info.StopReason == nil:
	case CostUnknown(info):
		return command + " --set model.price.input=DOLLARS --set model.price.output=DOLLARS"
	case *info.StopReason == agent.Budget && info.StopDetail != nil:
		return command + " --set agent." + *info.StopDetail + "=MORE"
	}
	return command
}
