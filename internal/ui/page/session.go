package page

import (
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/page/graph"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// A sessionPage is what the tabs of a session have in common.
type sessionPage struct {
	*session.Review
	// Tab is overview, files or conversation. Content is that tab's own data.
	Tab      string
	Content  any
	Requests []request
	Notes    notes
	// Since says that the work has changed since the last review was sent.
	Since bool
}

func (s *server) showSession(w http.ResponseWriter, r *http.Request, review *session.Review, tab string, content any) (err error) {
	page := sessionPage{Review: review, Tab: tab, Content: content}
	if page.Requests, err = s.requestsOf(r, review.Info); err != nil {
		return err
	}
	if page.Notes, err = readNotes(review); err != nil {
		return err
	}
	page.Since = page.Notes.Sent != nil && page.Notes.Sent.Work.To != review.Work.To
	return s.show(w, r, tab, review.Session+": "+review.Title, page)
}

// Path returns the path of the session's page, or of something below it.
func (p sessionPage) Path(below string) string { return "s/" + p.Session + below }

// Live reports whether a turn is running.
func (p sessionPage) Live() bool { return isLive(p.Info) }

// HasFiles reports whether the session has files to read and to go on with.
func (p sessionPage) HasFiles() bool { return p.NoFiles == nil }

// Mergeable reports whether the session has work, and a checkout to take it.
func (p sessionPage) Mergeable() bool { return isMergeable(p.Info) && p.Target.Dir != "" }

// Discardable reports whether the session has anything to remove.
func (p sessionPage) Discardable() bool {
	return isAtRest(p.Info) && (p.HasFiles() || p.State != session.Merged)
}

// Cautions returns what must be read before a merge, apart from the flags.
func (p sessionPage) Cautions() view.Rows { return cautions(p.Info) }

func cautions(info session.Info) view.Rows {
	info.Notices, info.Denied, info.Saved, info.Children = nil, nil, nil, nil
	rows := slices.Concat(view.CheckOutcome(info), view.Omissions(info, width))
	if info.Verify == nil {
		rows = append(rows, view.Row{view.Warning.Text("no check has passed on this work")})
	}
	return rows
}

type overviewTab struct {
	Ending, Check, Omissions, Fields view.Rows
	// Files are the first few changed files, of which there are More.
	Files []session.ChangedFile
	More  int
	Graph *graph.Graph
	// Attempts has the winner first.
	Attempts []session.Info
}

func (s *server) overview(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	const mostFiles = 12
	info := review.Info
	tab := overviewTab{
		Ending: view.Ending(info), Check: view.CheckOutcome(info), Omissions: view.Omissions(info, width), Graph: graph.New(info, review.Steps),
		Files: info.ChangedFiles[:min(len(info.ChangedFiles), mostFiles)], More: max(0, len(info.ChangedFiles)-mostFiles),
		Attempts: slices.DeleteFunc(slices.Clone(info.Children), func(child session.Info) bool { return child.Role != session.RoleAttempt }),
	}
	inHeader := []string{"session", "task", "status"}
	tab.Fields = slices.DeleteFunc(view.Fields(info), func(row view.Row) bool { return slices.Contains(inHeader, strings.TrimSpace(row[0].Text)) })
	if len(tab.Attempts) > 0 && info.Role == session.RoleAttempt {
		tab.Attempts = slices.Insert(tab.Attempts, 0, info)
	}
	return s.showSession(w, r, review, "overview", tab)
}
