package secret

import (
	"cmp"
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

func (t Text) placeholder(m Match) string { return t.masker.placeholder(m.Kind, t.text[m.Start:m.End]) }

func (m *Masker) placeholder(kind, secret string) string {
	tag := hmac.New(sha256.New, m.salt())
	tag.Write([]byte(secret))
	return fmt.Sprintf("%s%s:%x]", Opening, kind, tag.Sum(nil)[:tagLength/2])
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

// AddsPlaceholder reports whether a text has a placeholder after a change that it did not have before.
func AddsPlaceholder(before, after string) bool {
	had := map[string]bool{}
	for _, p := range placeholders(before) {
		had[before[p.Start:p.End]] = true
	}
	return slices.ContainsFunc(placeholders(after), func(p Match) bool { return !had[after[p.Start:p.End]] })
}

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
	}
	restored := replacePlaceholders(edit, meanings)
	return restored, t.CheckMiscopied(restored)
}

// RestoreOwn is Restore for an edit that has been made, and cannot be refused. It leaves each placeholder that Restore would refuse.
func (t Text) RestoreOwn(edit string) string { return replacePlaceholders(edit, t.meanings()) }

func replacePlaceholders(text string, meanings map[string]string) string {
	return placeholderShape().ReplaceAllStringFunc(text, func(placeholder string) string { return cmp.Or(meanings[placeholder], placeholder) })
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
	// Some agents' tools show a file within JSON, where a secret's quotes and backslashes are escaped.
	for _, match := range t.Matches {
		if meaning := t.text[match.Start:match.End]; strings.ContainsAny(meaning, `"\`) {
			escaped := t.masker.placeholder(match.Kind, strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(meaning))
			if _, taken := meanings[escaped]; !taken {
				meanings[escaped] = meaning
			}
		}
	}
	return meanings
}

// CheckMiscopied refuses a placeholder whose tag was dropped or damaged, which would replace its secret for good.
func (t Text) CheckMiscopied(restored string) error {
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
