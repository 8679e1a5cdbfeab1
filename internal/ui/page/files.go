package page

import (
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/ui/page/diff"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

const (
	// treeAtOnce is the most files whose tree comes with the page.
	treeAtOnce = 200
	// largestPicture is in bytes.
	largestPicture = 32 << 20
)

// A comparison is which diff of a session is shown, and how. Its parts carry it in their addresses, so they all show the same version.
type comparison struct {
	Session string
	session.Span
	// Step is the number of a checkpoint whose change is shown. Since shows the changes since the last review.
	Step  string
	Since bool
	Split bool
	// ReadOnly takes no comments.
	ReadOnly bool
}

// readComparison reads a comparison from an address, and lists its files.
func readComparison(r *http.Request, review *session.Review) (c comparison, files []session.FileChange, err error) {
	c = comparison{Session: review.Session, Span: review.Work, Step: r.FormValue("step"), Split: isSplit(r)}
	c.Since = c.Step == "" && r.Form.Has("since")
	c.ReadOnly = c.Step != "" || r.Form.Has("readonly")
	var reviewed *sentReview
	if c.Step != "" {
		number, notNumber := strconv.Atoi(c.Step)
		if notNumber != nil {
			return c, nil, errNoSuchPage
		}
		c.Span, err = review.Step(number)
	} else if c.Since {
		if reviewed, err = lastSent(review); err == nil {
			c.From = reviewed.Work.To
		}
	}
	if r.Form.Has("to") {
		c.Span = session.Span{From: r.FormValue("from"), To: r.FormValue("to")}
	}
	if err == nil {
		files, err = review.Files(r.Context(), c.Span)
	}
	if err == nil && reviewed != nil && reviewed.Work.From != review.Work.From {
		files, err = withoutUpstream(r, review, files, reviewed.Work)
	}
	return c, files, err
}

// isSplit takes the address's word, or else the choice that the script has remembered.
func isSplit(r *http.Request) bool {
	remembered, err := r.Cookie("view")
	return r.FormValue("view") == "split" || !r.Form.Has("view") && err == nil && remembered.Value == "split"
}

// withoutUpstream leaves out the files that only an update has changed.
func withoutUpstream(r *http.Request, review *session.Review, files []session.FileChange, reviewed session.Span) ([]session.FileChange, error) {
	isWork := map[string]bool{}
	for _, span := range []session.Span{reviewed, review.Work} {
		work, err := review.Files(r.Context(), span)
		if err != nil {
			return nil, err
		}
		for _, file := range work {
			isWork[file.OldPath] = true
			isWork[file.Path] = true
		}
	}
	return slices.DeleteFunc(files, func(file session.FileChange) bool { return !isWork[file.Path] && !isWork[file.OldPath] }), nil
}

// A diffPart is some files of a comparison.
type diffPart struct {
	comparison
	link  func(string, ...any) string
	Files []diff.File
	// Next is the anchor of the first file after these, and Remaining counts the files from there on.
	Next      string
	Remaining int
	// Show is empty, or says that the one file is unfolded or whole.
	Show     string
	comments []comment
	flags    []session.ReviewFlag
}

func (c comparison) viewName() string {
	if c.Split {
		return "split"
	}
	return "unified"
}

// Part returns the address of another part of the same comparison, such as its "diff" or its "tree".
func (p diffPart) Part(name string, parameters ...any) string {
	own := []any{"from", p.From, "to", p.To, "step", p.Step, "since", p.Since, "view", p.viewName(), "readonly", p.ReadOnly}
	return p.link("s/"+p.Session+"/"+name, append(own, parameters...)...)
}

// Page returns the address of the comparison's own page.
func (p diffPart) Page(parameters ...any) string {
	return p.link("s/"+p.Session+"/files", append([]any{"step", p.Step, "since", p.Since}, parameters...)...)
}

// Flags returns the review flags on a file.
func (p diffPart) Flags(file diff.File) []session.ReviewFlag {
	return slices.DeleteFunc(slices.Clone(p.flags), func(flag session.ReviewFlag) bool { return flag.Path != file.Path && flag.Path != file.OldPath })
}

// CommentsAfter returns the comments that end on a file's line with an old or a new number.
func (p diffPart) CommentsAfter(file diff.File, oldLine, newLine *diff.Line) (found []comment) {
	for _, c := range p.comments {
		onOld := oldLine != nil && c.Blob == file.Old.ID && c.Path == file.OldPath && c.Last == oldLine.Old
		onNew := newLine != nil && c.Blob == file.New.ID && c.Path == file.Path && c.Last == newLine.New
		if onOld || onNew {
			found = append(found, c)
		}
	}
	return found
}

// readPart reads the files from the one that the address names. With the parameter show, it reads that file alone.
func (s *server) readPart(r *http.Request, review *session.Review, c comparison, files []session.FileChange) (part diffPart, err error) {
	part = diffPart{comparison: c, link: s.renderer.link, Show: r.FormValue("show"), flags: review.ReviewFlags}
	if len(files) == 0 {
		return part, nil
	}
	files = files[indexOfFile(files, r.FormValue("file")):]
	limits := diff.Among
	if own, single := map[string]diff.Limits{"plain": diff.Among, "unfolded": diff.Unfolded, "whole": diff.Whole}[part.Show]; single {
		limits = own
		files = files[:1]
	}
	if part.Files, err = diff.Read(r.Context(), review, s.Highlighter, c.Span, files, limits); err != nil {
		return part, err
	}
	if part.Remaining = len(files) - len(part.Files); part.Remaining > 0 {
		part.Next = diff.Anchor(files[len(part.Files)].Path)
	}
	stored, err := readNotes(review)
	if !c.ReadOnly {
		part.comments = stored.Comments
	}
	return part, err
}

// indexOfFile finds a file by its anchor. A file that is not there, as in an old bookmark, stands for the first.
func indexOfFile(files []session.FileChange, anchor string) int {
	if anchor == "" {
		return 0
	}
	return max(0, slices.IndexFunc(files, func(file session.FileChange) bool { return diff.Anchor(file.Path) == anchor }))
}

type filesTab struct {
	diffPart
	// Total counts the comparison's files, of which Skipped come before this page's. A Renamed file counts as two in the session's totals.
	Total, Skipped, Renamed int
	Tree                    []*diff.Node
	Missing                 view.Rows
}

func (s *server) files(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	tab := filesTab{diffPart: diffPart{comparison: comparison{Session: review.Session}, link: s.renderer.link}}
	if review.NoFiles != nil {
		tab.Missing = errorRows(review.NoFiles)
	}
	if review.NoFiles != nil || isRefresh(r) { // a diff never changes under its reader
		return s.showSession(w, r, review, "files", tab)
	}
	c, files, err := readComparison(r, review)
	if err != nil {
		return err
	}
	if tab.diffPart, err = s.readPart(r, review, c, files); err != nil {
		return err
	}
	tab.Total = len(files)
	tab.Skipped = indexOfFile(files, r.FormValue("file"))
	for _, file := range files {
		if file.OldPath != file.Path {
			tab.Renamed++
		}
	}
	if len(files) <= treeAtOnce {
		tab.Tree = diff.Tree(files)
	}
	return s.showSession(w, r, review, "files", tab)
}

func (s *server) diffPart(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	c, files, err := readComparison(r, review)
	if err != nil {
		return err
	}
	part, err := s.readPart(r, review, c, files)
	if err != nil {
		return err
	}
	return s.renderer.page(w, http.StatusOK, "diff", part)
}

func (s *server) treePart(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	c, files, err := readComparison(r, review)
	if err != nil {
		return err
	}
	return s.renderer.page(w, http.StatusOK, "tree", pair(diffPart{comparison: c, link: s.renderer.link}, diff.Tree(files)))
}

// picture serves a version of a file as the kind of picture that its name says. Opened by itself, an SVG can neither run nor load anything.
func (s *server) picture(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	mediaType := diff.PictureTypes[r.FormValue("as")]
	content, err := review.Content(r.PathValue("blob"), largestPicture)
	if mediaType == "" || err != nil {
		return errNoSuchPage
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	_, _ = io.WriteString(w, content) //nolint:gosec // its type and its policy keep it a picture
	return nil
}
