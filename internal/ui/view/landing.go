package view

import (
	"slices"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// Landed reports a merge or an apply, which the verb names. It lists every changed
// file, however many there are, and closes with the remark, if there is one.
func Landed(landed session.Landed, verb, remark string, width int) (rows Rows) {
	switch {
	case landed.Changed:
		rows.add(Plain.Text(verb+" "), Strong.Text(landed.Session))
		if files := landed.ChangedFiles; len(files) > 0 { // commits that cancel each other out change no file
			rows = slices.Concat(rows, fileTable(files, len(files), width), Rows{total(landed.Info)})
		}
		if landed.Unchecked {
			rows.add(Plain.Text(" "), Warning.Text("the result is unchecked:"), Plain.Text(" the check has passed on other files than you have now"))
		} else if landed.Checked {
			rows.add(Plain.Text(" "), Good.Text("the merged files have passed the check"))
		}
		rows = slices.Concat(rows,
			fileList("it has also committed the uncommitted changes that the session began with:", landed.BeganWith, width),
			commitList("these commits of the branch's upstream have come along:", landed.Upstream, width),
			commitList("the session began on these commits, which have not come along:", landed.LeftBehind, width),
			reviewFlags(landed.Info, width), leftOut(landed.Info, width))
		if remark == "" {
			return rows
		}
		return append(rows, Remark(remark))
	case landed.Empty:
		rows.addf("%s changed nothing, so there is nothing to bring in", landed.Session)
	default:
		rows.addf("your checkout already has the work of %s", landed.Session)
	}
	return append(rows, leftOut(landed.Info, width)...)
}

// MergeResult reports one session of a merge of several.
func MergeResult(result session.MergeResult, width int) Rows {
	if result.Err == nil {
		return append(Landed(result.Landed, "merged", "", width), FailedCheckWarning(result.Info)...)
	}
	rows := Error(result.Err)
	rows[0] = Row{Bad.Text("left out "), Strong.Text(result.Session), Plain.Text(": " + display.Inert(result.Reason))}
	return rows
}

// whyLeftOut has the words for each outcome of a session that was not merged.
var whyLeftOut = map[session.MergeOutcome]string{
	session.OutcomeConflict: "conflicts", session.OutcomeFailed: "fails its check",
	session.OutcomeFlagged: "has review flags", session.OutcomeError: "met an error",
}

// MergeSummary closes a merge of several sessions. It names those that were left out again, since their lines may have scrolled away.
func MergeSummary(results []session.MergeResult, width int) Rows {
	if len(results) == 0 {
		return Rows{Rowf("no session is ready to merge; `berth ls` has the status of each")}
	}
	var cells [][]string
	for _, result := range results {
		if result.Err != nil {
			cells = append(cells, []string{" left out " + result.Session, whyLeftOut[result.Outcome], display.OneLine(result.Title, max(20, width-52))})
		}
	}
	total := Row{Strong.Textf("merged %d of %s", len(results)-len(cells), plural(len(results), "session"))}
	return append(Rows{{}, total}, table(cells)...)
}

// FailedCheckWarning warns that work which has just landed has failed its check. For other work it is empty.
func FailedCheckWarning(info session.Info) (rows Rows) {
	if checkFailed(info) && len(info.ChangedFiles) > 0 {
		rows.add(Bad.Text("warning:"), Plain.Textf(" the work of %s has failed its check; `berth log %[1]s` shows how", info.Session))
	}
	return rows
}

// commitList lists the newest commits under a heading. Without commits it is empty.
func commitList(heading string, commits []session.Commit, width int) (rows Rows) {
	if len(commits) == 0 {
		return nil
	}
	rows.addf(" %s", heading)
	older := max(0, len(commits)-maxFilesShown)
	if older > 0 {
		rows.addf("   %s, and then", plural(older, "older commit"))
	}
	for _, commit := range commits[older:] {
		rows.addf("   %.8s %s", commit.ID, display.OneLine(commit.Subject, width-12))
	}
	return rows
}

// Updated reports an update, and the session's work on its new base.
func Updated(updated session.Updated, width int) (rows Rows) {
	if updated.Changed {
		rows.add(Plain.Text("updated "), Strong.Text(updated.Session), Plain.Textf(" onto %.12s, with %s", updated.Base, plural(updated.Commits, "new commit")))
	} else {
		rows.add(Strong.Text(updated.Session), Plain.Text(" is on your branch's tip already"))
	}
	resolved, more := first(updated.Resolved, maxFilesShown)
	for _, path := range resolved {
		rows.addf(" resolved %s", display.OneLine(path, width-10))
	}
	rows.addMore(1, more, "")
	return slices.Concat(rows, changes(updated.Info, width), lastCheck(updated.Info), Next(reviewCommands(updated.Info)...))
}

// Undone reports the checkpoint that an undo has made, and the changes that remain.
func Undone(info session.Info, width int) Rows {
	now := checkpoint(info.Checkpoints[len(info.Checkpoints)-1])
	return append(Rows{Labelled(Strong.Text(info.Session), "is now at checkpoint "+now)}, changes(info, width)...)
}

// Discarded names all that has been removed, and ends with the command that gets the work back.
func Discarded(removal session.Removal, width int) (rows Rows) {
	rows.add(Plain.Text("discarded "), Strong.Text(removal.Session))
	if !removal.InPlace {
		rows = append(rows, fileTable(removal.ChangedFiles, maxFilesShown, width)...)
	}
	for _, item := range removal.LeftOut {
		rows = append(rows, leftOutItem("gone for good", item, width))
	}
	switch {
	case removal.Recover == "":
		return rows
	case removal.Rescued != "":
		rows.addf("no repository has its work, so its files stay in %s until you delete them. This copies them here:", display.Inert(removal.Rescued))
	default:
		rows.addf("until git prunes it, this gets the work back:")
	}
	return append(rows, Rowf("  %s", display.Inert(removal.Recover)))
}

// Pruned lists the sessions that have been pruned, each with the reason.
func Pruned(removed []session.Info) (rows Rows) {
	for _, info := range removed {
		reason := "empty"
		if info.State == session.Merged {
			reason = "merged"
		}
		rows.addf("removed %s (%s)", info.Session, reason)
	}
	return rows
}
