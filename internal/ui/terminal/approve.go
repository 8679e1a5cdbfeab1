package terminal

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// Approve asks about a request at the terminal, until it gets an answer that it knows.
func (t *Terminal) Approve(ctx context.Context, request session.Request) (session.Answer, error) {
	s, choices := t.Err, "[y] once  [s] this session  [a] always  [n] no, or n and a word for the model"
	if len(request.Always) == 0 {
		choices = strings.Replace(choices, "[a] always  ", "", 1)
	}
	preface := s.Style(view.Warning, "approval needed") + " by " + request.Session + "\n" + s.render(view.Request(request, s.Columns()))
	for {
		line, err := t.readLine(ctx, preface+choices+"\n", "Allow? ", false)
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
