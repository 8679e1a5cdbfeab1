// Package order is what Berth and its bridge to Modal say to each other, in JSON.
package order

import "github.com/berth/berth/internal/hint"

// The bridge's descriptors. It reads one [Order] from the first, and stops when
// that ends. It writes each [Report] to the second.
const (
	OrderFD  = 3
	ReportFD = 4
)

// Verb is what the bridge is started for.
type Verb string

// The verbs. Shell uses the bridge's standard input, output and error.
const (
	LogIn  Verb = "log in"
	Find   Verb = "find"
	Create Verb = "create"
	Shell  Verb = "shell"
	Remove Verb = "remove"
)

// The hints that both ends give.
const (
	CureForToken = "run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, in the shell or in Berth's .env"
	CureForImage = "terminal.modal_image takes a public image for linux/amd64, such as python:3.13, or the id of one that you have built at Modal"
)

// LeastCPUs and LeastMemory are what each sandbox reserves. It is billed for more only as it uses more.
const (
	LeastCPUs   = 0.125
	LeastMemory = 128
)

// Order is one thing to do at Modal.
type Order struct {
	Verb                              Verb
	TokenID, TokenSecret, Environment string
	// ID is the sandbox to enter or remove. Tags are those to find, or to give to a new one.
	ID   string
	Tags map[string]string

	// The rest describes a new sandbox. Built says that Image is the id of one at Modal.
	Image              string
	Built, Blocked     bool
	Command            []string
	CPUs               float64
	Memory, MaxSeconds int
}

// Report tells of progress or, with Done, of the outcome.
type Report struct {
	Progress  string
	Done      bool
	Sandboxes []Sandbox
	Failure   *Failure
}

// Sandbox is one that was found or made. One that has just shut down has no tags.
type Sandbox struct {
	ID   string
	Tags map[string]string
}

// Failure is an error with its hint.
type Failure struct {
	hint.Flat
	// Gone says that the sandbox has ended, and Unavailable that Modal is out of reach or full.
	Gone, Unavailable bool
}
