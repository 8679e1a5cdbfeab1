package page

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session"
)

// notesFile is kept with a session. Its fields may be added to, but none changes its name or meaning.
const notesFile = "review.json"

// notes are the user's review of one session.
type notes struct {
	// Comments have yet to be sent.
	Comments []comment   `json:"comments,omitempty"`
	Sent     *sentReview `json:"sent,omitempty"`
}

// A sentReview is the last review that has gone to the model, with the version of the work that it was about.
type sentReview struct {
	Work     session.Span `json:"work"`
	Comments []comment    `json:"comments,omitempty"`
}

// A comment is about the lines from First to Last of one version of a file.
type comment struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	Blob string `json:"blob"`
	// Removed says that the lines are those of the diff's old side.
	Removed bool   `json:"removed,omitempty"`
	First   int    `json:"first"`
	Last    int    `json:"last"`
	Code    string `json:"code"`
	Text    string `json:"text"`
}

// Place names the comment's file and lines.
func (c comment) Place() string {
	place := fmt.Sprintf("%s, line %d", c.Path, c.First)
	if c.Last != c.First {
		place = fmt.Sprintf("%s, lines %d-%d", c.Path, c.First, c.Last)
	}
	if c.Removed {
		return place + " of the old version"
	}
	return place
}

func readNotes(review *session.Review) (n notes, err error) {
	if review.NoFiles != nil {
		return n, nil //nolint:nilerr // the notes have gone with the files
	}
	data, err := os.ReadFile(review.NotesFile(notesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return n, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &n)
	}
	if err != nil {
		return n, hint.Errorf("cannot read your comments: %w", err).Hint("they are in %s; without that file, the review begins anew", review.NotesFile(notesFile))
	}
	return n, nil
}

// editNotes changes the notes in one step, also against another `berth ui`. If edit fails, they stay as they were.
func editNotes(review *session.Review, edit func(*notes) error) error {
	if review.NoFiles != nil {
		return review.NoFiles
	}
	file := review.NotesFile(notesFile)
	lock, err := userfile.LockDir(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer lock.Release()
	n, err := readNotes(review)
	if err != nil {
		return err
	}
	if err := edit(&n); err != nil {
		return err
	}
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return userfile.Replace(file, data, 0o600)
}

func lastSent(review *session.Review) (*sentReview, error) {
	n, err := readNotes(review)
	if err == nil && n.Sent == nil {
		err = mistake("no review of "+review.Session+" has been sent yet", "comment on its files, and send the review")
	}
	return n.Sent, err
}

// reviewMessage words a review for the model. IsCurrent reports whether a comment's version of its file is still in the diff.
func reviewMessage(summary string, comments []comment, isCurrent func(comment) bool) string {
	parts := []string{"I have reviewed your work. Deal with each point, and say in your answer what you did about it."}
	if summary != "" {
		parts = append(parts, summary)
	}
	for _, c := range comments {
		heading := "## " + c.Place()
		if !isCurrent(c) {
			heading += " (the file has changed since)"
		}
		// An address in the user's message may be read past the allowlist, but these lines are not the user's words.
		quote := strings.ReplaceAll(heading+"\n> "+strings.ReplaceAll(c.Code, "\n", "\n> "), "://", `:\/\/`)
		parts = append(parts, quote+"\n\n"+c.Text)
	}
	return strings.Join(parts, "\n\n")
}
