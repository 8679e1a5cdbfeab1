package attach

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	maxMentions = 200
	maxPath     = 1024
	// Only these end a word. The name of a screenshot from a Mac has another kind of space.
	spaces = " \t\r\n"
)

// A mention is a word of a message that may name a file.
type mention struct {
	// marked says that the word begins with @. Any other mention looks like the path of a picture.
	marked bool
	// readings are what the word may mean, the most literal first.
	readings []reading
}

// A reading is a path, and with a first line above zero, some of that file's lines.
type reading struct {
	path         string
	first, count int
}

// findMentions returns a message's mentions, in order and each once.
func findMentions(text string) (mentions []mention) {
	seen := map[string]bool{}
	for text != "" && len(mentions) < maxMentions {
		rest, marked := strings.CutPrefix(strings.TrimLeft(text, spaces+"(["), "@")
		word, after, quoted := cutQuoted(rest)
		if !quoted || !marked && !looksLikePicture(word) { // a sentence in quotes has words of its own
			word, after = cutWord(rest)
			quoted = false
		}
		text = after
		if len(word) > maxPath || !marked && !strings.Contains(word, ".") {
			continue
		}
		m := mention{marked: marked, readings: []reading{{path: word}}}
		if !quoted {
			m.readings = readingsOf(word)
		}
		m.readings = slices.DeleteFunc(m.readings, func(r reading) bool { return r.path == "" || !marked && !looksLikePicture(r.path) })
		if key := strconv.FormatBool(marked) + word; len(m.readings) > 0 && !seen[key] {
			seen[key] = true
			mentions = append(mentions, m)
		}
	}
	return mentions
}

// cutQuoted takes the quoted words that a text begins with, which end on their line.
func cutQuoted(text string) (words, rest string, found bool) {
	if strings.IndexAny(text, "\"'`") != 0 {
		return "", text, false
	}
	words, _, found = strings.Cut(text[1:min(len(text), maxPath)], text[:1])
	if !found || strings.Contains(words, "\n") {
		return "", text, false
	}
	rest = text[len(words)+2:]
	if after, goesOn := strings.CutPrefix(rest, `\''`); goesOn { // as a terminal writes an apostrophe
		if more, last, closed := strings.Cut(after, "'"); closed {
			return words + "'" + more, last, true
		}
	}
	return words, rest, true
}

// cutWord takes the word that a text begins with. A backslash makes the next character a plain part of the word.
func cutWord(text string) (word, rest string) {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if strings.IndexByte(spaces, text[i]) >= 0 {
			return plain.String(), text[i:]
		}
		if text[i] == '\\' && i+1 < len(text) && text[i+1] != '\n' {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String(), ""
}

var lineRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)(?::|#L)([1-9]\d{0,8})(?:-L?([1-9]\d{0,8}))?$`) })

// readingsOf returns a word as it is, without the punctuation of its sentence, and as a path with a range of lines.
func readingsOf(word string) []reading {
	bare := strings.TrimSuffix(strings.TrimRight(word, ".,;:!?)]\"'`"), "'s")
	readings := slices.Compact([]reading{{path: word}, {path: bare}})
	if match := lineRange().FindStringSubmatch(bare); match != nil {
		first, _ := strconv.Atoi(match[2]) // the pattern allows only numbers
		last, _ := strconv.Atoi(match[3])
		readings = append(readings, reading{path: match[1], first: first, count: max(last-first+1, 0)})
	}
	return readings
}

func looksLikePicture(name string) bool {
	isAddress := strings.Contains(name, "://") && !strings.HasPrefix(name, "file://")
	return !isAddress && slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(name)))
}

// withoutScheme returns the path that a file:// address of this machine stands for, and any other name as it is.
func withoutScheme(name string) string {
	address, err := url.Parse(name)
	if err != nil || address.Scheme != "file" || address.Host != "" && address.Host != "localhost" {
		return name
	}
	return address.Path
}
