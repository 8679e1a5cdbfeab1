package secret

import "strings"

const (
	privateKeyKind = "private-key"

	// fullLine is less than any tool writes on a line of a key, and more than a name in source code has.
	fullLine = 40
	// longestLine bounds a line with all that a search or a log puts in front of it.
	longestLine = 8 << 10
	// mostHeaders may stand between a key's first line and its data.
	mostHeaders = 4
)

// privateKey finds the lines of data after a BEGIN, or before an END, so that half of a key is found too.
func privateKey(text string, start, end int) ([]Match, int) {
	label := text[max(0, start-32):start]
	label = label[strings.LastIndexByte(label, '-')+1:]
	switch {
	case strings.HasPrefix(label, "BEGIN "):
		return append(dataInLine(text, end), dataBelow(text, end)...), end
	case strings.HasPrefix(label, "END "):
		return dataAbove(text, start), end
	}
	return nil, end
}

// dataInLine is for a key whose line breaks have become spaces, or nothing.
func dataInLine(text string, at int) (found []Match) {
	for {
		start := len(text) - len(strings.TrimLeft(text[at:], " "))
		at = base64Text.skip(text, start)
		last := len(found) > 0 && at > start && strings.HasPrefix(strings.TrimPrefix(text[at:], " "), "-----END")
		if at-start < leastPiece && !last {
			return found
		}
		found = append(found, Match{Start: start, End: at})
	}
}

func dataBelow(text string, at int) (found []Match) {
	at, ok := lineBelow(text, at)
	for skipped := 0; ok && skipped <= mostHeaders; {
		next, more := lineBelow(text, at)
		line := text[at:next]
		data, full := dataOf(line)
		switch {
		case strings.Contains(line, "-----"):
			return found
		case full || data.End > 0 && len(found) > 0 && (next == len(text) || isEnd(text, next)):
			found = append(found, Match{Start: at + data.Start, End: at + data.End})
		case len(found) > 0 && strings.Trim(line, " \t\r\n\"'+,") != "": // quotes alone follow an escaped line break
			return found
		case len(found) == 0:
			skipped++
		}
		at, ok = next, more
	}
	return found
}

// isEnd also takes a marker that is cut short.
func isEnd(text string, line int) bool {
	next, whole := lineBelow(text, line)
	return strings.Contains(text[line:next], "-----END") || !whole && strings.Contains(text[line:next], "-")
}

// dataAbove allows two short lines at the end: the rest of the data, and PGP's checksum.
func dataAbove(text string, at int) (found []Match) {
	short := 0
	for at = lineStart(text, at); at > 0; {
		start := lineStart(text, at-1)
		data, full := dataOf(text[start:at])
		if data.End == 0 || strings.Contains(text[start:at], "-----") || !full && (short < len(found) || short == 2) {
			break
		}
		if !full {
			short++
		}
		found, at = append(found, Match{Start: start + data.Start, End: start + data.End}), start
	}
	if short == len(found) {
		return nil
	}
	return found
}

func lineBelow(text string, at int) (int, bool) {
	limit := min(len(text), at+longestLine)
	if i := strings.IndexByte(text[at:limit], '\n'); i >= 0 {
		return at + i + 1, true
	}
	return limit, false
}

func lineStart(text string, at int) int {
	limit := max(0, at-longestLine)
	return limit + strings.LastIndexByte(text[limit:at], '\n') + 1
}

// dataOf returns the base64 that a line ends with, whatever numbers, indents or quotes it. Full says that it is no mere word.
func dataOf(line string) (data Match, full bool) {
	trimmed := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(line, " \t\r\n"), " +"), " \"'`,;\\$")
	trimmed = strings.TrimSuffix(trimmed, `\n`)
	start := base64Text.back(trimmed, len(trimmed))
	if size := len(trimmed) - start; size < 4 {
		return Match{}, false
	} else if start == 0 && line[0] == '+' && size%2 == 1 { // of a diff
		start++
	}
	run, alone := trimmed[start:], strings.Trim(trimmed[:start], " \t+") == ""
	return Match{Start: start, End: len(trimmed)}, len(run) >= fullLine || len(run) >= leastPiece && (alone || jumbled(run) && !strings.HasSuffix(trimmed[:start], "."))
}

// MayBeKeyData reports whether a line could be from the middle of a private key, which only the lines around it can tell.
func MayBeKeyData(line string) bool {
	data, full := dataOf(line)
	return full || data.End > 0 && strings.Trim(line[:data.Start], " \t\"'") == "" && (data.End-data.Start)%4 == 0
}
