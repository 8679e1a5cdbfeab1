package page

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/ui/launch"
	"github.com/berth/berth/internal/ui/page/diff"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session"
)

// The most lines that a comment quotes, and the most characters of each.
const (
	mostQuoted    = 40
	longestQuoted = 300
)

// addComment stores a comment on the comparison in its address. With the id of an earlier comment, it changes that comment's text.
func (s *server) addComment(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	text, id := formText(r, "text"), r.PostFormValue("comment")
	if text == "" {
		return mistake("the comment is empty", "say what is to change")
	}
	return s.editAndReturn(w, r, review, func(n *notes) error {
		if id == "" {
			added, err := readComment(r, review)
			added.Text = text
			n.Comments = append(n.Comments, added)
			return err
		}
		i := slices.IndexFunc(n.Comments, func(c comment) bool { return c.ID == id })
		if i < 0 {
			return mistake("that comment has been sent or deleted", "add your text as a new comment")
		}
		n.Comments[i].Text = text
		return nil
	})
}

// readComment finds the lines that a form names.
func readComment(r *http.Request, review *session.Review) (comment, error) {
	_, files, err := readComparison(r, review)
	if err != nil {
		return comment{}, err
	}
	errNoLines := mistake("the diff has no such lines", "reload the page, and choose them again")
	i := slices.IndexFunc(files, func(file session.FileChange) bool { return diff.Anchor(file.Path) == r.FormValue("file") })
	if i < 0 {
		return comment{}, errNoLines
	}
	c := comment{ID: strings.ToLower(rand.Text()[:10]), Path: files[i].Path, Blob: files[i].New.ID, Removed: r.PostFormValue("side") == "old"}
	if c.Removed {
		c.Path, c.Blob = files[i].OldPath, files[i].Old.ID
	}
	c.First, _ = strconv.Atoi(r.PostFormValue("first")) // no line has the number 0
	c.Last, _ = strconv.Atoi(r.PostFormValue("last"))
	content, err := review.Content(c.Blob, diff.Whole.FileBytes)
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	if err != nil || c.First < 1 || c.Last < c.First || c.Last > len(lines) {
		return comment{}, errNoLines
	}
	var quoted []string
	for _, line := range lines[c.First-1 : min(c.Last, c.First-1+mostQuoted)] {
		quoted = append(quoted, fmt.Sprintf("%.*s", longestQuoted, strings.TrimSuffix(line, "\r")))
	}
	c.Code = strings.Join(quoted, "\n")
	return c, nil
}

func (s *server) removeComment(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	return s.editAndReturn(w, r, review, func(n *notes) error {
		n.Comments = slices.DeleteFunc(n.Comments, func(c comment) bool { return c.ID == r.PostFormValue("comment") })
		return nil
	})
}

func (s *server) editAndReturn(w http.ResponseWriter, r *http.Request, review *session.Review, edit func(*notes) error) error {
	if err := editNotes(review, edit); err != nil {
		return err
	}
	if isRefresh(r) { // the script fetches what has changed
		w.WriteHeader(http.StatusNoContent)
	} else {
		http.Redirect(w, r, s.back(r).String(), http.StatusSeeOther)
	}
	return nil
}

// sendReview gives the model all comments as one message. They stay a draft until it has been stored.
func (s *server) sendReview(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	summary := formText(r, "text")
	work := session.Span{From: r.PostFormValue("base"), To: r.PostFormValue("version")}
	if _, err := review.Files(r.Context(), work); err != nil {
		return err
	}
	files, err := review.Files(r.Context(), review.Work)
	if err != nil {
		return err
	}
	isCurrent := func(c comment) bool {
		return slices.ContainsFunc(files, func(file session.FileChange) bool { return file.Old.ID == c.Blob || file.New.ID == c.Blob })
	}
	return s.do(w, r, "Send the review", func(ctx context.Context, j *job) error {
		s.sending.Lock()
		defer s.sending.Unlock()
		stored, err := readNotes(review)
		if err != nil {
			return err
		}
		if summary == "" && len(stored.Comments) == 0 {
			return mistake("the review is empty", "click the number of a line to comment on it, or write a summary")
		}
		if err := s.deliver(ctx, j, review, reviewMessage(summary, stored.Comments, isCurrent)); err != nil {
			return err
		}
		return editNotes(review, func(n *notes) error {
			n.Comments = slices.DeleteFunc(n.Comments, func(c comment) bool { return slices.Contains(stored.Comments, c) })
			n.Sent = &sentReview{Work: work, Comments: stored.Comments}
			return nil
		})
	})
}

// deliver gives a session's model a message.
func (s *server) deliver(ctx context.Context, j *job, review *session.Review, text string) error {
	options := s.Session
	options.Dir = cmp.Or(review.Target.Dir, options.Dir)
	info, err := launch.Tell(ctx, options, review.Session, text)
	if err == nil {
		j.say(view.Told(info))
	}
	return err
}

// formText returns a text that the user has typed, with plain line endings.
func formText(r *http.Request, name string) string {
	return strings.TrimSpace(userfile.WithPlainEndings(r.PostFormValue(name)))
}
