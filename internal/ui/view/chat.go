package view

import (
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// ChatKeys tells a person how to work a chat.
const ChatKeys = "/help lists the commands. Ctrl-C stops a step, and Ctrl-D leaves."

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

// StatusLine sums up a chat: its model, its backend, how full the context window is, its cost and its changed files.
func StatusLine(status session.Status, changedFiles int) string {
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

// TurnStopped says why the work on a chat's message has stopped early.
func TurnStopped(reason agent.StopReason) Row {
	ending := endings[reason]
	return Row{ending.Style.Text("the turn " + ending.Text), Faint.Text("; the session goes on")}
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
