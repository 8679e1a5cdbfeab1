package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/policy/secret"
)

// An edit replaces one text by another.
type edit struct {
	Old string `json:"old_string"`
	// New is nil if the model has left it out, which must not pass for a deletion.
	New        *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
}

func (e edit) check() error {
	switch {
	case e.Old == "":
		return errors.New(`"old_string" is empty; to create a file, use write_file`)
	case e.New == nil:
		return errors.New(`the argument "new_string" is required`)
	case e.Old == *e.New:
		return errors.New(`"old_string" and "new_string" are the same`)
	case normalise(e.Old).text == normalise(*e.New).text:
		return errors.New("patch keeps a file's line endings; to change them, use a command")
	}
	return nil
}

// apply returns a decoded file with the edit made, and the places that it has changed.
func (e edit) apply(text string, secrets *secret.Masker) (string, []splice, error) {
	e, err := e.withRealValues(text, secrets)
	if err != nil {
		return "", nil, err
	}
	// Letters in UTF-8 would be garbage in a file that has another encoding, and that encoding is not guessed.
	replacement := *e.New
	before, after := commonEnds(e.Old, replacement)
	if !utf8.ValidString(text) && strings.ContainsFunc(replacement[before:len(replacement)-after], isBeyondASCII) {
		return "", nil, errors.New("the text to insert has a character beyond ASCII. " + notUTF8Advice)
	}
	return e.replace(text, secrets)
}

// withRealValues puts the file's own secrets in place of their placeholders.
func (e edit) withRealValues(text string, secrets *secret.Masker) (_ edit, err error) {
	if !strings.Contains(e.Old+*e.New, secret.Opening) {
		return e, nil
	}
	file := secrets.Scan(text)
	if e.Old, err = file.Restore(e.Old); err != nil {
		return e, errors.New("old_string has a placeholder that does not stand for one thing in this file. Read the file again, or leave the placeholder out")
	}
	replacement, err := file.Restore(*e.New)
	e.New = &replacement
	return e, err
}

// replace applies the edit to a decoded text.
func (e edit) replace(text string, secrets *secret.Masker) (patched string, splices []splice, err error) {
	file, old, replacement := normalise(text), normalise(e.Old).text, normalise(*e.New).text
	// Only what really differs is replaced, so that the context keeps its own bytes and line endings.
	before, after := commonEnds(old, replacement)
	inserted := replacement[before : len(replacement)-after]
	if !utf8.ValidString(text) && !strings.Contains(file.text, old) {
		// The model cannot write a byte that is not UTF-8, so any letter beyond ASCII may stand for that byte.
		file.text = blurInvalid(file.text)
		before, after = utf8.RuneCountInString(old[:before]), utf8.RuneCountInString(old[len(old)-after:])
		old = blurLetters(old)
	}
	places, err := e.places(file, old, secrets)
	if err != nil {
		return "", nil, err
	}
	if len(text)+len(places)*(len(replacement)-len(old)) > 2*maxPatchSize {
		return "", nil, fmt.Errorf("it would grow beyond %d MiB", 2*maxPatchSize>>20)
	}
	var out strings.Builder
	done, endings := 0, lineEndings{text: text}
	for _, at := range places {
		from, to := file.original(at+before), file.original(at+len(old)-after)
		out.WriteString(text[done:from])
		piece := endings.give(inserted, from, to)
		out.WriteString(piece)
		splices = append(splices, splice{span{from, to}, len(piece)})
		done = to
	}
	out.WriteString(text[done:])
	return out.String(), splices, nil
}

// places returns the offsets at which to replace. Its errors quote the file, and mask a line before they cut
// it.
func (e edit) places(file normalText, old string, secrets *secret.Masker) ([]int, error) {
	places := file.find(old, !e.ReplaceAll)
	if len(places) == 1 && !e.ReplaceAll { // even inside a key, which the model may have written itself
		return places, nil
	}
	shown := secrets.Scan(file.text)
	places = slices.DeleteFunc(places, func(at int) bool { return shown.Splits(at, at+len(old)) })
	switch {
	case len(places) == 0 && strings.Contains(file.text, "\x00"):
		return nil, errors.New("old_string was not found. The file is binary, or text in UTF-32 or in UTF-16 without a byte-order mark; edit it with a command")
	case len(places) == 0:
		message := "old_string was not found. "
		if !utf8.ValidString(file.text) {
			message += notUTF8Advice + ". "
		}
		return nil, errors.New(message + normalText{text: shown.Masked(0, len(file.text))}.nearest(secrets.Mask(old)))
	case len(places) > 1 && !e.ReplaceAll:
		return nil, errors.New(file.ambiguity(places, shown))
	}
	return places, nil
}

// commonEnds returns the lengths in bytes of the longest prefix and suffix that two texts share. The two do
// not overlap, and neither cuts through a character.
func commonEnds(a, b string) (prefix, suffix int) {
	most := min(len(a), len(b))
	for prefix < most && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix > 0 && prefix < len(a) && !utf8.RuneStart(a[prefix]) {
		prefix--
	}
	for prefix+suffix < most && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	for suffix > 0 && !utf8.RuneStart(a[len(a)-suffix]) {
		suffix--
	}
	return prefix, suffix
}
