package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

func isAttempt(info session.Info) bool { return info.Role == session.RoleAttempt }

// attemptTable compares the attempts of a run, with the winner first. It is empty for a run without attempts.
func attemptTable(info session.Info, width int) Rows {
	attempts := slices.DeleteFunc(slices.Clone(info.Children), func(child session.Info) bool { return !isAttempt(child) })
	if len(attempts) == 0 {
		return nil
	}
	if isAttempt(info) { // the winner has the other attempts as its children
		attempts = slices.Insert(attempts, 0, info)
	}
	cells := [][]string{{}, {"ATTEMPT", "CHECK", "DIFF", "TOKENS", "TIME", "ANSWER"}}
	for _, a := range attempts {
		answer := cmp.Or(a.Answer, a.Error)
		if a.StopReason == nil || *a.StopReason != agent.Completed && *a.StopReason != agent.VerifyFailed {
			answer = state(a) + " " + answer
		}
		_, usage := totalUsage(a)
		diff := fmt.Sprintf("%s, +%d -%d", plural(len(a.ChangedFiles), "file"), a.Insertions, a.Deletions)
		cells = append(cells, []string{
			a.Session, checkWord(a), diff, strconv.Itoa(usage.Input + usage.Output), fmt.Sprintf("%.1fs", a.Seconds), display.OneLine(answer, max(16, width-64)),
		})
	}
	return table(cells)
}

// totalUsage adds up a session and the descendants that have worked for it. The rivals of an attempt do not count.
func totalUsage(info session.Info) (turns int, usage model.Usage) {
	turns, usage = info.Turns, info.Usage
	for _, child := range info.Children {
		if !isAttempt(child) || !isAttempt(info) {
			childTurns, childUsage := totalUsage(child)
			turns += childTurns
			usage = usage.Plus(childUsage)
		}
	}
	return turns, usage
}

// unmerged returns the descendants of a session that are running, or that still hold work of their own.
func unmerged(info session.Info) (descendants []session.Info) {
	for _, child := range info.Children {
		if child.State != session.Merged && child.State != session.Discarded {
			descendants = append(descendants, child)
		}
		descendants = append(descendants, unmerged(child)...)
	}
	return descendants
}

// unmergedWork names the children whose work is not on the session's own branch.
func unmergedWork(info session.Info, width int) (rows Rows) {
	children := slices.DeleteFunc(unmerged(info), func(child session.Info) bool { return isAttempt(child) || child.Branch == nil })
	children, more := first(children, 10)
	for _, child := range children {
		text := fmt.Sprintf("%s, %s: %s", child.Session, plural(len(child.ChangedFiles), "file"), child.Title)
		rows = append(rows, Labelled(Warning.Text("not merged:"), display.OneLine(text, width-13)))
	}
	rows.addMore(len("not merged: "), more, ", which `berth show "+info.Session+"` lists")
	return rows
}

// childCells returns a table's cells for the descendants of a session, indented by their depth.
func childCells(info session.Info, depth, width int) (cells [][]string) {
	for _, c := range info.Children {
		title := display.OneLine(stepPrefix(c.Step, c.Item)+c.Title, max(20, width-64))
		cells = append(cells, []string{strings.Repeat("  ", depth) + " " + c.Session, state(c), plural(len(c.ChangedFiles), "file"), "check " + checkWord(c), title})
		cells = append(cells, childCells(c, depth+1, width)...)
	}
	return cells
}
