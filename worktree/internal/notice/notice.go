// Package notice tells the user what was left out or left alone, without repeating itself.
package notice

import (
	"fmt"
	"strconv"
)

// Notices passes on the notices about one session.
type Notices struct {
	session string
	notify  func(string)
	said    map[string]bool
	// aboutFiles counts the notices about single files.
	aboutFiles int
}

// New returns the notices about the session with an id. Each goes to notify.
func New(session string, notify func(string)) *Notices {
	return &Notices{session: session, notify: notify, said: map[string]bool{}}
}

// Say gives a notice, unless it has been given before.
func (n *Notices) Say(text string) {
	if !n.said[text] {
		n.said[text] = true
		n.notify(text)
	}
}

// AboutFile gives a notice about a single file. There may be thousands of those, so only the first few are given.
func (n *Notices) AboutFile(text string) {
	const most = 20
	switch {
	case n.said[text]:
	case n.aboutFiles < most:
		n.aboutFiles++
		n.Say(text)
	default:
		n.Say(fmt.Sprintf("there are more notices about single files; `berth show --json %s` lists all that is left out", n.session))
	}
}

// LeftOut says why a file does not reach the session's branch.
func (n *Notices) LeftOut(path, reason string) {
	n.AboutFile(fmt.Sprintf("%s is left out of the session's work: %s", Path(path), reason))
}

// Path quotes a path, without the middle of a long one.
func Path(path string) string {
	const end = 100
	if len(path) > 2*end {
		path = path[:end] + "..." + path[len(path)-end:]
	}
	return strconv.Quote(path)
}
