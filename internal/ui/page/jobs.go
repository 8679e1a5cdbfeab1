package page

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// mostJobs bounds how many jobs that have ended are remembered.
const mostJobs = 100

// A jobView is how a job stands.
type jobView struct {
	ID, Title string
	// State is running, done or failed.
	State string
	// Busy says what the job is waiting for. Done and Total count the sessions of a queue.
	Busy        string
	Done, Total int
	Rows        view.Rows
	Links       []jobLink
	// Once the job is done, the browser may forget the draft with the name Draft, if its text is still Sent.
	Draft, Sent string
}

// A jobLink leads to something that a job has made, or has left for the user.
type jobLink struct{ Text, Address string }

// A job is a change that the user has asked for. It goes on when the browser leaves.
type job struct {
	// form is the address and the fields that have asked for the job.
	form   string
	ended  chan struct{}
	cancel context.CancelFunc

	mu   sync.Mutex
	view jobView
}

func (j *job) edit(change func(*jobView)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.view)
}

func (j *job) current() jobView {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.view // whose lists only grow
}

func (j *job) say(rows ...view.Row) { j.edit(func(v *jobView) { v.Rows = append(v.Rows, rows...) }) }

func (j *job) offer(text, address string) {
	j.edit(func(v *jobView) { v.Links = append(v.Links, jobLink{text, address}) })
}

// observe shows what the job's sessions wait for, and what the terminal would print of them.
func (j *job) observe(record agent.Record) {
	switch e := record.Event.(type) {
	case agent.Waiting:
		j.edit(func(v *jobView) { v.Busy = e.For })
	case agent.Notice, agent.Hook, agent.Verify:
		j.say(view.Event(record, width))
	}
}

// withClient calls use with a client that works in a folder, or else in the user's, and reports to the job.
func (j *job) withClient(options session.Options, dir string, use func(*session.Client) error) error {
	if dir != "" {
		options.Dir = dir
	}
	options.Observe = j.observe
	client, err := session.Open(options)
	if err != nil {
		return err
	}
	return errors.Join(use(client), client.Close())
}

// errReported fails a job that has said why already.
var errReported = errors.New("the job has failed")

// jobs are those of one server.
type jobs struct {
	ctx     context.Context
	running sync.WaitGroup

	mu  sync.Mutex
	all []*job
}

func newJobs(ctx context.Context) *jobs { return &jobs{ctx: ctx} }

// start starts a job for a form. A form that is sent again while its job is running gets that job.
func (js *jobs) start(form string, first jobView, work func(context.Context, *job) error) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if i := slices.IndexFunc(js.all, func(j *job) bool { return j.form == form && j.current().State == "running" }); i >= 0 {
		return js.all[i]
	}
	first.ID = strings.ToLower(rand.Text()[:10])
	first.State = "running"
	ctx, cancel := context.WithCancel(js.ctx)
	j := &job{form: form, ended: make(chan struct{}), cancel: cancel, view: first}
	if oldest := slices.IndexFunc(js.all, func(j *job) bool { return j.current().State != "running" }); len(js.all) >= mostJobs && oldest >= 0 {
		js.all = slices.Delete(js.all, oldest, oldest+1)
	}
	js.all = append(js.all, j)
	js.running.Go(func() {
		defer close(j.ended)
		defer cancel()
		state := "done"
		if err := work(ctx, j); err != nil {
			state = "failed"
			if !errors.Is(err, errReported) {
				j.say(errorRows(err)...)
			}
		}
		j.edit(func(v *jobView) { v.State = state })
	})
	return j
}

// shown returns the jobs that are running, and the jobs with some ids.
func (js *jobs) shown(ids []string) (views []jobView) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		if v := j.current(); v.State == "running" || slices.Contains(ids, v.ID) {
			views = append(views, v)
		}
	}
	return views
}

// find returns nil for a job that is no longer remembered.
func (js *jobs) find(id string) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if i := slices.IndexFunc(js.all, func(j *job) bool { return j.current().ID == id }); i >= 0 {
		return js.all[i]
	}
	return nil
}

func (js *jobs) wait() { js.running.Wait() }

// do starts a job, and sends the browser back to the page that the form was on. A quick job has ended by then.
func (s *server) do(w http.ResponseWriter, r *http.Request, title string, work func(context.Context, *job) error) error {
	first := jobView{Title: title, Draft: r.PostFormValue("draft"), Sent: formText(r, "text")}
	j := s.jobs.start(r.URL.Path+"?"+r.PostForm.Encode(), first, work)
	s.returnWith(w, r, j)
	return nil
}

// cancelJob interrupts a job, as Ctrl-C would its command.
func (s *server) cancelJob(w http.ResponseWriter, r *http.Request) error {
	j := s.jobs.find(r.PathValue("id"))
	if j == nil {
		return errNoSuchPage
	}
	j.cancel()
	s.returnWith(w, r, j)
	return nil
}

// returnWith sends the browser back to a page that shows a job.
func (s *server) returnWith(w http.ResponseWriter, r *http.Request, j *job) {
	const quick = 700 * time.Millisecond
	select {
	case <-j.ended:
	case <-time.After(quick):
	}
	back := s.back(r)
	query := back.Query()
	query.Set("job", j.current().ID)
	back.RawQuery = query.Encode()
	http.Redirect(w, r, back.String(), http.StatusSeeOther)
}

// back returns the address that a form names, if that is one of the page's own, and else the board's.
func (s *server) back(r *http.Request) *url.URL {
	named, err := url.Parse(r.PostFormValue("back"))
	if err != nil || !strings.HasPrefix(named.Path, s.Guard.Base()) {
		return &url.URL{Path: s.Guard.Base()}
	}
	return &url.URL{Path: named.Path, RawQuery: named.RawQuery}
}
