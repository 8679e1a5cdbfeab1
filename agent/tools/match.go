package tools

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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
	var n normalText
	var text strings.Builder
	for {
		line, rest, found := strings.Cut(original, "\r")
		text.WriteString(line)
		if !found {
			n.text = text.String()
			return n
		}
		original, found = strings.CutPrefix(rest, "\n")
		if found {
			n.pairs = append(n.pairs, text.Len())
		}
		text.WriteByte('\n')
	}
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
		pairs := letterPairs(wanted)
		for i := offset; i < len(lines); i++ {
			scores[i-offset] += pairs.likeness(lines[i])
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
	var data []byte
	for _, r := range text {
		if isBeyondASCII(r) {
			r = blurred
		}
		data = append(data, byte(r))
	}
	return string(data)
}

func isBeyondASCII(r rune) bool { return r > unicode.MaxASCII }

// pairSet holds the pairs of neighbouring bytes in a line.
type pairSet struct {
	has  [1 << 16]bool
	size int
}

func letterPairs(line string) *pairSet {
	line = strings.TrimSpace(line)
	set := &pairSet{size: len(line)}
	for i := 1; i < len(line); i++ {
		set.has[int(line[i-1])<<8|int(line[i])] = true
	}
	return set
}

// likeness is near 1 for the same line, indentation aside, and 0 for a line with nothing in common.
func (s *pairSet) likeness(line string) float64 {
	line, shared := strings.TrimSpace(line), 0
	for i := 1; i < len(line); i++ {
		if s.has[int(line[i-1])<<8|int(line[i])] {
			shared++
		}
	}
	return 2 * float64(min(shared, s.size)) / float64(s.size+len(line)+1)
}
