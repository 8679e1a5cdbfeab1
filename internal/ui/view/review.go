package view

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// A Brief has the few words on each fact that a list of sessions shows. A fact that does not apply is empty.
type Brief struct {
	// Detail is what the status alone does not say, such as what the session waits for.
	Detail                          string
	Files, Flags, Behind, Cost, Age string
	// Check is passed or failed. Spending has the turns and tokens of the session and its children.
	Check, Spending string
}

// NewBrief words a session for a list.
func NewBrief(info session.Info) Brief {
	counted := func(n int, noun string) string {
		if n == 0 {
			return ""
		}
		return plural(n, noun)
	}
	b := Brief{Files: counted(len(info.ChangedFiles), "file"), Flags: counted(len(info.ReviewFlags), "flag"), Age: age(info.Created) + " ago"}
	if detail := state(info); detail != string(info.State) || info.State == session.Crashed {
		b.Detail = detail
	}
	if info.Behind > 0 {
		b.Behind = plural(info.Behind, "commit") + " behind"
	}
	if info.Verify != nil {
		b.Check = checkWord(info)
	}
	turns, usage := totalUsage(info)
	if turns > 0 {
		b.Spending = spending(turns, usage)
	}
	if usage.Cost != nil {
		b.Cost = fmt.Sprintf("$%.2f", *usage.Cost)
	}
	return b
}

// Ending says how a session's last turn has ended, with its error. It is empty for a session that is running or has crashed.
func Ending(info session.Info) (rows Rows) {
	if info.StopReason == nil {
		return nil
	}
	rows = append(rows, headline(info))
	if info.Error != "" {
		rows.add(Bad.Text(display.Inert(info.Error)))
	}
	return rows
}

// CheckOutcome says what is known of the check for the session's files as they are now.
func CheckOutcome(info session.Info) Rows { return lastCheck(info) }

// Omissions lists what a reader of the diff would miss: what was denied, left out or saved elsewhere, what a merge brings along, and the notices.
func Omissions(info session.Info, width int) Rows {
	return slices.Concat(
		fileList("a merge also commits the uncommitted changes that it began with:", info.BeganWith, width),
		leftOut(info, width), unmergedWork(info, width), denials(info, width), Saved(info), unheard(info, width), Notices(info))
}

// Count returns a number with its noun, as in "2 files".
func Count(n int, noun string) string { return plural(n, noun) }

// Fields returns a session's facts. Each row has a name, and then its value.
func Fields(info session.Info) Rows { return sessionFields(info) }
