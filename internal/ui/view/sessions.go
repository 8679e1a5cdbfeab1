package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// narrow is the width below which the table of sessions leaves out the columns that others all but repeat.
const narrow = 110

// needsUpdate marks a session whose merge has failed its check.
const needsUpdate = " (needs update)"

// SessionTable lists sessions, each with its unmerged descendants below it. Without sessions it is empty.
func SessionTable(infos []session.Info, withCheckout bool, width int) Rows {
	if len(infos) == 0 {
		return nil
	}
	const checkoutColumn, stateColumn, filesColumn = 1, 3, 4
	cells := [][]string{{"SESSION", "CHECKOUT", "STATUS", "STATE", "FILES", "LINES", "COST", "FLAGS", "BEHIND", "AGE", "TASK"}}
	for _, info := range infos {
		cells = append(cells, sessionCells("", info, width))
		for _, child := range unmerged(info) {
			cells = append(cells, sessionCells("  ", child, width))
		}
	}
	for i, row := range cells {
		if width < narrow {
			row = slices.Delete(row, stateColumn, filesColumn+1)
		}
		if !withCheckout {
			row = slices.Delete(row, checkoutColumn, checkoutColumn+1)
		}
		cells[i] = row
	}
	rows := table(cells)
	const shortestTask = 20
	taskAt := display.Width(rows[0][0].Text) - len("TASK")
	for _, row := range rows {
		row[0].Text = display.Cut(row[0].Text, max(width-1, taskAt+shortestTask))
	}
	return rows
}

// SessionBoard is [SessionTable] for a live view, whose last rows may not fit into the window. It begins with
// a count of each status. The sessions at work come first, and those that wait for a slot last.
func SessionBoard(infos []session.Info, withCheckout bool, width int) Rows {
	rank := func(info session.Info) int {
		switch {
		case info.IsQueued():
			return 2
		case info.State == session.Running, info.State == session.Waiting:
			return 0
		}
		return 1
	}
	sorted := slices.Clone(infos)
	slices.SortStableFunc(sorted, func(a, b session.Info) int { return cmp.Compare(rank(a), rank(b)) })
	return append(Rows{statusCounts(infos)}, SessionTable(sorted, withCheckout, width)...)
}

func statusCounts(infos []session.Info) Row {
	counts := map[session.WorkStatus]int{}
	for _, info := range infos {
		counts[info.Status]++
	}
	var parts []string
	for _, status := range session.WorkStatuses() {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return Rowf("%s", strings.Join(parts, ", "))
}

func sessionCells(indent string, info session.Info, width int) []string {
	status := string(info.Status)
	if width < narrow && info.State == session.Waiting {
		status = state(info)
	} else if width < narrow && info.MergeFailure != "" {
		status += needsUpdate
	}
	files, lines := strconv.Itoa(len(info.ChangedFiles)), fmt.Sprintf("+%d -%d", info.Insertions, info.Deletions)
	if len(info.ChangedFiles) == 0 {
		lines = "-"
	}
	if info.State == session.Crashed || info.StopReason == nil && info.Parent != "" { // whose files are counted when a turn ends
		files = "-"
		lines = "-"
	}
	cost := "-"
	if _, usage := totalUsage(info); usage.Cost != nil {
		cost = fmt.Sprintf("$%.2f", *usage.Cost)
	}
	return []string{
		indent + info.Session, display.OneLine(info.Checkout, 60), status, state(info), files, lines, cost,
		countOrDash(len(info.ReviewFlags)), countOrDash(info.Behind), age(info.Created), display.OneLine(info.Title, width),
	}
}

func countOrDash(count int) string {
	if count == 0 {
		return "-"
	}
	return strconv.Itoa(count)
}

// state returns a session's state, with the stop reason if the session has finished without completing, or with what it waits for unless that is a person.
func state(info session.Info) string {
	if info.State == session.Finished && *info.StopReason != agent.Completed {
		return fmt.Sprintf("%s (%s)", info.State, *info.StopReason)
	}
	if info.MergeFailure != "" {
		return string(info.State) + needsUpdate
	}
	if info.WaitingFor != "" && info.WaitingFor != "approval" {
		return fmt.Sprintf("%s (%s)", info.State, info.WaitingFor)
	}
	return string(info.State)
}

// Session describes a session in full, with its children, its checkpoints and its last answer.
func Session(info session.Info, width int) Rows {
	rows := slices.Concat(sessionFields(info), Rows{{}}, changes(info, width), lastCheck(info), Saved(info), denials(info, width), unheard(info, width), Notices(info))
	if len(info.Children) > 0 {
		rows = append(rows, Row{}, Remark("children"))
		rows = append(rows, table(childCells(info, 0, width))...)
	}
	if len(info.Checkpoints) > 0 {
		rows = append(rows, Row{}, Remark("checkpoints"))
	}
	for _, c := range info.Checkpoints {
		rows.addf(" %s", checkpoint(c))
	}
	if info.Answer != "" {
		rows = append(rows, Row{}, Answer(info))
	}
	return rows
}

// Answer returns the model's last answer as plain text.
func Answer(info session.Info) Row {
	return Rowf("%s", strings.TrimRight(display.Inert(info.Answer), "\n"))
}

func sessionFields(info session.Info) (rows Rows) {
	field := func(name string, value *string) {
		if value != nil && *value != "" {
			rows = append(rows, Labelled(Faint.Textf("%-9s", name), display.Inert(*value)))
		}
	}
	field("session", &info.Session)
	field("task", &info.Title)
	field("status", new(string(info.Status)))
	field("state", new(state(info)))
	field("parent", &info.Parent)
	field("pipeline", &info.Pipeline)
	field("detail", info.StopDetail)
	field("started", new(info.Created.Local().Format(time.DateTime)))
	field("checkout", &info.Checkout)
	if info.Host != "" {
		field("detached to", &info.Host)
	}
	field("sandbox", new(fmt.Sprintf("%s, %s, network %s", info.Backend, confinement(info.Confined), info.Network)))
	if info.Agent != "" && info.Agent != "berth" {
		field("agent", &info.Agent)
	}
	if info.Model != "" {
		field("model", new(info.Model+", "+spending(info.Turns, info.Usage)))
	}
	field("branch", info.Branch)
	field("worktree", info.Worktree)
	field("commits", new(fmt.Sprintf("%.12s..%.12s", info.Base, cmp.Or(info.Head, info.Base))))
	if info.Behind > 0 {
		field("behind", new(plural(info.Behind, "commit")+" of your branch"))
	}
	for _, path := range info.Conflicts {
		field("conflict", new(display.OneLine(path, 200)))
	}
	return rows
}

var checkStyles = map[session.CheckStatus]Style{session.CheckOK: Good, session.CheckWarn: Warning, session.CheckFail: Bad}

// Diagnosis lists the findings of `berth doctor`.
func Diagnosis(checks []session.Check) (rows Rows) {
	for _, c := range checks {
		detail := strings.ReplaceAll(display.Inert(c.Detail), "\n", "\n"+strings.Repeat(" ", 17))
		rows.add(checkStyles[c.Status].Textf("%-4s", c.Status), Plain.Textf(" %-11s %s", c.Name, detail))
	}
	return rows
}
