package page

import (
	"errors"
	"net/http"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// notFound is the error for an address that names nothing.
type notFound struct{ error }

func (e notFound) Unwrap() error { return e.error }

var errNoSuchPage = notFound{hint.Errorf("there is no such page").Hint("the board has every session")}

// mistake returns an error of the user's, with its cure.
func mistake(problem, cure string) error {
	return &session.UsageError{Err: hint.For(errors.New(problem)).Hint("%s", cure)}
}

func (s *server) showError(w http.ResponseWriter, err error) {
	status, title := http.StatusInternalServerError, "Something has failed"
	if _, missing := errors.AsType[notFound](err); missing {
		status, title = http.StatusNotFound, "Not found"
	} else if errors.Is(err, session.ErrChanged) {
		status, title = http.StatusConflict, "Nothing was done"
	} else if _, wrong := errors.AsType[*session.UsageError](err); wrong {
		status, title = http.StatusBadRequest, "Nothing was done"
	}
	// The error page uses nothing that could fail.
	_ = s.renderer.page(w, status, "error", frame{Title: title, Inside: true, Body: errorRows(err)})
}

// refuse answers a request that the guard has not let in.
func (s *server) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	_ = s.renderer.page(w, http.StatusForbidden, "error", frame{Title: "Not let in", Body: errorRows(err)})
}

// errorRows is an error without the program's name, which a page has no need of.
func errorRows(err error) view.Rows {
	rows := view.Error(err)
	rows[0] = rows[0][1:]
	return rows
}
