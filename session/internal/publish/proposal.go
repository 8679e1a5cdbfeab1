package publish

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/forge"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree/push"
)

// The most bytes that are quoted of the answer, and of any other text. Together they stay below the 65,536 characters that GitHub takes.
const (
	longestAnswer = 16_000
	longestText   = 5_000
)

// propose words a pull request that has the given commits. Only Berth's own words are Markdown. All others are masked and quoted.
func propose(request Request, pushed Result, commits []push.Commit) (forge.Proposal, error) {
	r, mask := request.Session.Record(), request.Book.Mask.Text
	first, latest, err := tasksOf(request, r)
	if err != nil {
		return forge.Proposal{}, err
	}
	var parts []string
	section := func(heading, text string, limit int) {
		if strings.TrimSpace(text) != "" {
			parts = append(parts, "### "+heading, forge.Quote(mask(text), limit))
		}
	}
	section("Task", cmp.Or(first, r.Title), longestText)
	if latest != first {
		section("Latest task", latest, longestText)
	}
	section("The model's answer", r.Answer, longestAnswer)
	parts = append(parts, "### Check", checkSentence(r, pushed.Plan.Tree))
	if len(r.Check.Lines) > 0 {
		parts = append(parts, forge.Quote(mask(strings.Join(r.Check.Lines, "\n")), longestText))
	}
	if flags := flagLines(r.Flags, pushed.Allowed); flags != "" {
		section("Review flags", flags, longestText)
	} else {
		parts = append(parts, "### Review flags", "None.")
	}
	section("Commits that are not the session's", commitLines(othersAmong(commits)), longestText)
	parts = append(parts, fmt.Sprintf("From the Berth session `%s`.", r.ID))
	title := summary.Title(mask(titleOf(cmp.Or(first, r.Title), commits)))
	return forge.Proposal{Title: cmp.Or(title, pushed.Branch), Body: strings.Join(parts, "\n\n"), Draft: request.Draft}, nil
}

// tasksOf returns the first and the latest message that the user has written, without the files and notes that Berth has added to them.
func tasksOf(request Request, r store.Session) (first, latest string, err error) {
	err = request.Book.Conversation(r, func(message model.Message) {
		if message.Role == model.User && message.Origin == "" {
			latest, _, _ = strings.Cut(message.Text, attach.Preface)
			first = cmp.Or(first, latest)
		}
	}, func(compress.State) {})
	return first, latest, err
}

// titleOf returns the subject of the session's commit if there is only one, and otherwise the task.
func titleOf(task string, commits []push.Commit) string {
	own := slices.DeleteFunc(slices.Clone(commits), func(c push.Commit) bool { return !c.Own })
	if len(own) == 1 {
		return own[0].Subject
	}
	return task
}

// checkSentence says what is known of the check for the tree that has been pushed.
func checkSentence(r store.Session, tree string) string {
	switch {
	case r.Passed() && r.PassedTree != "" && r.PassedTree != tree:
		return "The check has passed on other files than these."
	case r.Passed():
		return "The check has passed."
	case r.Verified != nil:
		return "**The check has failed.**"
	case len(r.Check.Lines) > 0:
		return "The check has not run on these files."
	}
	return "The session has no check."
}

// flagLines lists the flags that the user has overruled, and then the session's flags on other paths.
func flagLines(all, allowed []store.Flag) string {
	var lines strings.Builder
	listed := map[string]bool{}
	for _, flag := range allowed {
		listed[flag.Path] = true
		fmt.Fprintf(&lines, "%s: %s\n", flag.Path, flag.Reason)
	}
	for _, flag := range all {
		if !listed[flag.Path] {
			fmt.Fprintf(&lines, "%s: %s\n", flag.Path, flag.Reason)
		}
	}
	return lines.String()
}

func commitLines(commits []push.Commit) string {
	var lines strings.Builder
	for _, commit := range commits {
		fmt.Fprintf(&lines, "%.8s %s\n", commit.ID, commit.Subject)
	}
	return lines.String()
}
