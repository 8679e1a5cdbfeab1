package summary

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
)

// A Commit is what the message of one of Berth's commits is made of. It never has the user's task, which was not written to be published.
type Commit struct {
	// Subject is set where no model has done the work.
	Subject string
	// Answer is the model's. Note is a remark of Berth's.
	Answer, Note string
}

// Message words the commit of a session, with no call to a model.
// The subject is the answer's first sentence that says something, or else it names the changed paths.
func (c Commit) Message(session string, paths []string) string {
	subject := cmp.Or(Title(c.Subject), Title(firstStatement(c.Answer)), subjectForPaths(paths))
	parts := []string{subject}
	if command := bounded(c.Subject); command != "" && command != subject {
		parts = append(parts, command)
	}
	if answer := bounded(c.Answer); answer != "" && strings.TrimSuffix(answer, ".") != subject {
		parts = append(parts, wrap(answer))
	}
	if c.Note != "" {
		parts = append(parts, c.Note)
	}
	return strings.Join(append(parts, trailer(session)), "\n\n")
}

// Squashed returns the message for one commit that stands for several of a session's, oldest first.
// The last message's trailers, such as a Change-Id, stay trailers.
func Squashed(session string, messages []string) string {
	var parts []string
	for _, message := range messages {
		if message = strings.TrimSpace(strings.ReplaceAll(message+"\n", "\n"+trailer(session)+"\n", "\n")); message != "" {
			parts = append(parts, printable(message))
		}
	}
	if len(parts) == 0 {
		return Commit{}.Message(session, nil)
	}
	squashed := strings.Join(parts, "\n\n")
	if endsInTrailers().MatchString(parts[len(parts)-1]) {
		return squashed + "\n" + trailer(session)
	}
	return squashed + "\n\n" + trailer(session)
}

func trailer(session string) string { return "Berth-Session: " + session }

func bounded(text string) string {
	const most = 4000
	text = strings.TrimSpace(printable(text))
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + " [...]"
	}
	return text
}

var (
	// markup is what Markdown puts before a line's words, and around strong ones.
	markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(?:(?:#+|>|[-*+]|\d+\.)\s+)*|\*\*`) })
	// endsInTrailers matches a message whose last paragraph, after its subject, has only lines like "Signed-off-by: A".
	endsInTrailers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n(?:\n[\w-]+: .+)+$`) })
	// label is a heading of one or two words, such as "Root cause".
	label = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:#+ +\w+(?: \w+)?|\*\*\w+(?: \w+)?:?\*\*):?\s*$`) })
	// sentenceEnd does not take the dots of "e.g. this" or of "a.go" for one.
	sentenceEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([^.][^.\s]|\d)[.!]\s+`) })
	// filler is a sentence or a heading that says nothing about a change.
	filler = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[\pP\pS\s]*(?:(?:all |task |it's |it is |that's )?(?:done|finished|completed?|set|good)|ok(?:ay)?|sure|perfect|great|excellent|success|fixed(?: it)?|` +
			`summary(?: of (?:the )?changes)?|changes(?: made)?|what (?:i )?(?:changed|did)|here(?:['’]s| is| are) .*|.*\b(?:the following(?: \w+)?|as follows)|` +
			`(?:the )?(?:task|work|fix|change|implementation) is (?:now )?(?:done|finished|complete)|everything (?:works|passes)(?: now)?|` +
			`(?:all |the )*(?:\d+ )?(?:tests?|checks?) (?:now )?(?:pass(?:es|ed)?|are passing)(?: now)?)?[\pP\pS\s]*$`)
	})
)

// firstStatement returns the first sentence of an answer that is neither code nor filler, or nothing.
func firstStatement(answer string) string {
	inCode := false
	for line := range strings.Lines(bounded(answer)) {
		if isFence(line) {
			inCode = !inCode
			continue
		}
		if inCode || strings.HasPrefix(line, "|") || label().MatchString(line) {
			continue
		}
		words := markup().ReplaceAllString(line, "")
		for sentence := range strings.Lines(sentenceEnd().ReplaceAllString(words, "$1\n")) {
			if sentence = strings.TrimRight(strings.TrimSpace(sentence), ".:"); !filler().MatchString(sentence) {
				return sentence
			}
		}
	}
	return ""
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }

func subjectForPaths(paths []string) string {
	if len(paths) == 0 {
		return "Change files"
	}
	subject := "Change " + strings.Join(paths, ", ")
	switch {
	case Title(subject) == subject:
		return subject
	case len(paths) == 1:
		return "Change one file"
	}
	return fmt.Sprintf("Change %d files", len(paths))
}

// wrap breaks the long lines of prose, as git's tools and most commit-msg hooks expect.
// It indents the lines that `git am` and `git interpret-trailers` would take for the end of the message.
func wrap(text string) string {
	lines, inCode := strings.Split(text, "\n"), false
	for i, line := range lines {
		if isFence(line) {
			inCode = !inCode
		}
		switch {
		case line == "---" || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "diff -"):
			lines[i] = " " + line
		case !inCode && !strings.HasPrefix(line, "|") && utf8.RuneCountInString(line) > lineWidth:
			lines[i] = wordwrap.WrapString(line, lineWidth)
		}
	}
	return strings.Join(lines, "\n")
}
