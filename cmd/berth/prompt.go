package main

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/berth/berth/session"
)

// approve asks about a request at the terminal, until it gets an answer that it knows.
func (a *app) approve(ctx context.Context, request session.Request) (session.Answer, error) {
	s, choices := a.err, "[y] once  [s] this session  [a] always  [n] no, or n and a word for the model"
	if len(request.Always) == 0 {
		choices = strings.Replace(choices, "[a] always  ", "", 1)
	}
	preface := s.style(yellow, "approval needed") + " by " + request.Session + "\n" + describeRequest(s, request)
	for {
		line, err := a.readLine(ctx, preface+choices+"\n", "Allow? ", false)
		if err != nil {
			return session.Answer{}, err
		}
		if answer, ok := parseAnswer(line); ok && (answer.Scope != session.Always || len(request.Always) > 0) {
			return answer, nil
		}
		preface = ""
	}
}

// parseAnswer takes a yes only as one word alone, so that "a different way, please" allows nothing.
func parseAnswer(line string) (answer session.Answer, ok bool) {
	line = strings.TrimSpace(line)
	switch strings.ToLower(line) {
	case "y", "yes", "o", "once":
		return session.Answer{Allow: true, Scope: session.Once}, true
	case "s", "session":
		return session.Answer{Allow: true, Scope: session.ForSession}, true
	case "a", "always":
		return session.Answer{Allow: true, Scope: session.Always}, true
	}
	word, message, _ := strings.Cut(line, " ")
	switch strings.ToLower(strings.TrimRight(word, ",:.")) {
	case "n", "no", "d", "deny":
		return session.Answer{Message: strings.TrimSpace(message)}, true
	}
	return session.Answer{}, false
}

// describeRequest shows all of a command behind a bar, so that none of it can
// pass for Berth's own words. The reason comes last, where a long one cannot push it out of sight.
func describeRequest(s *screen, r session.Request) string {
	var b strings.Builder
	rows := 0
	for line := range strings.SplitSeq(r.Command, "\n") {
		bar := "│ "
		for _, row := range wrap(exact(line), s.columns()-4) {
			b.WriteString("  " + s.style(dim, bar) + s.style(bold, row) + "\n")
			bar, rows = "┆ ", rows+1
		}
	}
	field := func(name, text string) {
		fmt.Fprintf(&b, "%s %s\n", s.style(dim, fmt.Sprintf("%-7s", name)), exact(text))
	}
	if rows > 10 {
		field("size:", fmt.Sprintf("%d rows above; read them all", rows))
	}
	field("where:", r.Where)
	field("why:", r.Reason)
	for _, rule := range r.Always {
		field("always:", fmt.Sprintf("adds to %s: %s", r.Setting, rule))
	}
	return b.String()
}

// exact spells out every character that is invisible, or looks like a space and is none.
func exact(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			b.WriteRune(r)
		case r == '\t':
			b.WriteString("<TAB>")
		default:
			fmt.Fprintf(&b, "<U+%04X>", r)
		}
	}
	return b.String()
}

// wrap cuts a line into rows of at most so many columns.
func wrap(line string, columns int) (rows []string) {
	start, used := 0, 0
	for i, r := range line {
		if used += columnsOf(r); used > columns {
			rows, start, used = append(rows, line[start:i]), i, columnsOf(r)
		}
	}
	return append(rows, line[start:])
}
