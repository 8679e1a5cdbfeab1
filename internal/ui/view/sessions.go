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

// SessionTable lists sessions, each with its unmerged descendants below it. Without sessions it is empty.
func SessionTable(infos []session.Info, withCheckout bool, width int) Rows {
	if len(infos) == 0 {
		return nil
	}
	cells := [][]string{{"SESSION", "CHECKOUT", "STATE", "FILES", "AGE", "TASK"}}
	for _, info := range infos {
		cells = append(cells, sessionCells("", info, width))
		for _, child := range unmerged(info) {
			cells = append(cells, sessionCells("  ", child, width))
		}
	}
	if !withCheckout {
		for i, row := range cells {
			cells[i] = slices.Delete(row, 1, 2)
		}
	}
	return table(cells)
}

func sessionCells(indent string, info session.Info, width int) []string {
	files := strconv.Itoa(len(info.ChangedFiles))
	if info.StopReason == nil { // the files are counted when the session stops
		files = "-"
	}
	return []string{indent + info.Session, display.OneLine(info.Checkout, 60), state(info), files, age(info.Created), display.OneLine(info.Title, max(20, width-56))}
}

// state returns a session's state, with the stop reason if the session has finished without completing, or with what it waits for unless that is a person.
func state(info session.Info) string {
	if info.State == session.Finished && *info.StopReason != agent.Completed {
		return fmt.Sprintf("%s (%s)", info.State, *info.StopReason)
	}
	if info.WaitingFor == "model" {
		return "waiting (model)"
	}
	return string(info.State)
}

// Session describes a session in full, with its children, its checkpoints and its last answer.
func Session(info session.Info, width int) Rows {
	rows := slices.Concat(sessionFields(info), Rows{{}}, changes(info, width), lastCheck(info), Saved(info), denials(info, width), Notices(info))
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
	field("state", new(state(info)))
	field("parent", &info.Parent)
	field("pipeline", &info.Pipeline)
	field("detail", info.StopDetail)
	field("started", new(info.Created.Local().Format(time.DateTime)))
	field("checkout", &info.Checkout)
	field("sandbox", new(fmt.Sprintf("%s, %s, network %s", info.Backend, confinement(info.Confined), info.Network)))
	if info.Model != "" {
		field("model", new(info.Model+", "+spending(info.Turns, info.Usage)))
	}
	field("branch", info.Branch)
	field("worktree", info.Worktree)
	field("commits", new(fmt.Sprintf("%.12s..%.12s", info.Base, cmp.Or(info.Head, info.Base))))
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
