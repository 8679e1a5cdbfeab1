package chat

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/terminal"
)

// A line is a text from the user.
type line struct {
	kind lineKind
	text string
	// command and argument are set for a slash command.
	command  *slashCommand
	argument string
	// shown is the text as the user has seen it, with a label in the place of each paste in folded.
	shown  string
	folded []string
}

type lineKind int

const (
	messageLine lineKind = iota
	slashLine
	// ownLine is the user's own command for the sandbox.
	ownLine
	// dirtyAnswerLine is the answer to whether the session starts with uncommitted changes.
	dirtyAnswerLine
)

func parseLine(input terminal.Input) (typed line, err error) {
	typed = line{text: strings.TrimSpace(input.Text), shown: input.Shown, folded: input.Folded}
	if input.Pasted {
		return typed, nil
	}
	typed.command, typed.argument, err = parseSlash(typed.text)
	if typed.command != nil {
		typed.kind = slashLine
	} else if strings.HasPrefix(typed.text, "!") {
		typed.kind = ownLine
	}
	return typed, err
}

// commandLine returns the line of a slash command that the chat gives itself.
func commandLine(text string) line {
	command, argument, _ := parseSlash(text) // the chat knows its own commands
	return line{kind: slashLine, text: text, command: command, argument: argument}
}

// endsOffer reports whether a line moves on from the chat's last question, so that a later y no longer means what it did.
func (l line) endsOffer() bool {
	return l.kind == messageLine || l.kind == slashLine && l.command.endsOffer
}

// A queue is the one place where lines wait: for the end of a job, or for the answer about uncommitted changes.
type queue struct {
	lines []line
	// asking says that this answer is still to come. The lines that would begin the session are held until then.
	asking bool
}

func (q *queue) holds(l line) bool { return q.asking && (l.kind == messageLine || l.kind == ownLine) }

// next removes and returns the first line that is not held.
func (q *queue) next() (_ line, found bool) {
	at := slices.IndexFunc(q.lines, func(l line) bool { return !q.holds(l) })
	if at < 0 {
		return line{}, false
	}
	next := q.lines[at]
	q.lines = slices.Delete(q.lines, at, at+1)
	return next, true
}

// takeHeld removes the held lines, and returns their texts by kind.
func (q *queue) takeHeld() map[lineKind][]string {
	texts := map[lineKind][]string{}
	for _, l := range q.lines {
		if q.holds(l) {
			texts[l.kind] = append(texts[l.kind], l.text)
		}
	}
	q.lines = slices.DeleteFunc(q.lines, q.holds)
	return texts
}
