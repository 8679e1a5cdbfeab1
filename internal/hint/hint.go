// Package hint gives an error a hint: what the user can do about it.
//
//	return hint.Errorf("cannot open %s: %w", name, err).Hint("give a file that exists")
//
// The text of such an error is its cause, and then the hint on a line of its own.
// Code that needs the two apart calls [Cause], [OneLine] or [Format], and never searches the text.
package hint

import (
	"fmt"
	"strings"
)

// Label begins the line of a hint.
const Label = "hint:"

// Line returns a hint as it follows the cause in an error's text.
func Line(hint string) string { return "\n" + Label + " " + hint }

type hinted struct {
	cause error
	hint  string
}

func (e *hinted) Error() string   { return e.cause.Error() + Line(e.hint) }
func (e *hinted) Unwrap() error   { return e.cause }
func (e *hinted) Hints() []string { return []string{e.hint} }

// A Draft is a cause that waits for its hint.
type Draft struct{ cause error }

// Errorf begins an error as [fmt.Errorf] does.
func Errorf(format string, args ...any) Draft { return Draft{fmt.Errorf(format, args...)} }

// For begins an error with err as its cause.
func For(err error) Draft { return Draft{err} }

// Hint completes the error.
func (d Draft) Hint(format string, args ...any) error {
	return &hinted{cause: d.cause, hint: fmt.Sprintf(format, args...)}
}

// Default completes the error, unless its cause has a hint already.
func (d Draft) Default(format string, args ...any) error {
	if Has(d.cause) {
		return d.cause
	}
	return d.Hint(format, args...)
}

// All returns the hints of err and of the errors that it wraps, in the order of its text.
// An error has hints by its method Hints, and its text then has each hint as [Line] writes it.
func All(err error) (hints []string) {
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk through the tree
	case interface{ Unwrap() error }:
		hints = All(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			hints = append(hints, All(inner)...)
		}
	}
	if hinter, ok := err.(interface{ Hints() []string }); ok {
		hints = append(hints, hinter.Hints()...)
	}
	return hints
}

// Has reports whether err has a hint.
func Has(err error) bool { return len(All(err)) > 0 }

// Format returns the text of err, with what render returns in place of each hint's line.
func Format(err error, render func(hint string) string) string {
	text := err.Error()
	var out strings.Builder
	for _, hint := range All(err) {
		if before, after, found := strings.Cut(text, Line(hint)); found {
			out.WriteString(before + render(hint))
			text = after
		}
	}
	return out.String() + text
}

// Cause returns the text of err without its hints.
func Cause(err error) string {
	return Format(err, func(string) string { return "" })
}

// OneLine returns the text of err, with each hint after a semicolon and not on a line of its own.
func OneLine(err error) string {
	return Format(err, func(hint string) string { return "; " + hint })
}

// Flat is an error as plain data, to be stored or sent to another process.
type Flat struct {
	// Text is the error's whole text, which has the hints in Lines.
	Text  string
	Lines []string
}

// Flatten returns err as plain data.
func Flatten(err error) Flat { return Flat{Text: err.Error(), Lines: All(err)} }

func (f Flat) Error() string { return f.Text }

// Hints returns the hints that the error had when it was flattened.
func (f Flat) Hints() []string { return f.Lines }
