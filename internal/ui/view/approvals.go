package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session"
)

// Request returns all that a person needs to decide about a request. Every row of the
// command is behind a bar, so that no part of it can pass for Berth's own words.
// The reason comes after the command, where a long command cannot push it out of sight.
func Request(r session.Request, width int) (rows Rows) {
	for line := range strings.SplitSeq(r.Command, "\n") {
		bar := "│ "
		for _, part := range display.Wrap(display.Exact(line), width-4) {
			rows.add(Plain.Text("  "), Faint.Text(bar), Strong.Text(part))
			bar = "┆ "
		}
	}
	field := func(name, text string) { rows = append(rows, Labelled(Faint.Textf("%-7s", name), display.Exact(text))) }
	if len(rows) > 10 {
		field("size:", fmt.Sprintf("%d rows above; read them all", len(rows)))
	}
	field("where:", r.Where)
	field("why:", r.Reason)
	for _, rule := range r.Always {
		field("always:", fmt.Sprintf("adds to %s: %s", r.Setting, rule))
	}
	return rows
}

// Requests lists the requests that wait, each with the commands that answer it.
func Requests(requests []session.Request, width int) (rows Rows) {
	for _, r := range requests {
		rows.add(Strong.Text("request "+r.ID), Plain.Textf(" of %s, %s ago", r.Session, age(r.Created)))
		rows = append(rows, Request(r, width)...)
		rows.add(Faint.Text("next:  "), Plain.Textf(" berth approve %s, or berth deny %[1]s", r.ID))
		rows.add()
	}
	return rows
}

// Queued announces a request that waits for an answer from another command.
func Queued(e agent.ApprovalRequested) Rows {
	return Rows{
		Labelled(Warning.Text("waiting for approval:"), display.OneLine(e.Command, 100)+": "+display.OneLine(e.Reason, 400)),
		Rowf("  `berth approvals` shows it; then `berth approve %s` or `berth deny %[1]s`", e.ID),
	}
}

// Answered confirms the answer to a request.
func Answered(r session.Request, answer session.Answer, width int) Row {
	verb := "denied"
	if answer.Allow {
		verb = "approved"
	}
	return Row{Plain.Text(verb + " for "), Strong.Text(r.Session), Plain.Text(": " + display.OneLine(r.Command, width-30))}
}

var verdictStyles = map[policy.Verdict]Style{policy.Allow: Good, policy.Ask: Warning, policy.Deny: Bad}

// Verdict returns what the policy would decide about a command, and why.
func Verdict(d policy.Decision) Row {
	return Row{verdictStyles[d.Verdict].Text(string(d.Verdict)), Plain.Text(": " + display.Exact(d.Reason))}
}

func decision(e agent.Approval) Row {
	label := Warning.Text("allowed:")
	if e.Decision == policy.Deny {
		label = Bad.Text("denied:")
	}
	what := Plain.Textf(" %s: %s ", display.OneLine(e.Command, 100), display.OneLine(e.Reason, 400))
	return Row{label, what, Faint.Textf("(%s)", strings.TrimSpace(fmt.Sprintf("%s %s", e.By, e.Scope)))}
}

// denials lists what the policy did not let a session or its descendants run.
func denials(info session.Info, width int) (rows Rows) {
	const indent = "        "
	all := slices.Clone(info.Denied)
	for queue := info.Children; len(queue) > 0; queue = slices.Concat(queue[1:], queue[0].Children) {
		for _, d := range queue[0].Denied {
			d.Reason = "for " + queue[0].Session + ", " + d.Reason
			all = append(all, d)
		}
	}
	shown, more := first(all, 10)
	for _, d := range shown {
		rows.add(Bad.Text("denied:"), Plain.Text(" "+display.OneLine(d.Command, width-len(indent))))
		rows.add(Plain.Text(indent), Faint.Text(display.OneLine(d.Reason, 400)))
	}
	rows.addMore(len(indent), more, "; `berth show --json "+info.Session+"` has them")
	if slices.ContainsFunc(all, func(d session.Denial) bool { return d.Unattended }) {
		rows.add(Plain.Text(indent), Faint.Text("with approvals.unattended: queue, such a request waits for `berth approve`"))
	}
	return rows
}
