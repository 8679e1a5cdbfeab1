// Package page is the front end in a browser. It renders HTML from what package session says, in the words of package view.
//
// Every change is a POST that starts a job. The page's one script keeps the parts that are marked as live
// up to date by fetching the same address again, and loads long diffs piece by piece.
package page

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/berth/berth/internal/ui/page/access"
	"github.com/berth/berth/internal/ui/page/highlight"
	"github.com/berth/berth/internal/ui/page/prose"
	"github.com/berth/berth/session"
)

// maxForm is the most bytes in a request's body.
const maxForm = 4 << 20

// Options are what the page is served with.
type Options struct {
	// Client reads the sessions. Each job opens a client of its own with Session, and so reads today's settings.
	Client      *session.Client
	Session     session.Options
	Guard       *access.Guard
	Highlighter *highlight.Highlighter
}

type server struct {
	Options
	renderer *renderer
	jobs     *jobs
	// sending is held while a review is sent, so that no comment goes out with two reviews.
	sending sync.Mutex
}

// Serve serves the page until ctx ends. It then interrupts the jobs that are running, and waits for them.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{Options: options, jobs: newJobs(ctx)}
	defer s.jobs.wait()
	defer cancel()
	var err error
	if s.renderer, err = newRenderer(options.Guard.Base(), prose.New(options.Highlighter)); err != nil {
		return err
	}
	web := &http.Server{
		Handler:           options.Guard.Protect(http.MaxBytesHandler(s.routes(), maxForm), http.FileServerFS(staticFiles), s.refuse),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve reports a failure
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A handler answers a request, unless it returns an error.
type handler func(http.ResponseWriter, *http.Request) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /{$}":                 s.board,
		"GET /queue":               s.confirmQueue,
		"GET /s/{id}":              s.withReview(s.overview),
		"GET /s/{id}/files":        s.withReview(s.files),
		"GET /s/{id}/conversation": s.withReview(s.conversation),
		"GET /s/{id}/diff":         s.withReview(s.diffPart),
		"GET /s/{id}/tree":         s.withReview(s.treePart),
		"GET /s/{id}/output/{n}":   s.output,
		"GET /s/{id}/blob/{blob}":  s.withReview(s.picture),
		"GET /":                    func(http.ResponseWriter, *http.Request) error { return errNoSuchPage },

		"POST /start":            s.start,
		"POST /jobs/{id}/cancel": s.cancelJob,
		"POST /merge":            s.merge,
		"POST /requests/{id}":    s.answer,
		"POST /s/{id}/tell":      s.withReview(s.tell),
		"POST /s/{id}/stop":      s.withReview(s.stop),
		"POST /s/{id}/update":    s.withReview(s.update),
		"POST /s/{id}/undo":      s.withReview(s.undo),
		"POST /s/{id}/pr":        s.withReview(s.openPullRequest),
		"POST /s/{id}/discard":   s.withReview(s.discard),
		"POST /s/{id}/comment":   s.withReview(s.addComment),
		"POST /s/{id}/uncomment": s.withReview(s.removeComment),
		"POST /s/{id}/review":    s.withReview(s.sendReview),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err := r.ParseForm()
			if err != nil {
				err = mistake("the form cannot be read: "+err.Error(), "keep a text below 4 MiB")
			} else {
				err = handle(w, r)
			}
			if err != nil {
				s.showError(w, err)
			}
		})
	}
	return mux
}

// withReview makes a handler of a function that needs the session which the address names.
func (s *server) withReview(handle func(http.ResponseWriter, *http.Request, *session.Review) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		review, err := s.Client.Review(r.Context(), r.PathValue("id"))
		if _, unknown := errors.AsType[*session.UsageError](err); unknown {
			return notFound{err}
		} else if err != nil {
			return err
		}
		defer review.Close()
		return handle(w, r, review)
	}
}
