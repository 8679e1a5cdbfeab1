package page

import (
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

const (
	// firstSessions is how many of the newest sessions a board shows at once. Its script then asks for all of them.
	firstSessions = 30
	// groupRows is how many sessions a group lists, unless it is the only group.
	groupRows = 50
)

// A group is the sessions that need the same from the user.
type group struct {
	Key, Name, Advice string
	Sessions          []session.Info
	// Total counts the sessions that are not listed too.
	Total int
}

// groups are in the order of the board.
var groups = []group{
	{Key: "approve", Name: "Waiting for you", Advice: "Approve or deny their requests."},
	{Key: "mend", Name: "Stuck", Advice: "They have failed, stopped or met a conflict."},
	{Key: "review", Name: "To review", Advice: "They have flags, or no check has passed."},
	{Key: "merge", Name: "Ready to merge", Advice: "They have passed their check."},
	{Key: "working", Name: "Working"},
	{Key: "done", Name: "Done"},
}

func groupOf(info session.Info) string {
	switch info.Status {
	case session.StatusWaiting, session.StatusRunning:
		if info.WaitingFor == "approval" {
			return "approve"
		}
		return "working"
	case session.StatusFailed, session.StatusStopped, session.StatusConflict:
		return "mend"
	case session.StatusReady, session.StatusUnchecked:
		if info.Status == session.StatusReady && len(info.ReviewFlags) == 0 {
			return "merge"
		}
		return "review"
	default:
		return "done"
	}
}

// A filter chooses the sessions of a board. All is for those of every repository.
type filter struct {
	Query, Status, Group string
	Flagged, All         bool
}

// Narrows reports whether the filter may leave a session out.
func (f filter) Narrows() bool { return f != filter{All: f.All} }

// admits wants each word of the query in the session's id, task, answer, branch or changed paths.
func (f filter) admits(info session.Info) bool {
	if f.Status != "" && f.Status != string(info.Status) || f.Group != "" && f.Group != groupOf(info) || f.Flagged && len(info.ReviewFlags) == 0 {
		return false
	}
	texts := []string{info.Session, info.Title, info.Answer, info.Checkout}
	for _, file := range info.ChangedFiles {
		texts = append(texts, file.Path)
	}
	for word := range strings.FieldsSeq(strings.ToLower(f.Query)) {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return true
}

type boardPage struct {
	Filter   filter
	Statuses []session.WorkStatus
	Groups   []group
	Requests []request
	// Partial says that older sessions are yet to be read.
	Partial bool
}

// A request waits for the user's answer.
type request struct {
	session.Request
	Rows view.Rows
}

func (s *server) board(w http.ResponseWriter, r *http.Request) error {
	f := filter{Query: r.FormValue("q"), Status: r.FormValue("status"), Group: r.FormValue("group"), Flagged: r.Form.Has("flagged"), All: r.Form.Has("all")}
	limit := firstSessions + 1
	if f.Narrows() || isRefresh(r) || r.Form.Has("complete") {
		limit = 0
	}
	infos, err := s.Client.List(r.Context(), f.All, limit)
	if err != nil {
		return err
	}
	page := boardPage{Filter: f, Statuses: session.WorkStatuses(), Partial: limit > 0 && len(infos) == limit}
	infos = slices.DeleteFunc(infos, func(info session.Info) bool { return !f.admits(info) })
	page.Groups = inGroups(infos, f.Group != "")
	if page.Requests, err = s.requestsOf(r, infos...); err != nil {
		return err
	}
	return s.show(w, r, "board", "Sessions", page)
}

// inGroups returns the groups that have sessions.
func inGroups(infos []session.Info, whole bool) []group {
	filled := slices.Clone(groups)
	for _, info := range infos {
		key := groupOf(info)
		g := &filled[slices.IndexFunc(filled, func(g group) bool { return g.Key == key })]
		g.Total++
		if whole || g.Total <= groupRows {
			g.Sessions = append(g.Sessions, info)
		}
	}
	return slices.DeleteFunc(filled, func(g group) bool { return g.Total == 0 })
}

// requestsOf returns the requests of some sessions and of their descendants.
func (s *server) requestsOf(r *http.Request, infos ...session.Info) (requests []request, err error) {
	waiting, err := s.Client.Approvals(r.Context())
	for _, asked := range waiting {
		if slices.ContainsFunc(infos, func(info session.Info) bool {
			return info.Session == asked.Session || slices.Contains(asked.Above, info.Session)
		}) {
			requests = append(requests, request{asked, view.Request(asked, width)})
		}
	}
	return requests, err
}

// Mergeable reports whether a session has work that a merge could take.
func (boardPage) Mergeable(info session.Info) bool { return isMergeable(info) }

func isMergeable(info session.Info) bool {
	hasBranch := info.Branch != nil || info.State == session.Crashed // which gets its branch in the merge
	return isAtRest(info) && info.Status != session.StatusMerged && hasBranch && len(info.ChangedFiles) > 0
}

// isLive reports whether a turn is running in a session.
func isLive(info session.Info) bool {
	return info.State == session.Running || info.State == session.Waiting
}

// isAtRest reports whether a session exists and no turn is running in it.
func isAtRest(info session.Info) bool {
	return !isLive(info) && info.State != session.Discarded
}
