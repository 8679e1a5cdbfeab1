package page

import (
	"context"
	"net/http"
	"strconv"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/launch"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	task := formText(r, "text")
	var flags []string
	for _, name := range []string{"verify", "model", "attempts"} {
		flags = append(flags, launch.Flag(name, formText(r, name))...)
	}
	if r.PostForm.Has("dirty") {
		flags = append(flags, "--dirty")
	}
	if r.PostForm.Has("ask") {
		flags = append(flags, launch.Flag("set", "approvals.unattended=queue")...)
	}
	return s.do(w, r, "Start a task", func(ctx context.Context, j *job) error {
		info, err := launch.Run(ctx, s.Session, task, flags...)
		if err == nil {
			j.say(view.InBackground(info))
			j.offer("Open "+info.Session, s.renderer.link("s/"+info.Session+"/conversation"))
		}
		return err
	})
}

func (s *server) answer(w http.ResponseWriter, r *http.Request) error {
	id, choice := r.PathValue("id"), session.Scope(r.PostFormValue("answer"))
	answer := session.Answer{Message: formText(r, "message")}
	switch choice {
	case session.Once, session.ForSession, session.Always:
		answer = session.Answer{Allow: true, Scope: choice}
	case "deny":
	default:
		return mistake("the form has no answer", "approve the request, or deny it")
	}
	return s.do(w, r, "Answer a request", func(ctx context.Context, j *job) error {
		return j.withClient(s.Session, "", func(client *session.Client) error {
			asked, err := client.Answer(ctx, id, answer)
			if err == nil {
				j.say(view.Answered(asked, answer, width))
			}
			return err
		})
	})
}

func (s *server) tell(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	text := formText(r, "text")
	return s.do(w, r, "Tell "+review.Session, func(ctx context.Context, j *job) error { return s.deliver(ctx, j, review, text) })
}

// change has a job call a client in the session's own checkout, and report the rows that the call returns.
func (s *server) change(w http.ResponseWriter, r *http.Request, review *session.Review, verb string, call func(context.Context, *job, *session.Client) (view.Rows, error)) error {
	return s.do(w, r, verb+" "+review.Session, func(ctx context.Context, j *job) error {
		return j.withClient(s.Session, review.Target.Dir, func(client *session.Client) error {
			rows, err := call(ctx, j, client)
			j.say(rows...)
			return err
		})
	})
}

func (s *server) stop(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	return s.change(w, r, review, "Stop", func(ctx context.Context, _ *job, client *session.Client) (view.Rows, error) {
		info, err := client.Stop(ctx, review.Session)
		return view.Ending(info), err
	})
}

func (s *server) update(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	return s.change(w, r, review, "Update", func(ctx context.Context, _ *job, client *session.Client) (view.Rows, error) {
		updated, err := client.Update(ctx, review.Session, session.UpdateOptions{})
		if updated.Session == "" {
			return nil, err
		}
		return view.Updated(updated, width), err
	})
}

func (s *server) undo(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	number, err := strconv.Atoi(r.PostFormValue("to"))
	if err != nil || number < 0 {
		return mistake("the form names no checkpoint", "choose a step in the conversation")
	}
	return s.change(w, r, review, "Undo in", func(ctx context.Context, _ *job, client *session.Client) (view.Rows, error) {
		info, err := client.Undo(ctx, review.Session, number)
		if err != nil {
			return nil, err
		}
		return view.Undone(info, width), nil
	})
}

func (s *server) openPullRequest(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	if err := requireShown(r, review); err != nil {
		return err
	}
	options := session.PushOptions{
		PullRequest: true, Draft: r.PostForm.Has("as-draft"), AllowFlagged: r.PostForm.Has("allow-flagged"),
		Branch: formText(r, "branch"), Version: review.Work.To,
	}
	return s.change(w, r, review, "Open a pull request for", func(ctx context.Context, j *job, client *session.Client) (view.Rows, error) {
		pushed, err := client.Push(ctx, review.Session, options)
		if err != nil {
			return nil, err
		}
		if pull := pushed.PullRequest; pull != nil {
			j.offer("Open the pull request", pull.URL)
		}
		return view.Pushed(pushed, width), nil
	})
}

func (s *server) discard(w http.ResponseWriter, r *http.Request, review *session.Review) error {
	if err := requireShown(r, review); err != nil {
		return err
	}
	return s.change(w, r, review, "Discard", func(ctx context.Context, _ *job, client *session.Client) (view.Rows, error) {
		removal, err := client.Discard(ctx, review.Session)
		if removal.Session == "" {
			return nil, err
		}
		return view.Discarded(removal, width), err
	})
}

// requireShown refuses a form that was made for another version of the work.
func requireShown(r *http.Request, review *session.Review) error {
	if r.PostFormValue("version") != review.Work.To {
		return hint.For(session.ErrChanged).Hint("look at %s again", review.Session)
	}
	return nil
}
