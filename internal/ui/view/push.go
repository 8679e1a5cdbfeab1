package view

import (
	"slices"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// Pushed reports a push and its pull request. It names every commit that is not the session's, however many there are.
func Pushed(pushed session.Pushed, width int) (rows Rows) {
	place := display.Inert(pushed.RemoteBranch + " on " + pushed.Remote)
	switch {
	case pushed.Commit == "":
		rows.addf("%s changed nothing, so there is nothing to push", pushed.Session)
		return append(rows, leftOut(pushed.Info, width)...)
	case pushed.Changed:
		rows.add(Plain.Text("pushed "), Strong.Text(pushed.Session), Plain.Text(" to "+place))
		rows = slices.Concat(rows, fileTable(pushed.ChangedFiles, maxFilesShown, width), Rows{total(pushed.Info)})
	default:
		rows.addf("%s already has the work of %s", place, pushed.Session)
	}
	if pushed.Rewritten {
		rows.addf(" it replaces the commits of the session's earlier push")
	}
	if len(pushed.Others) > 0 {
		rows.addf(" these commits are not the session's, and have come along:")
	}
	for _, commit := range pushed.Others {
		rows.addf("   %.8s %s", commit.ID, display.OneLine(commit.Subject, width-12))
	}
	return slices.Concat(rows, reviewFlags(withAllowedFlags(pushed), width), leftOut(pushed.Info, width), pullRequest(pushed))
}

// withAllowedFlags returns the session with the flags that the push has overruled, in the place of its own flags on those paths.
func withAllowedFlags(pushed session.Pushed) session.Info {
	info := pushed.Info
	info.ReviewFlags = slices.Clone(pushed.Allowed)
	for _, flag := range pushed.ReviewFlags {
		if !slices.ContainsFunc(pushed.Allowed, func(allowed session.ReviewFlag) bool { return allowed.Path == flag.Path }) {
			info.ReviewFlags = append(info.ReviewFlags, flag)
		}
	}
	return info
}

func pullRequest(pushed session.Pushed) (rows Rows) {
	if pushed.NoPullRequest != "" {
		rows.addf("%s", display.Inert(pushed.NoPullRequest))
	}
	pull := pushed.PullRequest
	if pull == nil {
		return rows
	}
	verb, noun := "updated", "pull request"
	if pull.Opened {
		verb = "opened"
	}
	if pull.Draft {
		noun = "draft pull request"
	}
	rows.addf("%s %s #%d, into %s", verb, noun, pull.Number, display.Inert(pull.Base+" of "+pull.Repository))
	rows.add(Accent.Text(display.Inert(pull.URL)))
	return rows
}
