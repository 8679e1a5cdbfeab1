package tools

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy/secret"
)

// maxCounted is the number of matches at which counting stops, since the match is ambiguous by then.
const maxCounted = 1000

// A normalText is a text in which every line ending has been replaced by a line feed.
type normalText struct {
	text string
	// pairs are the offsets in text of the line feeds that stand for CRLF.
	pairs []int
}

func normalise(original string) normalText {
	n := normalText{text: userfile.WithPlainEndings(original)}
	for i := range len(original) {
		if strings.HasPrefix(original[i:], "\r\n") {
			n.pairs = append(n.pairs, i-len(n.pairs))
		}
	}
	return n
}

// original converts an offset in the normalised text to the offset in the original text.
func (n normalText) original(offset int) int {
	pairsBefore, _ := slices.BinarySearch(n.pairs, offset)
	return offset + pairsBefore
}

func (n normalText) line(offset int) int { return 1 + strings.Count(n.text[:offset], "\n") }

// find returns the offsets at which old occurs. With overlapping, it also counts matches that overlap, which
// are as ambiguous as any others.
func (n normalText) find(old string, overlapping bool) (places []int) {
	step := len(old)
	if overlapping {
		step = 1
	}
	for from := 0; ; from = places[len(places)-1] + step {
		at := strings.Index(n.text[from:], old)
		if at < 0 || overlapping && len(places) == maxCounted {
			return places
		}
		places = append(places, from+at)
	}
}

// ambiguity returns the message for a text that matches several places. It quotes the first few lines.
func (n normalText) ambiguity(places []int, shown secret.Text) string {
	count := strconv.Itoa(len(places))
	if len(places) == maxCounted {
		count = "at least " + count
	}
	var out strings.Builder
	fmt.Fprintf(&out, "old_string matches %s places. Add context to pick one, or set replace_all.\n", count)
	for _, at := range places[:min(len(places), 10)] {
		start := strings.LastIndexByte(n.text[:at], '\n') + 1
		line, _, _ := strings.Cut(n.text[start:], "\n")
		fmt.Fprintf(&out, "line %d: %.200s\n", n.line(at), showInvalid(shown.Masked(start, start+len(line))))
	}
	return out.String()
}

// nearest returns a message that quotes the lines which are most like old.
func (n normalText) nearest(old string) string {
	const most = 20
	want := strings.Split(strings.Trim(old, "\n"), "\n")
	want = want[:min(len(want), most)]
	lines := strings.Split(n.text, "\n")
	lines = lines[:min(len(lines), 100_000)]
	// scores[i] says how well want fits when it begins at line i.
	scores := make([]float64, len(lines))
	for offset, wanted := range want {
		likeness := likenessTo(wanted)
		for i := offset; i < len(lines); i++ {
			scores[i-offset] += likeness(lines[i])
		}
	}
	best := slices.Index(scores, slices.Max(scores))
	if scores[best] < 0.2*float64(len(want)) {
		return "Nothing in the file is like it; read the file again."
	}
	var out strings.Builder
	out.WriteString("The nearest text is:\n")
	for i := best; i < min(best+len(want), len(lines)); i++ {
		fmt.Fprintf(&out, "%d|%.300s\n", i+1, showInvalid(lines[i]))
	}
	return out.String()
}

// showInvalid replaces each byte that is not UTF-8 by U+FFFD.
func showInvalid(text string) string { return string([]rune(text)) }

// blurred is the byte that stands for an unknown letter while a text is matched. UTF-8 never uses it.
const blurred = 0xff

// blurInvalid replaces each byte that is not UTF-8 by [blurred]. All offsets stay the same.
func blurInvalid(text string) string {
	data := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			data[i] = blurred
		}
	}
	return string(data)
}

// blurLetters replaces each character beyond ASCII by [blurred], so that every character takes one byte.
func blurLetters(text string) string {
	return regexp.MustCompile(`[[:^ascii:]]`).ReplaceAllLiteralString(text, string([]byte{blurred}))
}

func isBeyondASCII(r rune) bool { return r > unicode.MaxASCII }

// likenessTo returns a measure of the pairs of neighbouring bytes that a line shares with wanted. It is near 1
// for the same line, indentation aside, and 0 for a line with nothing in common.
func likenessTo(wanted string) func(line string) float64 {
	wanted = strings.TrimSpace(wanted)
	var has [256][256]bool
	for i := 1; i < len(wanted); i++ {
		has[wanted[i-1]][wanted[i]] = true
	}
	return func(line string) float64 {
		line, shared := strings.TrimSpace(line), 0
		for i := 1; i < len(line); i++ {
			if has[line[i-1]][line[i]] {
				shared++
			}
		}
		return 2 * float64(min(shared, len(wanted))) / float64(len(wanted)+len(line)+1)
	}
}
