// Package protocol has what the user's machine and the host of a detached session say to each other.
// They speak HTTP/2 on the input and output of `berth host`, which the user's machine starts over SSH.
package protocol

import (
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/usage"
)

// Greeting is the first line from `berth host`. It changes whenever two versions of Berth would not understand each other.
const Greeting = "berth host 1\n"

// The paths. Each takes a POST.
const (
	// PathRepository takes a [Repository], and returns the [History] that the host has of it.
	PathRepository = "/repository"
	// PathPack takes a pack for the repository that its query names.
	PathPack = "/pack"
	// PathStart takes a [Job], and returns once its sessions run.
	PathStart = "/start"
	// PathLook takes a list of [Look], and returns a [Report] for each.
	PathLook = "/look"
	// PathShell takes a [Line], and returns its output.
	PathShell = "/shell"
	// These take an [Order].
	PathTell   = "/tell"
	PathStop   = "/stop"
	PathAnswer = "/answer"
	PathRemove = "/remove"
)

// ErrorTrailer has the failure of a line whose output has begun.
const ErrorTrailer = "Berth-Error"

// Protocols returns HTTP/2 without TLS, which SSH makes needless.
func Protocols() *http.Protocols {
	p := new(http.Protocols)
	p.SetUnencryptedHTTP2(true)
	return p
}

// Conn returns a stream as a connection.
func Conn(in io.Reader, out io.Writer) net.Conn {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(out, far) }() // a failure ends the other direction too
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, in) // the requests report the end
	}()
	return near
}

// A Failure is an error on its way from the host.
type Failure struct {
	Message string
	// Usage says that the request or the settings are at fault.
	Usage bool
}

// FailureOf returns nil for no error.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	return &Failure{Message: err.Error(), Usage: usage.Is(err)}
}

// Err is the inverse of [FailureOf].
func (f *Failure) Err() error {
	switch {
	case f == nil:
		return nil
	case f.Usage:
		return usage.Wrap(errors.New(f.Message))
	}
	return errors.New(f.Message)
}

// A Repository is the user's, as git on the host needs to know it.
type Repository struct {
	// Key names its folder on the host.
	Key, Hash string
	// Shallow has the commits whose parents are missing.
	Shallow []string
}

// History is what the host has of a repository: the objects of its refs, with their ancestors as far as the shallow commits.
type History struct{ Tips, Shallow []string }

// A Job is one command of the user's, with all that it needs of the user's machine. It holds keys, so it is never stored.
type Job struct {
	// Turn identifies the job.
	Turn     string
	Work     Work
	Sessions []Session
	// Resumed says that the one session has had turns already.
	Resumed  bool
	Checkout Checkout

	Settings *config.Carried
	// Set has KEY=VALUE pairs that beat those settings.
	Set []string
	// Addresses are those of the models without which the run cannot do anything. One of them must answer.
	Addresses []string
	// Notices are for each session's history.
	Notices []string
}

// Work is what a job does: a pipeline if it has that, or else a command if it has that, or else its tasks.
type Work struct {
	Pipeline *store.Pipeline
	Line     string
	// Tasks has one task for each session. Jobs is above zero if they share a budget, and take turns.
	Tasks          []string
	Jobs, Attempts int

	Prepare, Setup, Verify []string
	Pictures               []Picture
}

// A Picture is an image with its data.
type Picture struct {
	Image model.Image
	Data  []byte
}

// A Session is one session of a job.
type Session struct {
	Record Record
	Events []store.Event
	// Heard counts the told messages that the model has had.
	Heard int
	// Files go into the session's folder, by their paths there.
	Files map[string][]byte
	// Below has the session's descendants, whose usage counts against its budget.
	Below []Record
}

// A Record is a session's record with its parent, which the record's JSON lacks.
type Record struct {
	store.Session
	ParentID string `json:"parent"`
}

// Checkout is what Berth reads of the user's checkout, beside its commits.
type Checkout struct {
	Key string
	// Refs has an object for each ref. Head is the ref that the checkout is on, or else its commit.
	Refs map[string]string
	Head string
	// Deepened has those of the host's shallow commits whose ancestors have now been sent.
	Deepened []string
	// Config has git's settings by key. Ignore has the user's own ignore rules.
	Config map[string]string
	Ignore []byte
	// Attributes are the user's for all repositories, and InfoAttributes those for this one.
	Attributes, InfoAttributes []byte
	// Cone is nil unless the checkout is sparse.
	Cone  *git.Cone
	Files []File
}

// A File is a file or a link in the checkout. Its path may not be UTF-8.
type File struct {
	Path, Content        []byte
	IsLink, IsExecutable bool
}

// A Look asks for the news of a session.
type Look struct {
	ID, Turn string
	// Digest is that of the last report. Fetched counts the events so far, of the session and of each below it.
	Digest  string
	Fetched map[string]int
}

// A Report is the news of a session.
type Report struct {
	// Unknown says that the turn has not begun, and that no process is about to begin it.
	// Unchanged says that there is no news. Either leaves all other fields empty.
	Unknown, Unchanged bool
	// Digest stands for the report. More says that there was no room for all events, of the session or of one below it.
	Digest string
	More   bool

	// Record has the state that the session is really in, and was read before the events.
	Record    store.Session
	Events    []store.Event
	Heard     int
	Listening bool
	Requests  []gate.Request
	// Tree is that of the session's head, and Pictures are the files of its images. Both are only for a session that has ended.
	Tree     string
	Pictures []string
	Children []Report
}

// A Line is a shell line to run beside the git directory of a session's repository, with the session's objects.
type Line struct{ Session, Line string }

// An Order is for one session.
type Order struct {
	Session string
	// Text is a message for its model. Request is the id of the request that Answer is for.
	Text, Request string
	Answer        gate.Answer
}
