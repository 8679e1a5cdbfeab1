package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session"
)

// These tell a person how to work a chat: one without the line editor, one with it, and a folded paste.
const (
	PlainChatKeys = "/help lists the commands. Ctrl-C stops a step, and Ctrl-D leaves."
	ChatKeys      = "/help lists the commands. @ names a file, Esc stops a step, and Ctrl-D leaves."
	FoldKeys      = "the paste is sent whole; Backspace deletes it, and Tab unfolds it"
)

// Greeting returns the Markdown that opens a chat. It says where the model works.
func Greeting(status session.Status) string {
	where := "It works on a copy until you /merge."
	if status.InPlace {
		where = "It works in this folder itself."
	} else if status.NoRepository {
		where = "This folder is in no git repository, so it works apart from your files."
	}
	if status.Session != "" {
		where = "This goes on with " + status.Session + ". " + where
	}
	return fmt.Sprintf("**Berth** with `%s` on `%s`. %s", display.Inert(status.Model), status.Backend, where)
}

// StatusLine returns a chat's last row: its mode, if it is in one, and then a text such as [ChatStatus].
func StatusLine(mode, text string, width int) Row {
	if mode == "" {
		return Remark(display.OneLine(text, width))
	}
	mode = display.Cut(mode, width-6)
	return Row{Warning.Text(mode), Faint.Text(" · " + display.OneLine(text, width-len(mode)-3))}
}

// ChatStatus sums up a chat: its model, its backend, how full the context window is, its cost and its changed files.
func ChatStatus(status session.Status, changedFiles int) string {
	cost := "cost unknown"
	if status.Usage.Cost != nil {
		cost = fmt.Sprintf("$%.4f", *status.Usage.Cost)
	} else if status.Usage.Input == 0 {
		cost = "$0"
	}
	name := status.Model[strings.LastIndexByte(status.Model, '/')+1:]
	window := fmt.Sprintf("%s/%s (%d%%)", shortNumber(status.Tokens), shortNumber(status.Window), 100*status.Tokens/max(status.Window, 1))
	line := fmt.Sprintf("%s · %s · %s · %s", display.OneLine(name, 24), status.Backend, window, cost)
	if changedFiles > 0 {
		line += " · " + plural(changedFiles, "file")
	}
	return line
}

// Question returns a question of the chat's own, which the user answers with an ordinary line.
func Question(text string) Rows { return Rows{{}, {Warning.Text(text)}} }

// TurnStopped says why the work on a chat's message has stopped early.
func TurnStopped(reason agent.StopReason) Row {
	ending := endings[reason]
	return Row{ending.Style.Text("the turn " + ending.Text), Faint.Text("; the session goes on")}
}

// AfterMessage says where the work is and what is wrong with it, for a front end without a status line. It is empty if there is nothing to say.
func AfterMessage(info session.Info, width int) (rows Rows) {
	if reason := *info.StopReason; reason != agent.Completed {
		rows = append(rows, TurnStopped(reason))
	}
	if len(info.ChangedFiles) > 0 && info.State != session.Merged && !info.InPlace {
		rows = append(rows, append(total(info), Plain.Text(placeOfWork(info)+"; /merge brings that into your checkout")))
	}
	return slices.Concat(rows, reviewFlags(info, width), leftOut(info, width))
}

// Usage reports the tokens and the cost of a chat.
func Usage(info session.Info, status session.Status) (rows Rows) {
	turns, usage := totalUsage(info)
	rows.addf("%s", spending(turns, usage))
	rows.addf("the conversation takes %d of %d tokens", status.Tokens, status.Window)
	if usage.Cost == nil {
		rows.add(Faint.Text("the provider reports no cost; with model.price, Berth works it out"))
	}
	return rows
}

// ChatSummary closes a chat, as [Summary] closes a run. The session must have a stop reason.
func ChatSummary(info session.Info, width int) Rows {
	return append(outcome(info, width), Next(append(reviewCommands(info), "berth chat -r "+info.Session)...)...)
}

// BackgroundSummary closes a session that a chat has started in the background. The session must have a stop reason.
func BackgroundSummary(info session.Info, width int) Rows {
	rows := outcome(info, width)
	if info.Verify == nil {
		rows.add(Plain.Text(" "), Faint.Text("no check was run"))
	}
	return append(rows, Next(nextCommands(info)...)...)
}

// Choices returns as many of Tab's choices as fit on a row. Of paths in one folder, it gives only the last names.
func Choices(choices []string, width int) Row {
	folder := choices[0][:strings.LastIndexByte(strings.TrimSuffix(choices[0], "/"), '/')+1]
	elsewhere := func(choice string) bool { return !strings.HasPrefix(choice, folder) }
	if folder == "/" || len(choices) == 1 || slices.ContainsFunc(choices, elsewhere) {
		folder = ""
	}
	var names []string
	for _, choice := range choices {
		names = append(names, strings.TrimPrefix(choice, folder))
	}
	return Remark(display.OneLine(strings.Join(names, "  "), width))
}

// Said returns a message of the user's as it stays on the screen.
func Said(text string) Rows {
	return Rows{{}, {Accent.Text(">"), Plain.Text(" "), Strong.Text(strings.ReplaceAll(display.Inert(text), "\n", "\n  "))}}
}

// FirstLines returns the beginning of a long text that is only recalled, and a remark that counts the other lines. For a short text the remark is nil.
func FirstLines(text string, most, width int) (shown string, remark Rows) {
	lines, more := first(strings.Split(strings.TrimSpace(text), "\n"), most)
	for i, line := range lines {
		lines[i] = display.Cut(line, most*width)
	}
	if more > 0 {
		remark.add(Faint.Textf("  ... and %d more lines", more))
	}
	return strings.Join(lines, "\n"), remark
}

// gutter stands before each row of a command's output.
const gutter = "  │ "

func outputLine(line string) string {
	return display.Inert(strings.ReplaceAll(strings.TrimRight(line, " \t\n"), "\t", "    "))
}

// Tail returns the lines of a running command's output as they stand below the command, each cut to one row.
func Tail(output string, width int) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, gutter+display.Cut(outputLine(line), width-1-display.Width(gutter)))
	}
	return lines
}

// FailedOutput returns the last lines of a command that has failed. For any other result it is empty.
func FailedOutput(result agent.ToolResult, width int) (rows Rows) {
	const mostLines, mostRowsOfLine = 10, 3
	effect := tools.EffectOf(result.Tool)
	// The cause is the command's status, which follows its output.
	end := strings.LastIndex(result.Output, "\n"+result.Cause)
	if !result.Failed || end < 0 || effect != policy.RunsCommand && effect != policy.SendsInput {
		return nil
	}
	lines := slices.Collect(strings.Lines(strings.Trim(result.Output[:end], "\n")))
	if earlier := len(lines) - mostLines; earlier > 0 {
		lines = append([]string{"..."}, lines[earlier:]...)
	}
	room := width - 1 - display.Width(gutter)
	for _, line := range lines { // the end of an error's line may matter, so the line wraps
		for _, part := range display.Wrap(display.Cut(outputLine(line), mostRowsOfLine*room), room) {
			rows.add(Faint.Text(gutter + part))
		}
	}
	return rows
}

func attached(e agent.Attached, width int) Row {
	if e.Content == "" {
		return Labelled(Warning.Text("not attached:"), longText(e.Path+": "+e.Problem, width))
	}
	return Row{Accent.Text("+"), Plain.Text(" attached " + longText(e.Path, width)), Faint.Textf(" (%s)", e.Content)}
}

// Synced reports what a sync has brought into a session.
func Synced(synced session.Synced, width int) (rows Rows) {
	if !synced.Changed {
		return Rows{Remark("the session has all of your checkout already")}
	}
	var parts []string
	if synced.Commits > 0 {
		parts = append(parts, plural(synced.Commits, "new commit"))
	}
	if synced.Uncommitted {
		parts = append(parts, "your uncommitted changes")
	}
	rows.addf("synced %s", cmp.Or(strings.Join(parts, " and "), "your checkout"))
	rows = append(rows, fileTable(synced.Files, maxFilesShown, width)...)
	rows = append(rows, fileList("your checkout has this work of the session's, so it now counts as yours:", synced.Ceded, width)...)
	if synced.Uncommitted {
		return append(rows, Remark("/diff and /merge leave your own changes out; /undo takes the sync back"))
	}
	return append(rows, Remark("/undo takes the sync back"))
}

// SessionChoices lists sessions with a number before each, from 1.
func SessionChoices(infos []session.Info, width int) Rows {
	var cells [][]string
	for i, info := range infos {
		cells = append(cells, []string{fmt.Sprintf("%2d", i+1), info.Session, age(info.Created), string(info.State), plural(len(info.ChangedFiles), "file"), ""})
	}
	rows := table(cells)
	for i, row := range rows {
		title := display.OneLine(infos[i].Title, max(10, width-1-display.Width(row[0].Text)))
		rows[i] = append(rows[i], Strong.Text(title))
	}
	return rows
}
