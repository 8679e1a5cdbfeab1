package view

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

const (
	maxFilesShown = 20
	maxFlagsShown = 40
)

// changes accounts for a session's work: what has changed, what deserves a review, and what is left out.
func changes(info session.Info, width int) (rows Rows) {
	switch {
	case info.RemoteFolder != "":
		rows.addf(" any changes are in %s on the SSH host", display.Inert(info.RemoteFolder))
	case len(info.ChangedFiles) == 0:
		rows.addf(" no files changed")
	default:
		rows = fileTable(info.ChangedFiles, maxFilesShown, width)
		rows = append(rows, append(total(info), Plain.Text(placeOfWork(info))))
		rows = append(rows, fileList("a merge also commits the uncommitted changes that it began with:", info.BeganWith, width)...)
	}
	return slices.Concat(rows, reviewFlags(info, width), leftOut(info, width))
}

func placeOfWork(info session.Info) string {
	switch {
	case info.Branch != nil:
		return ", on " + *info.Branch
	case info.Worktree != nil:
		return ", in " + display.Inert(*info.Worktree)
	}
	return ""
}

// longText returns a path or a reason on one line. The line may wrap a few times before it is cut.
func longText(text string, width int) string { return display.OneLine(text, 4*width) }

// fileTable lists files with their changed lines, up to a limit.
func fileTable(files []session.ChangedFile, limit, width int) (rows Rows) {
	files, more := first(files, limit)
	nameWidth := 0
	for _, file := range files {
		if length := utf8.RuneCountInString(longText(file.Path, width)); length <= width-20 {
			nameWidth = max(nameWidth, length)
		}
	}
	for _, file := range files {
		lines := lineCounts(file.Insertions, file.Deletions)
		if file.Insertions+file.Deletions == 0 { // the file is binary or empty, or only its mode has changed
			lines = Rowf("%s", file.Status)
		}
		if file.Source != "" {
			lines = append(lines, Faint.Textf(" (%s)", file.Source))
		}
		rows = append(rows, append(Rowf(" %s %-*s | ", statusLetter(file), nameWidth, longText(file.Path, width)), lines...))
	}
	rows.addMore(3, more, "")
	return rows
}

// fileList lists the names of files under a heading. Without files it is empty.
func fileList(heading string, files []session.ChangedFile, width int) (rows Rows) {
	if len(files) == 0 {
		return nil
	}
	rows.addf(" %s", heading)
	files, more := first(files, maxFilesShown)
	for _, file := range files {
		rows.addf("   %s %s", statusLetter(file), longText(file.Path, width))
	}
	rows.addMore(3, more, "")
	return rows
}

func statusLetter(file session.ChangedFile) string { return strings.ToUpper(file.Status[:1]) }

func total(info session.Info) Row {
	return append(Rowf(" %s changed, ", plural(len(info.ChangedFiles), "file")), lineCounts(info.Insertions, info.Deletions)...)
}

func lineCounts(insertions, deletions int) Row {
	return Row{Good.Textf("+%d", insertions), Plain.Text(" "), Bad.Textf("-%d", deletions)}
}

// reviewFlags shortens a long list by leaving out the flags whose reason it has already shown.
func reviewFlags(info session.Info, width int) (rows Rows) {
	reasonsShown := map[string]bool{}
	for i, flag := range info.ReviewFlags {
		if i < maxFlagsShown || !reasonsShown[flag.Reason] && len(reasonsShown) < 2*maxFlagsShown {
			reasonsShown[flag.Reason] = true
			rows.add(Plain.Text(" "), Warning.Text("review"), Plain.Textf(" %s: %s", longText(flag.Path, width), display.Inert(flag.Reason)))
		}
	}
	rows.addMore(3, len(info.ReviewFlags)-len(rows), " to review, which `berth show --json "+info.Session+"` lists")
	return rows
}

// leftOut names the work that the session's branch does not have.
func leftOut(info session.Info, width int) (rows Rows) {
	items, more := first(info.LeftOut, maxFilesShown)
	for _, item := range items {
		rows = append(rows, leftOutItem("left out", item, width))
		if item.Copy != "" {
			rows.add(Plain.Text("   "), Faint.Text("kept in "+display.Inert(item.Copy)))
		}
	}
	rows.addMore(3, more, " left out, which `berth show --json "+info.Session+"` lists")
	return rows
}

func leftOutItem(label string, item session.LeftOut, width int) Row {
	name := longText(item.Path, width)
	if item.Session != "" {
		name += ", of " + item.Session
	}
	return Row{Plain.Text(" "), Warning.Text(label), Plain.Textf(" %s: %s", name, longText(item.Reason, width))}
}
