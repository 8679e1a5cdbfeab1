package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A placeholder is [redacted:KIND:TAG]. It needs no escaping in JSON.
const (
	// Opening begins every placeholder.
	Opening = "[redacted:"

	longestKind = 64
	tagLength   = 8
)

func (t Text) placeholder(m Match) string {
	tag := hmac.New(sha256.New, t.masker.salt())
	tag.Write([]byte(t.text[m.Start:m.End]))
	return fmt.Sprintf("%s%s:%x]", Opening, m.Kind, tag.Sum(nil)[:tagLength/2])
}

// kindOf makes a name fit for a placeholder.
func kindOf(name string) string {
	kind := []byte(name[:min(len(name), longestKind)])
	for i, c := range kind {
		if !dotted.has(c) {
			kind[i] = '_'
		}
	}
	if len(kind) == 0 {
		return "secret"
	}
	return string(kind)
}

// placeholderShape matches all that looks like a placeholder. Its group is the kind.
var placeholderShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`%s([\w.-]+):[0-9a-f]{%d}\]`, regexp.QuoteMeta(Opening), tagLength))
})

// placeholders returns all that has the shape of one.
func placeholders(text string) (found []Match) {
	for _, at := range placeholderShape().FindAllStringSubmatchIndex(text, -1) {
		found = append(found, Match{Start: at[0], End: at[1], Kind: text[at[2]:at[3]]})
	}
	return found
}

// Placeholder returns the first one in text, or nothing.
func Placeholder(text string) string { return placeholderShape().FindString(text) }

// MayHoldPlaceholder also counts one that was copied wrongly.
func MayHoldPlaceholder(text string) bool { return countOpenings(text) > 0 }

func countOpenings(text string) int {
	return strings.Count(text, "[redacted") + strings.Count(text, "[REDACTED") + strings.Count(text, "[Redacted")
}

// Restore returns an edit that is meant for the text, with the text's own
// secrets in place of their placeholders. What only looks like a placeholder
// stays if the text has it too. Any other is an error.
func (t Text) Restore(edit string) (string, error) {
	if !MayHoldPlaceholder(edit) {
		return edit, nil
	}
	meanings := t.meanings()
	var out strings.Builder
	done := 0
	for _, p := range placeholders(edit) {
		placeholder := edit[p.Start:p.End]
		meaning, held := meanings[placeholder]
		if !held {
			return "", fmt.Errorf("%s stands for a secret that this file does not hold, and secrets are not copied into files. "+
				"Have the code read it from an environment variable, or leave it for the user to fill in", placeholder)
		}
		if meaning == "" {
			return "", fmt.Errorf("%s stands for two different things in this file. Use patch on the text around it", placeholder)
		}
		out.WriteString(edit[done:p.Start])
		out.WriteString(meaning)
		done = p.End
	}
	out.WriteString(edit[done:])
	return out.String(), t.checkMiscopied(out.String())
}

// meanings maps the placeholders of the masked text to what is really there, or to nothing if that is ambiguous.
func (t Text) meanings() map[string]string {
	meanings := map[string]string{}
	for _, p := range placeholders(t.text) {
		meanings[t.text[p.Start:p.End]] = t.text[p.Start:p.End]
	}
	for _, match := range t.Matches {
		placeholder, meaning := t.placeholder(match), t.text[match.Start:match.End]
		if other, taken := meanings[placeholder]; taken && other != meaning {
			meaning = ""
		}
		meanings[placeholder] = meaning
	}
	return meanings
}

// checkMiscopied refuses a placeholder whose tag was dropped or damaged, which would replace its secret for good.
func (t Text) checkMiscopied(restored string) error {
	for start := range occurrences(restored, Opening) {
		begun := restored[start:dotted.skip(restored, start+len(Opening))]
		for _, match := range t.Matches {
			if begun == Opening+match.Kind && !strings.Contains(t.text, begun) {
				return fmt.Errorf("the placeholder that begins %s is not complete. Read the file again, and copy it exactly", begun)
			}
		}
	}
	lost := slices.ContainsFunc(t.Matches, func(m Match) bool { return !strings.Contains(restored, t.text[m.Start:m.End]) })
	if lost && countOpenings(restored) > countOpenings(t.text) {
		return errors.New("a placeholder was not copied exactly, so its secret would be lost. Copy it as read_file shows it; to remove the secret, write other words in its place")
	}
	return nil
}
