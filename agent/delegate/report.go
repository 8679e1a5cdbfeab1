package delegate

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Report is what a parent is told of one child. All but Summary is what Berth itself has seen.
type Report struct {
	Task    int    `json:"task"`
	Session string `json:"session,omitempty"`
	// StopReason is "not_started" for a child that has no session.
	StopReason string `json:"stop_reason"`
	Error      string `json:"error,omitempty"`

	// Merged says that the parent's files now have the child's changes, and Work says what else became of them.
	Merged    bool     `json:"merged"`
	Work      string   `json:"work,omitempty"`
	Branch    string   `json:"branch,omitempty"`
	Changed   []string `json:"files_changed"`
	Conflicts []string `json:"conflicts,omitempty"`
	// LeftOut is work of the child's that no merge brings along, each with the reason.
	LeftOut []string `json:"left_out,omitempty"`
	// Check is "passed", "not run", or "FAILED" with the end of its output.
	Check  string   `json:"check"`
	Denied []string `json:"denied_commands,omitempty"`

	Summary string `json:"summary"`
}

const preface = "One line for each subagent. \"summary\" is its own claim. The rest is what Berth saw, and counts where they differ.\n"

// Text returns reports in at most about room characters, none of them left out.
// A summary also has at most longest, unless that is zero. As JSON, no summary can pass for a finding.
func Text(reports []Report, longest, room int) string {
	var b strings.Builder
	b.WriteString(preface)
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	for i, r := range reports {
		share := (room - b.Len()) / (len(reports) - i)
		r.Changed, r.Conflicts, r.Denied = few(r.Changed, share/4), few(r.Conflicts, share/4), few(r.Denied, share/8)
		r.LeftOut = few(r.LeftOut, share/8)
		r.Check, r.Error = Cut(r.Check, max(share/4, 80)), Cut(r.Error, max(share/8, 200))
		summary := r.Summary
		r.Summary = ""
		facts, _ := json.Marshal(r) // it has only strings and numbers
		left := max((share-len(facts))*9/10, 80)
		if longest > 0 {
			left = min(left, longest)
		}
		r.Summary = Cut(summary, left)
		_ = encoder.Encode(r)
	}
	return strings.TrimSpace(b.String())
}

// few returns the first items, and at least one.
func few(items []string, room int) []string {
	kept := []string{}
	for i, item := range items {
		if room -= len(item) + 3; room < 0 && i > 0 {
			return append(kept, fmt.Sprintf("and %d more", len(items)-i))
		}
		kept = append(kept, Cut(item, 500))
	}
	return kept
}

// Cut keeps a text's beginning and its end, in at most so many characters.
func Cut(text string, most int) string {
	const mark = " [... cut ...] "
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	if most <= 2*len(mark) {
		return string(runes[:most])
	}
	tail := (most - len(mark)) / 3
	return string(runes[:most-len(mark)-tail]) + mark + string(runes[len(runes)-tail:])
}
