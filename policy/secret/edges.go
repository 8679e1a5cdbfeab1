package secret

import (
	"slices"
	"strings"
)

// longestEdge bounds what is given up where a text was cut.
const longestEdge = 1024

// TrimStart drops what may be the end of a key from a text whose beginning was cut off.
func TrimStart(text string) string {
	if end := keyText.skip(text[:min(len(text), longestEdge)], 0); jumbled(text[:min(end, leastPiece)]) || jumbled(text[:end]) {
		return text[end:]
	}
	return text
}

// TrimEnd drops what may be the beginning of a key from a text whose end was cut off.
func TrimEnd(text string) string {
	edge := text[max(0, len(text)-longestEdge):]
	if run := edge[keyText.back(edge, len(edge)):]; jumbled(run[max(0, len(run)-leastPiece):]) || jumbled(run) {
		return text[:len(text)-len(run)]
	}
	return text
}

// Settled returns how much of a text that will go on can be shown. The rest may be the beginning of a secret.
func (m *Masker) Settled(text string) int {
	const leastBegun = 3
	settled := len(text)
	known := m.known.Load()
	for _, f := range slices.Concat(known.short, known.long) {
		for at := max(0, len(text)-len(f.text)+1); at <= len(text)-leastBegun && at < settled; at++ {
			if strings.HasPrefix(f.text, text[at:]) {
				settled = at
			}
		}
	}
	lastWord := max(strings.LastIndexAny(text, " \t\r\n")+1, len(text)-longestEdge)
	for _, anchors := range index().anchors {
		for _, anchor := range anchors {
			if before, after, found := strings.Cut(text[lastWord:], anchor); found && (anchor != "://" || inPassword(after)) {
				settled = min(settled, lastWord+len(before))
			}
		}
	}
	// The last line is a private key's if it would be one with more data.
	for _, match := range findFormats(text + strings.Repeat("A", fullLine)) {
		if match.Kind == privateKeyKind && match.End > len(text) {
			settled = min(settled, match.Start)
		}
	}
	return settled
}

// inPassword reports whether an address ends in what is no port, after a name and a colon.
func inPassword(address string) bool {
	_, rest, _ := strings.Cut(address, ":")
	return !strings.ContainsAny(address, "/@") && digit.skip(rest, 0) < len(rest)
}
