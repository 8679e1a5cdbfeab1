// Package effect says what a shell line would do, without running any of it.
//
// It walks the line as a shell would, with holes for the text that only a run
// could give, and asks package table what each program does with its words.
package effect

import (
	"cmp"
	"strings"
)

// Place is where a line would run. Its paths are absolute, as commands see them.
type Place struct {
	Workspace, Home string
	// OtherHomes count as Home does for wiping and for credentials, as the user's real home must when Home is a profile's.
	OtherHomes []string
	// Dir is the shell's directory.
	Dir string
	// Temp is the session's own $TMPDIR, and Skills has its copies of skills.
	// They count as part of the workspace, and may be empty.
	Temp, Skills string
	// Private are more folders and files that hold credentials. Workspace, Home and Temp may lie in one.
	Private []string
	// Guarded are folders in the workspace that only git may change. For any other program they are outside.
	Guarded []string
	// Resolve, if set, follows the symbolic links in the part of a path that exists.
	Resolve func(path string) string
}

// Kind is a sort of effect that reaches beyond the workspace.
type Kind int

// The kinds.
const (
	// Opaque is code that cannot be read before it runs.
	Opaque Kind = iota
	// Unread is a line that is too long or too deeply nested to be read, so that some of its commands may be missing.
	Unread
	// Outside writes or deletes outside the workspace.
	Outside
	Credentials
	Privileges
	// System changes this machine: its packages, services, users or other processes.
	System
	// Service changes a database that this machine serves.
	Service
	// Remote sends data out, or changes something on another machine.
	Remote
	// Ruin wipes / or the home, overwrites a disk, is a fork bomb or shuts down.
	Ruin
)

// Finding is one effect.
type Finding struct {
	Kind Kind
	// Reason goes on from "it", as in "deletes /etc/hosts, which is outside the workspace".
	Reason string
}

// Command is one simple command of a line, or one redirection.
type Command struct {
	// Text is the command in one spelling, for the rules that allow it: its
	// assignments and words, each quoted only if it must be.
	Text string
	// Spellings are more forms, for the rules that forbid it: without quotes,
	// assignments, the program's folder, or options before a subcommand.
	Spellings []string
	// Fixed says that Text alone decides what it does, so that a rule may be made of it.
	Fixed bool
	// Away says that it may run outside the workspace, where the same words mean something else.
	Away bool
	// Findings are its own, and not those of a command that it wraps.
	Findings []Finding
}

// Line returns all the commands that a line would run, wrapped and nested ones included.
func Line(line string, at Place) []Command {
	j := newJudge(at)
	j.script(withoutHoles(line), input{})
	j.runTraps(0)
	j.uncalledFunctions()
	if j.exceeded {
		j.begin(Command{Text: fillHoles(line, placeholder)}).find(Unread, "is too long or too deeply nested to be read")
	}
	return distinct(j.commands)
}

// Read returns the effects of reading a file or searching a folder. A relative path starts from Dir.
func Read(path string, at Place) []Finding { return fileEffects(searching, path, at) }

// Write returns the effects of writing a file.
func Write(path string, at Place) []Finding { return fileEffects(writing, path, at) }

func fileEffects(how access, path string, at Place) []Finding {
	c := newJudge(at).begin(Command{})
	if path == "~" || strings.HasPrefix(path, "~/") {
		c.touch(how, word{text: withoutHoles(at.Home + path[1:])})
	} else {
		c.touch(how, word{text: withoutHoles(cmp.Or(path, "."))})
	}
	return c.command().Findings
}
